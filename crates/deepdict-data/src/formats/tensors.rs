//! One tensor of a `.safetensors` file, whose values lie as those of a `.npy` file do.

use super::elements::Dtype;
use super::npy::Header;
use crate::error::{At, Result, invalid, require, sample_of};
use crate::limits;
use crate::listing::extension;
use safetensors::tensor::{Metadata, TensorInfo};
use std::io::{self, Read, Write};
use std::path::Path;

const NAMES: [&str; 7] = ["x", "data", "features", "signals", "activations", "atoms", "dictionary"];
/// The tensor that holds what is taken from signals before they are coded on a dictionary.
pub const MEAN: &str = "mean";
/// The header's length comes before it, in this many bytes.
const LENGTH_BYTES: usize = 8;

pub fn is_tensor_file(path: &Path) -> bool {
    extension(path) == "safetensors"
}

/// The header of the only tensor, or of the one with a usual name, and the names of the others.
pub fn read_header(input: &mut dyn Read, size: u64, path: &Path) -> Result<(Header, Vec<String>)> {
    let (tensors, start) = read_index(input, size, path)?;
    let mut names = tensors.offset_keys();
    let others = names.iter().filter(|name| *name != MEAN).count();
    let is_only = |name: &str| names.len() == 1 || (others == 1 && name != MEAN);
    let is_usual = |&at: &usize| is_only(&names[at]) || NAMES.contains(&&*names[at].to_lowercase());
    let unclear = |names: &[String]| {
        invalid(path, format!("cannot tell the signals among {}; call them x", sample_of(names)))
    };
    let [place] = (0..names.len()).filter(is_usual).collect::<Vec<_>>()[..] else {
        return Err(unclear(&names));
    };
    let tensor = tensors.info(&names.remove(place)).ok_or_else(|| unclear(&names))?;
    Ok((header_of(tensor, start, path)?, names))
}

/// The header of the tensor of this name, if there is one.
pub fn find_header(
    input: &mut dyn Read,
    size: u64,
    name: &str,
    path: &Path,
) -> Result<Option<Header>> {
    let (tensors, start) = read_index(input, size, path)?;
    tensors.info(name).map(|tensor| header_of(tensor, start, path)).transpose()
}

/// The file's tensors, and the bytes before their values.
fn read_index(input: &mut dyn Read, size: u64, path: &Path) -> Result<(Metadata, u64)> {
    let mut length = [0; LENGTH_BYTES];
    input.read_exact(&mut length).at(path)?;
    let (length, most) = (u64::from_le_bytes(length), limits::TENSOR_HEADER_BYTES);
    require!(
        length <= most,
        path,
        "this is not a .safetensors file with a header of at most {most} bytes"
    );
    let mut text = vec![0; length as usize];
    input.read_exact(&mut text).at(path)?;
    let malformed = |error| invalid(path, format!("the .safetensors header is malformed: {error}"));
    let tensors: Metadata = serde_json::from_slice(&text).map_err(malformed)?;
    let start = LENGTH_BYTES as u64 + length;
    let (needed, found) = (tensors.data_len() as u64, size.saturating_sub(start));
    require!(
        needed == found,
        path,
        "the header promises {needed} bytes of values, but the file has {found}"
    );
    Ok((tensors, start))
}

fn header_of(tensor: &TensorInfo, start: u64, path: &Path) -> Result<Header> {
    use safetensors::Dtype::{BF16, BOOL, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
    let kind = match tensor.dtype {
        BF16 => Dtype::BFLOAT,
        F16 | F32 | F64 => 'f',
        I8 | I16 | I32 | I64 => 'i',
        U8 | U16 | U32 | U64 => 'u',
        BOOL => 'b',
        other => {
            return Err(invalid(
                path,
                format!("the type {other:?} is not read; save F16, BF16 or F32"),
            ));
        }
    };
    let dtype = Dtype { kind, width: tensor.dtype.bitsize() / 8, big_endian: false };
    let (shape, bytes) = (tensor.shape.clone(), start + tensor.data_offsets.0 as u64);
    Ok(Header { dtype, fortran_order: false, shape, bytes })
}

/// Starts a file of these named tensors, of floats of `width` bytes. Their values follow in order.
pub fn write_header(
    out: &mut dyn Write,
    width: usize,
    tensors: &[(&str, &[usize])],
) -> io::Result<()> {
    if cfg!(target_endian = "big") {
        return Err(io::Error::other("this machine's byte order needs a .npy file"));
    }
    let (mut index, mut end) = (serde_json::Map::new(), 0usize);
    for &(name, shape) in tensors {
        let start = end;
        end =
            end.saturating_add(shape.iter().fold(width, |bytes, &side| bytes.saturating_mul(side)));
        let dtype = format!("F{}", 8 * width);
        let tensor =
            serde_json::json!({ "dtype": dtype, "shape": shape, "data_offsets": [start, end] });
        index.insert(name.into(), tensor);
    }
    // Spaces align the values, so that they can be mapped.
    let header = serde_json::Value::Object(index).to_string();
    let length = header.len().next_multiple_of(LENGTH_BYTES);
    out.write_all(&(length as u64).to_le_bytes())?;
    write!(out, "{header:<length$}")
}
