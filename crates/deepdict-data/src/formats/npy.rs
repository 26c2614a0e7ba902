//! Reads NumPy's `.npy` format, versions 1 to 3.

use super::elements::{Body, Dtype};
use crate::array::Array;
use crate::error::{At, Result, invalid, require};
use crate::limits;
use std::fs::File;
use std::io::Read;
use std::path::Path;

pub const MAGIC: &[u8] = b"\x93NUMPY";

/// What a file says of its values.
#[derive(Debug)]
pub struct Header {
    pub dtype: Dtype,
    pub fortran_order: bool,
    pub shape: Vec<usize>,
    /// The bytes before the values.
    pub bytes: u64,
}

/// Whether a file starts as a `.npy` file does.
pub fn is_npy(file: &Path) -> bool {
    let mut start = [0; MAGIC.len()];
    File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == MAGIC
}

pub fn read(input: &mut dyn Read, size: Option<u64>, path: &Path) -> Result<Array> {
    Header::read(input, path)?.decode(Body { input, size, path })
}

impl Header {
    pub fn read(input: &mut dyn Read, path: &Path) -> Result<Self> {
        let (mut start, mut length) = ([0; 8], [0; 4]);
        input.read_exact(&mut start).at(path)?;
        let known = start.starts_with(MAGIC) && (1..=3).contains(&start[6]);
        require!(known, path, "this is not a .npy file of version 1, 2 or 3");
        let width = if start[6] == 1 { 2 } else { 4 };
        input.read_exact(&mut length[..width]).at(path)?;
        let (length, most) = (u32::from_le_bytes(length) as usize, limits::HEADER_BYTES);
        require!(length <= most, path, "a header of {length} bytes is over the limit of {most}");
        let mut header = vec![0; length];
        input.read_exact(&mut header).at(path)?;
        let header: String = String::from_utf8_lossy(&header).replace('"', "'").replace(' ', "");

        let descr = field(&header, "descr").unwrap_or_default();
        require!(!descr.starts_with('['), path, "the array has named fields; save a plain array");
        let pickled = descr.starts_with("'|O");
        require!(
            !pickled,
            path,
            "the array holds pickled objects; save it with astype(float) or astype(str)"
        );
        let (dtype, fortran_order, shape) =
            parse(&header).ok_or_else(|| invalid(path, "the .npy header is malformed"))?;
        Ok(Self { dtype, fortran_order, shape, bytes: (start.len() + width + length) as u64 })
    }

    pub fn decode(self, body: Body) -> Result<Array> {
        let (path, shape) = (body.path, &self.shape);
        let mut array = Array::new(shape.clone(), body.decode(self.dtype, shape)?, path);
        if self.fortran_order {
            let strides: Vec<usize> =
                (0..shape.len()).map(|at| shape[..at].iter().product()).collect();
            array.reorder(shape, &strides)?;
        }
        Ok(array)
    }
}

/// What follows a key in the header's dictionary.
fn field<'a>(header: &'a str, key: &str) -> Option<&'a str> {
    header.split_once(&format!("'{key}':")).map(|(_, rest)| rest)
}

fn parse(header: &str) -> Option<(Dtype, bool, Vec<usize>)> {
    let mut descr = field(header, "descr")?.strip_prefix('\'')?.split_once('\'')?.0.chars();
    let big_endian = match descr.next()? {
        '>' => true,
        '<' | '|' => false,
        '=' => cfg!(target_endian = "big"),
        _ => return None,
    };
    let kind = descr.next()?;
    let count: usize = descr.as_str().split('[').next()?.parse().ok()?;
    let width = count.checked_mul(if kind == 'U' { 4 } else { 1 })?;
    let fortran_order = match field(header, "fortran_order")?.split([',', '}']).next()? {
        "True" => true,
        "False" => false,
        _ => return None,
    };
    let sides = field(header, "shape")?.strip_prefix('(')?.split_once(')')?.0.split_terminator(',');
    // Python 2 wrote long integers with an L.
    let shape = sides.map(|side| side.trim_end_matches('L').parse().ok()).collect::<Option<_>>()?;
    Some((Dtype { kind, width, big_endian }, fortran_order, shape))
}
