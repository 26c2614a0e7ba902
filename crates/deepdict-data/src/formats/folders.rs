//! Folders of images, with one folder for each class.

use super::{images, picture};
use crate::error::require;
use crate::listing::{Listing, extension, lower_name};
use crate::reader::Opening;
use crate::{Dataset, LabelUse, Labels, Part, Result, StreamedDataset, limits};
use std::path::{Path, PathBuf};

#[derive(Default)]
struct Found {
    images: Vec<PathBuf>,
    skipped: Vec<PathBuf>,
}

impl Found {
    fn add_files(&mut self, files: Vec<PathBuf>) {
        for file in files {
            let name = lower_name(&file);
            // Extended Yale B has a picture of each face with every light off.
            if name.starts_with("yaleb") && name.ends_with("_ambient.pgm") {
                continue;
            }
            if picture::is_image(&file) {
                self.images.push(file);
            } else if ["avif", "gif", "heic", "heif", "jxl", "webp"].contains(&&*extension(&file)) {
                self.skipped.push(file);
            }
        }
    }

    fn add_folder(&mut self, folder: &Path, depth: usize) -> Result<()> {
        let most = limits::FOLDER_DEPTH;
        require!(depth <= most, folder, "folders are nested over {most} deep; is a link circular?");
        let listing = Listing::of(folder)?;
        self.add_files(listing.files);
        listing.folders.iter().try_for_each(|inner| self.add_folder(inner, depth + 1))
    }
}

/// The folders that are parts of the data set. Beside `car` and `bus`, `train` is a class.
fn parts_of(listing: &Listing) -> Result<Vec<&PathBuf>> {
    let named = listing.folders.iter().filter(|folder| Part::is_named_in(&lower_name(folder)));
    let named: Vec<&PathBuf> = named.collect();
    let has_train = named.iter().any(|folder| lower_name(folder).starts_with("train"));
    let mut are_parts = has_train && named.len() == listing.folders.len();
    for folder in &named {
        let inner = Listing::of(folder)?;
        are_parts |= inner.folders.len() > 1 && !inner.files.iter().any(|f| picture::is_image(f));
    }
    Ok(if are_parts { named } else { Vec::new() })
}

pub fn read(folder: &Path, listing: Listing, opening: &mut Opening) -> Result<StreamedDataset> {
    let reader = opening.reader;
    let parts = parts_of(&listing)?;
    let part = (!parts.is_empty()).then_some(reader.part);
    let folder = match part {
        Some(part) => part.pick(&parts, |part| lower_name(part), folder)?,
        None => folder,
    };
    let Listing { files, folders } = Listing::of(folder)?;
    let (mut found, mut classes) = (Found::default(), Vec::new());
    for class in &folders {
        found.add_folder(class, 1)?;
        classes.resize(found.images.len(), class.file_name().unwrap_or_default().to_string_lossy());
    }
    found.add_files(files);
    if !classes.is_empty() && reader.labels != LabelUse::Ignored {
        found.skipped.extend(found.images.drain(classes.len()..));
    }
    require!(
        !found.images.is_empty(),
        folder,
        "found no data: no IDX, CIFAR or .npy files, and no PNG, JPEG, PGM, BMP or TIFF images"
    );
    let labelled = classes.len() == found.images.len();
    let labels = labelled.then(|| Labels::from_names(&classes, folder)).transpose()?;
    let data = images::read(found.images, labels, folder, opening)?;
    Ok(Dataset { part, skipped: found.skipped, ..data })
}
