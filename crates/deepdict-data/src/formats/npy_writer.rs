//! Writes NumPy's `.npy` files, and SciPy's sparse `.npz` files.

use super::npy::MAGIC;
use super::tensors::{self, is_tensor_file};
use crate::error::{At, Result};
use crate::labels::Labels;
use crate::limits;
use bytemuck::cast_slice;
use deepdict_core::{Real, SparseCodes, View, check, files};
use std::io::{self, BufRead, Seek, Write};
use std::path::Path;
use zip::write::SimpleFileOptions;

/// A type that a `.npy` file can hold.
pub trait Element: bytemuck::Pod {
    /// NumPy's letter for the type.
    const KIND: char;
}

macro_rules! elements {
    ($($element:ty: $kind:literal),+) => {
        $(impl Element for $element { const KIND: char = $kind; })+
    };
}
elements!(u8: 'u', u32: 'u', i32: 'i', i64: 'i', f32: 'f', f64: 'f');

/// Writes a row-major array of `shape`.
pub fn write_npy<E: Element>(path: impl AsRef<Path>, shape: &[usize], values: &[E]) -> Result<()> {
    let path = path.as_ref();
    check::count("the number of dimensions", shape.len(), limits::DIMENSIONS)?;
    let count = shape.iter().fold(1usize, |count, &side| count.saturating_mul(side));
    check::size("values in the array", count, values.len())?;
    let written = files::replace(path, |out| {
        write_header(out, E::KIND, size_of::<E>(), shape)?;
        out.write_all(cast_slice(values))
    });
    written.at(path)
}

/// Writes a matrix as a `.npy` file or, if the name ends so, as the tensor `x` of a `.safetensors`
/// file.
pub fn write_matrix<'a, T: Real>(
    path: impl AsRef<Path>,
    rows: impl Into<View<'a, T>>,
) -> Result<()> {
    let (path, rows) = (path.as_ref(), rows.into());
    let written = files::replace(path, |out| {
        start_matrix::<T>(out, [rows.rows(), rows.columns()], path)?;
        out.write_all(cast_slice(rows.values()))
    });
    written.at(path)
}

/// Writes a dense matrix's header, in the format that `path` names.
pub(super) fn start_matrix<T>(
    out: &mut dyn Write,
    shape: [usize; 2],
    path: &Path,
) -> io::Result<()> {
    match is_tensor_file(path) {
        true => tensors::write_header(out, size_of::<T>(), &[("x", &shape)]),
        false => write_header(out, 'f', size_of::<T>(), &shape),
    }
}

/// Writes each sample's class as a `.npy` file: `int64` if all classes are numbers, else text.
pub fn write_labels(path: impl AsRef<Path>, labels: &Labels) -> Result<()> {
    let (path, classes, shape) = (path.as_ref(), labels.classes(), [labels.indices().len()]);
    let mut samples = labels.indices().iter().map(|&class| class as usize);
    let number = |name: &String| name.parse::<i64>().ok().filter(|n| n.to_string() == *name);
    if let Some(numbers) = classes.iter().map(number).collect::<Option<Vec<_>>>() {
        return write_npy(path, &shape, &Vec::from_iter(samples.map(|class| numbers[class])));
    }
    let width = classes.iter().map(|name| name.chars().count()).fold(1, usize::max);
    let written = files::replace(path, |out| {
        write_header(out, 'U', width, &shape)?;
        samples.try_for_each(|class| {
            let mut points: Vec<u32> = classes[class].chars().map(u32::from).collect();
            points.resize(width, 0);
            out.write_all(cast_slice(&points))
        })
    });
    written.at(path)
}

/// Writes codes as an `.npz` file that `scipy.sparse.load_npz` reads.
pub fn write_sparse<T: Real>(path: impl AsRef<Path>, codes: &SparseCodes<T>) -> Result<()> {
    check::count("the number of atoms", codes.columns(), i32::MAX as usize)?;
    let offsets: Vec<i64> = codes.offsets().iter().map(|&offset| offset as i64).collect();
    let parts = Csr::bytes(codes, &offsets).map(|bytes| Box::new(bytes) as Box<dyn BufRead>);
    let csr = Csr { shape: [codes.rows(), codes.columns()], nonzeros: codes.values().len(), parts };
    files::replace(path.as_ref(), |out| csr.write::<T>(out)).at(path.as_ref())
}

/// A matrix in compressed sparse rows.
pub(super) struct Csr<'a> {
    pub shape: [usize; 2],
    pub nonzeros: usize,
    /// The bytes of the indices, the offsets and the values.
    pub parts: [Box<dyn BufRead + 'a>; 3],
}

impl<'a> Csr<'a> {
    pub fn bytes<T: Real>(codes: &'a SparseCodes<T>, offsets: &'a [i64]) -> [&'a [u8]; 3] {
        [cast_slice(codes.indices()), cast_slice(offsets), cast_slice(codes.values())]
    }

    pub fn write<T>(self, out: &mut (impl Write + Seek)) -> io::Result<()> {
        let Self { shape, nonzeros, parts: [indices, offsets, values] } = self;
        let sides = shape.map(|side| side as i64);
        let arrays: [(_, _, _, &[usize], Box<dyn BufRead>); 5] = [
            ("indices.npy", 'i', 4, &[nonzeros], indices),
            ("indptr.npy", 'i', 8, &[shape[0] + 1], offsets),
            ("format.npy", 'S', 3, &[], Box::new(&b"csr"[..])),
            ("shape.npy", 'i', 8, &[2], Box::new(cast_slice::<_, u8>(&sides))),
            ("data.npy", 'f', size_of::<T>(), &[nonzeros], values),
        ];
        let options = SimpleFileOptions::default()
            .compression_method(zip::CompressionMethod::Stored)
            .large_file(true);
        let mut zip = zip::ZipWriter::new(out);
        for (name, kind, width, shape, mut bytes) in arrays {
            zip.start_file(name, options)?;
            write_header(&mut zip, kind, width, shape)?;
            // `io::copy` would cut these into writes of 8 KiB.
            while let piece @ [_, ..] = bytes.fill_buf()? {
                zip.write_all(piece)?;
                let used = piece.len();
                bytes.consume(used);
            }
        }
        Ok(zip.finish().map(drop)?)
    }
}

fn write_header(out: &mut dyn Write, kind: char, size: usize, shape: &[usize]) -> io::Result<()> {
    let order = if cfg!(target_endian = "big") { '>' } else { '<' };
    let sides: String = shape.iter().map(|side| format!("{side}, ")).collect();
    let descr = format!("{order}{kind}{size}");
    let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({sides}), }}");
    // The values start at a multiple of 64 bytes, so that they can be mapped.
    let before = MAGIC.len() + 4;
    let length = (before + header.len() + 1).next_multiple_of(64) - before;
    out.write_all(&[MAGIC, &[1, 0], &(length as u16).to_le_bytes()].concat())?;
    writeln!(out, "{header:<0$}", length - 1)
}
