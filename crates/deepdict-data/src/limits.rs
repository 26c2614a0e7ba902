//! The largest inputs that are read. Each is checked before memory is set aside.

use crate::error::{Result, invalid, require};
use std::path::Path;

/// Bytes of one array, table or data set, unpacked: 64 GiB.
pub const DATA_BYTES: u64 = 1 << 36;
/// Bytes of one decoded image: 512 MiB, which is 178 megapixels of 8-bit colour.
pub const IMAGE_BYTES: u64 = 1 << 29;
/// Pixels along a side of the shape that image files are read at.
pub const RESIZED_SIDE: usize = 4096;
/// Bytes of the header of a `.npy` file.
pub const HEADER_BYTES: usize = 1 << 16;
/// Bytes of the header of a `.safetensors` file.
pub const TENSOR_HEADER_BYTES: u64 = 1 << 20;
/// Dimensions of an array.
pub const DIMENSIONS: usize = 8;
/// Rows and columns of a sparse matrix.
pub const SPARSE_SIDES: [usize; 2] = [u32::MAX as usize, 1 << 24];
/// Classes in a data set.
pub const CLASSES: usize = deepdict_core::check::MOST_CLASSES;
/// Folders within folders, in a data set of images.
pub const FOLDER_DEPTH: usize = 16;
/// Bytes of a download, and of an archive when it is unpacked: 8 GiB.
pub const ARCHIVE_BYTES: u64 = 1 << 33;
/// Files in an archive.
pub const ARCHIVE_FILES: usize = 1 << 20;

const NO_ROOM: &str = "the data does not fit in memory";

/// The number of values in `shape`, if they fit the limit at `width` bytes each.
pub(crate) fn values_in(shape: &[usize], width: usize, path: &Path) -> Result<usize> {
    require!(shape.len() <= DIMENSIONS, path, "the array has over {DIMENSIONS} dimensions");
    require!(!shape.contains(&0), path, "the data is empty: its shape is {shape:?}");
    let count = shape.iter().fold(1usize, |count, &side| count.saturating_mul(side));
    let fits = count.checked_mul(width).is_some_and(|bytes| bytes as u64 <= DATA_BYTES);
    require!(fits, path, "data of shape {shape:?} is over the limit of {} GiB", DATA_BYTES >> 30);
    Ok(count)
}

/// Fails on an image that is empty, or that would take too many `bytes` when it is decoded.
pub(crate) fn check_image((width, height): (u32, u32), bytes: u64, path: &Path) -> Result<()> {
    require!(width > 0 && height > 0, path, "the image is empty");
    let most = IMAGE_BYTES >> 20;
    require!(
        bytes <= IMAGE_BYTES,
        path,
        "{height}×{width} pixels are over the limit of {most} MiB"
    );
    Ok(())
}

/// Makes room for `more` values, and fails where `Vec::reserve` would abort.
pub(crate) fn reserve<T>(values: &mut Vec<T>, more: usize, path: &Path) -> Result<()> {
    values.try_reserve(more).map_err(|_| invalid(path, NO_ROOM))
}

/// Fails unless `bytes` can be had now. It goes before a call that would abort without them.
pub(crate) fn probe(bytes: usize, path: &Path) -> Result<()> {
    let mut room = Vec::<u8>::new();
    reserve(&mut room, bytes, path)?;
    // The compiler may take an allocation that nothing uses for one that succeeded.
    std::hint::black_box(&room);
    Ok(())
}

pub(crate) fn zeros<T: bytemuck::Zeroable>(count: usize, path: &Path) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(count).map_err(|()| invalid(path, NO_ROOM))
}

pub(crate) fn collect<T>(items: impl ExactSizeIterator<Item = T>, path: &Path) -> Result<Vec<T>> {
    let mut all = Vec::new();
    reserve(&mut all, items.len(), path)?;
    all.extend(items);
    Ok(all)
}
