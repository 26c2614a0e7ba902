//! IDX files, in which MNIST and its relatives come.

use super::elements::{Body, Dtype};
use crate::array::Array;
use crate::error::{At, Result, invalid};
use crate::listing::{Listing, extension, lower_name};
use crate::part::Part;
use crate::settings::LabelUse;
use std::io::Read;
use std::path::{Path, PathBuf};

pub fn read(input: &mut dyn Read, size: Option<u64>, path: &Path) -> Result<Array> {
    let mut word = || {
        let mut bytes = [0; 4];
        input.read_exact(&mut bytes).at(path).map(|()| bytes)
    };
    let magic = word()?;
    let (kind, width) = match magic {
        [0, 0, 0x08, 1..=255] => ('u', 1),
        [0, 0, 0x09, 1..=255] => ('i', 1),
        [0, 0, 0x0b, 1..=255] => ('i', 2),
        [0, 0, 0x0c, 1..=255] => ('i', 4),
        [0, 0, 0x0d, 1..=255] => ('f', 4),
        [0, 0, 0x0e, 1..=255] => ('f', 8),
        _ => return Err(invalid(path, "this is not an IDX file; only those are read gzipped")),
    };
    let sides = (0..magic[3]).map(|_| Ok(u32::from_be_bytes(word()?) as usize));
    let shape = sides.collect::<Result<Vec<_>>>()?;
    let dtype = Dtype { kind, width, big_endian: true };
    let elements = Body { input, size, path }.decode(dtype, &shape)?;
    Ok(Array::new(shape, elements, path))
}

fn holds_images(file: &Path) -> bool {
    let name = lower_name(file);
    name.contains("images") && name.contains("idx")
}

/// The file of a folder that holds one part's images; none if it has no IDX images.
pub fn find(listing: &Listing, part: Part, folder: &Path) -> Result<Option<PathBuf>> {
    let is_unpacked_too =
        |file: &Path| extension(file) == "gz" && file.with_extension("").is_file();
    let files = listing.files.iter().filter(|file| holds_images(file) && !is_unpacked_too(file));
    let files: Vec<&PathBuf> = files.collect();
    if files.is_empty() {
        return Ok(None);
    }
    part.pick(&files, |file| lower_name(file), folder).map(|&file| Some(file.clone()))
}

/// The file of labels that goes with a file of images, if it is there or is needed.
pub fn labels_beside(images: &Path, need: LabelUse) -> Option<PathBuf> {
    let name = images.file_name()?.to_str().filter(|_| holds_images(images))?;
    let (start, end) = name.trim_end_matches(".gz").split_once("images")?;
    let plain = format!("{start}labels{}", end.replace("idx3", "idx1").replace("idx4", "idx1"));
    let files = [images.with_file_name(&plain), images.with_file_name(plain + ".gz")];
    let found = files.iter().find(|file| file.is_file());
    found.or((need == LabelUse::Required).then_some(&files[1])).cloned()
}
