//! Decodes the values that follow an IDX or NumPy header.

use crate::array::Elements;
use crate::error::{At, Result, invalid, require};
use crate::limits;
use std::io::Read;
use std::path::Path;

/// A type as NumPy spells it: a letter, a width in bytes and a byte order.
#[derive(Clone, Copy, Debug)]
pub struct Dtype {
    pub kind: char,
    pub width: usize,
    pub big_endian: bool,
}

impl Dtype {
    /// The letter of bfloat16, which NumPy itself lacks.
    pub const BFLOAT: char = 'E';

    /// Whether the stored bytes are those of the float `T` in memory.
    pub fn is_native<T>(self) -> bool {
        (self.kind, self.width, self.big_endian)
            == ('f', size_of::<T>(), cfg!(target_endian = "big"))
    }
}

/// The rest of a file.
pub struct Body<'a> {
    pub input: &'a mut dyn Read,
    /// The whole file's size, unless it is compressed.
    pub size: Option<u64>,
    pub path: &'a Path,
}

const CHUNK_BYTES: usize = 1 << 16;

impl Body<'_> {
    /// Reads the values of an array of `shape`, which must be all that is left.
    pub fn decode(mut self, dtype: Dtype, shape: &[usize]) -> Result<Elements> {
        let (Dtype { kind, width, big_endian }, path) = (dtype, self.path);
        require!((1..=CHUNK_BYTES).contains(&width), path, "a value cannot be {width} bytes wide");
        let count = limits::values_in(shape, width, path)?;
        macro_rules! numbers {
            ($variant:ident, $stored:ty, $convert:expr) => {
                Elements::$variant(self.collect(count, width, |chunk, values| {
                    let items = chunk.as_chunks().0.iter();
                    if big_endian {
                        values.extend(items.map(|&b| <$stored>::from_be_bytes(b)).map($convert));
                    } else {
                        values.extend(items.map(|&b| <$stored>::from_le_bytes(b)).map($convert));
                    }
                })?)
            };
        }
        let letter = if big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
        let text = |item: &[u8]| match kind {
            'U' => item.as_chunks().0.iter().filter_map(|&b| char::from_u32(letter(b))).collect(),
            _ => String::from_utf8_lossy(item).into_owned(),
        };
        let elements = match (kind, width) {
            ('u', 1) => numbers!(Bytes, u8, |x| x),
            ('b', 1) => numbers!(Singles, u8, f32::from),
            ('i', 1) => numbers!(Singles, i8, f32::from),
            ('u', 2) => numbers!(Singles, u16, f32::from),
            ('i', 2) => numbers!(Singles, i16, f32::from),
            ('f', 2) => numbers!(Singles, half::f16, f32::from),
            (Dtype::BFLOAT, 2) => numbers!(Singles, half::bf16, f32::from),
            ('f', 4) => numbers!(Singles, f32, |x| x),
            ('u', 4) => numbers!(Doubles, u32, f64::from),
            ('i', 4) => numbers!(Doubles, i32, f64::from),
            ('u', 8) => numbers!(Doubles, u64, |x| x as f64),
            ('i', 8) => numbers!(Doubles, i64, |x| x as f64),
            ('f', 8) => numbers!(Doubles, f64, |x| x),
            ('U' | 'S', _) => Elements::Text(self.collect(count, width, |chunk, values| {
                values.extend(chunk.chunks(width).map(text));
            })?),
            _ => {
                let problem = "is not supported: save real numbers or text";
                return Err(invalid(path, format!("the dtype {kind}{width} {problem}")));
            }
        };
        // Reading to the end also makes a decompressor compare its checksum.
        let ended = self.input.read(&mut [0]).at(path)? == 0;
        require!(ended, path, "the file holds more data than its header says");
        Ok(elements)
    }

    /// Memory grows with the bytes that are really there, whatever the header claims.
    fn collect<T>(
        &mut self,
        count: usize,
        width: usize,
        decode: impl Fn(&[u8], &mut Vec<T>),
    ) -> Result<Vec<T>> {
        let (mut values, path, needed) = (Vec::new(), self.path, count * width);
        if let Some(size) = self.size {
            require!(
                needed as u64 <= size,
                path,
                "the file is truncated: its header promises {needed} bytes, but it has {size}"
            );
            limits::reserve(&mut values, count, path)?;
        }
        let mut buffer = vec![0; CHUNK_BYTES.min(needed)];
        while values.len() < count {
            let more = (count - values.len()).min(CHUNK_BYTES / width);
            self.input.read_exact(&mut buffer[..more * width]).at(path)?;
            limits::reserve(&mut values, more, path)?;
            decode(&buffer[..more * width], &mut values);
        }
        Ok(values)
    }
}
