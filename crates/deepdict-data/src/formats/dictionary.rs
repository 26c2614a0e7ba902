//! A dictionary's file, which as `.safetensors` may also hold the mean of its signals.

use super::elements::Body;
use super::npy_writer::write_matrix;
use super::shards::is_shard;
use super::tensors::{self, MEAN, is_tensor_file};
use crate::error::{At, Result, invalid, require};
use crate::listing::Listing;
use bytemuck::cast_slice;
use deepdict_core::{Real, View, check, files};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::Path;

/// Writes atoms as a `.npy` file or, if the name ends so, as the tensor `atoms` of a `.safetensors`
/// file. Only that kind can also hold a `mean`, which becomes the tensor `mean`.
pub fn write_dictionary<T: Real>(
    path: impl AsRef<Path>,
    atoms: View<T>,
    mean: Option<&[T]>,
) -> Result<()> {
    let (path, shape) = (path.as_ref(), [atoms.rows(), atoms.columns()]);
    if !is_tensor_file(path) {
        require!(mean.is_none(), path, "only a .safetensors file can hold a mean beside the atoms");
        return write_matrix(path, atoms);
    }
    let mut shapes = vec![("atoms", &shape[..])];
    if let Some(mean) = mean {
        check::size("values in the mean", atoms.columns(), mean.len())?;
        shapes.push((MEAN, &shape[1..]));
    }
    let written = files::replace(path, |out| {
        tensors::write_header(out, size_of::<T>(), &shapes)?;
        out.write_all(cast_slice(atoms.values()))?;
        out.write_all(cast_slice(mean.unwrap_or_default()))
    });
    written.at(path)
}

/// The mean that is stored with a dictionary of so many `features`, if there is one. Of a folder's
/// shards any may hold it, and those that do must agree.
pub fn read_mean(path: impl AsRef<Path>, features: usize) -> Result<Option<Vec<f64>>> {
    let path = path.as_ref();
    let files = if path.is_dir() { Listing::of(path)?.files } else { vec![path.to_owned()] };
    if files.iter().any(|file| is_shard(file)) {
        return Ok(None);
    }
    let mut found = None;
    for file in files.iter().filter(|file| is_tensor_file(file)) {
        if let Some(mean) = read_own(file, features)? {
            let first = found.get_or_insert_with(|| mean.clone());
            require!(*first == mean, file, "its mean differs from that of an earlier shard");
        }
    }
    Ok(found)
}

fn read_own(path: &Path, features: usize) -> Result<Option<Vec<f64>>> {
    let mut file = File::open(path).at(path)?;
    let size = file.metadata().at(path)?.len();
    let Some(mut header) = tensors::find_header(&mut file, size, MEAN, path)? else {
        return Ok(None);
    };
    let values = header.shape.iter().fold(1usize, |count, &side| count.saturating_mul(side));
    require!(values == features, path, "its mean has {values} values, but an atom has {features}");
    header.shape = vec![1, features];
    file.seek(SeekFrom::Start(header.bytes)).at(path)?;
    let size = (features * header.dtype.width) as u64;
    let mean = header.decode(Body { input: &mut file.take(size), size: Some(size), path })?;
    let mean = mean.into_matrix::<f64>()?;
    mean.view().validate("the mean").map_err(|error| invalid(path, error))?;
    Ok(Some(mean.into_values()))
}
