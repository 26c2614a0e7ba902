//! Writes NumPy's `.npy` files, and SciPy's sparse `.npz` files.

use super::npy::MAGIC;
use crate::error::At;
use crate::{Labels, Result, limits};
use deepdict_core::{Real, SparseCodes, View, check, files};
use std::io::{self, Write};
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
    write_file(path.as_ref(), E::KIND, shape, values)
}

/// Writes a matrix as a `.npy` file.
pub fn write_matrix<'a, T: Real>(
    path: impl AsRef<Path>,
    rows: impl Into<View<'a, T>>,
) -> Result<()> {
    let rows = rows.into();
    write_file(path.as_ref(), 'f', &[rows.rows(), rows.columns()], rows.values())
}

/// Writes a `.npy` matrix with this many `rows`, which `produce` hands over a few at a time.
pub fn write_rows(
    path: impl AsRef<Path>,
    rows: usize,
    produce: impl FnOnce(&mut dyn FnMut(View) -> io::Result<()>) -> io::Result<()>,
) -> Result<()> {
    let written = files::replace(path.as_ref(), |out| {
        let (mut done, mut columns) = (0, None);
        produce(&mut |block| {
            if columns.is_none() {
                write_array::<f32>(out, 'f', &[rows, block.columns()], &[])?;
            }
            let columns = *columns.get_or_insert(block.columns());
            check::size("values in a row", columns, block.columns()).map_err(io::Error::other)?;
            done += block.rows();
            out.write_all(bytemuck::cast_slice(block.values()))
        })?;
        check::size("rows", rows.max(1), done).map_err(io::Error::other)
    });
    written.at(path.as_ref())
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
            out.write_all(bytemuck::cast_slice(&points))
        })
    });
    written.at(path)
}

/// Writes codes as an `.npz` file that `scipy.sparse.load_npz` reads.
pub fn write_sparse<T: Real>(path: impl AsRef<Path>, codes: &SparseCodes<T>) -> Result<()> {
    check::count("the number of atoms", codes.columns(), i32::MAX as usize)?;
    let path = path.as_ref();
    let offsets: Vec<i64> = codes.offsets().iter().map(|&offset| offset as i64).collect();
    let nonzeros = [codes.values().len()];
    let options = SimpleFileOptions::default()
        .compression_method(zip::CompressionMethod::Stored)
        .large_file(true);
    let written = files::replace(path, |out| {
        let mut zip = zip::ZipWriter::new(out);
        zip.start_file("indices.npy", options)?;
        write_array(&mut zip, 'i', &nonzeros, codes.indices())?;
        zip.start_file("indptr.npy", options)?;
        write_array(&mut zip, 'i', &[offsets.len()], &offsets)?;
        zip.start_file("format.npy", options)?;
        write_array(&mut zip, 'S', &[], &[*b"csr"])?;
        zip.start_file("shape.npy", options)?;
        write_array(&mut zip, 'i', &[2], &[codes.rows() as i64, codes.columns() as i64])?;
        zip.start_file("data.npy", options)?;
        write_array(&mut zip, 'f', &nonzeros, codes.values())?;
        zip.finish()?;
        Ok(())
    });
    written.at(path)
}

fn write_file<E: bytemuck::Pod>(
    path: &Path,
    kind: char,
    shape: &[usize],
    values: &[E],
) -> Result<()> {
    check::count("the number of dimensions", shape.len(), limits::DIMENSIONS)?;
    let count = shape.iter().fold(1usize, |count, &side| count.saturating_mul(side));
    check::size("values in the array", count, values.len())?;
    files::replace(path, |out| write_array(out, kind, shape, values)).at(path)
}

fn write_array<E: bytemuck::Pod>(
    out: &mut dyn Write,
    kind: char,
    shape: &[usize],
    values: &[E],
) -> io::Result<()> {
    write_header(out, kind, size_of::<E>(), shape)?;
    out.write_all(bytemuck::cast_slice(values))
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
