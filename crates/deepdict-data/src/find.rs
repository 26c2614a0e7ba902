//! Finds the samples and labels at a path, whatever their format.

use crate::account::{Omissions, Reason};
use crate::array::Array;
use crate::error::{At, Error, Result, invalid, require};
use crate::formats::image_reader::{holds_image, is_image};
use crate::formats::shards::{Shards, is_shard, lettering};
use crate::formats::tensors::is_tensor_file;
use crate::formats::{amat, cifar, idx, npy, npz};
use crate::found::{About, Content, Found};
use crate::labels::Labels;
use crate::lazy::Lazy;
use crate::listing::{Listing, extension, lower_name};
use crate::part::Part;
use crate::part_names::names_a_part;
use crate::settings::{LabelUse, Purpose, Reader};
use crate::stamp::unchanged;
use crate::{folders, table};
use deepdict_core::check;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

/// Whether opening the folder that holds `file` might read it as samples or labels.
pub fn is_data_file(file: &Path) -> bool {
    // Shards are a model's samples only in a folder that holds no other data.
    let is_among_shards = || {
        let listing = Listing::of(file.parent().unwrap_or(Path::new(".")));

        listing.is_ok_and(|Listing { files, folders }| {
            let holds = |kind: fn(&Path) -> bool| files.iter().any(|file| kind(file));
            let is_own_kind = is_shard(file) || holds(is_tensor_file) && !holds(is_shard);
            is_own_kind && folders.is_empty() && !holds(is_named_as_data)
        })
    };
    is_named_as_data(file) || (is_shard(file) || is_tensor_file(file)) && is_among_shards()
}

fn is_named_as_data(file: &Path) -> bool {
    let is_picture = is_image(file) && !folders::is_no_sample(file);
    is_picture || lower_name(file).contains("idx") || extension(file) == "bin" || is_part(file)
}

fn is_part(file: &Path) -> bool {
    let name = lower_name(file);
    let is_result = ["pred", "code", "result"].iter().any(|word| name.contains(word));
    names_a_part(&name)
        && !is_result
        && ["amat", "csv", "tsv", "npy", "npz"].contains(&extension(file).as_str())
}

pub fn find(path: &Path, reader: &Reader, purpose: Purpose) -> Result<Found> {
    check::that(reader.limit != Some(0), "the limit", 0, "at least 1")?;
    let is_folder = path.metadata().at(path)?.is_dir();
    let is_same =
        |file: &Path| file.canonicalize().is_ok_and(|file| path.canonicalize().ok() == Some(file));
    let (labels, label_file) = match reader.label_file.as_deref() {
        None => (reader.labels, None),
        Some(file) if is_same(file) => (LabelUse::Required, None),
        apart => (LabelUse::Ignored, apart),
    };
    let search = Search { reader, labels, purpose };
    let mut found = if is_folder { search.folder(path)? } else { search.file(path)? };
    found.about.path = path.to_owned();
    if let Some(file) = label_file {
        let are_files = matches!(found.content, Content::Images(_));
        require!(!are_files, file, "images take their labels from class folders");
        found.about.take_labels(labels_in(file, reader.part)?, file);
    }
    require!(
        found.about.labels.is_some() || reader.labels != LabelUse::Required,
        path,
        "the data has no labels: put images in one folder for each class, \
         and give an array its labels in the same .npz or in a file of their own"
    );
    Ok(found)
}

/// The labels in a file of their own.
pub fn labels_in(path: &Path, part: Part) -> Result<Labels> {
    unchanged(path, || {
        if table::is_table(path) {
            return table::read_labels(path);
        } else if is_tensor_file(path) {
            return Labels::of_array(array_in(path)?);
        }
        plain_array(path)?.map_or_else(|| npz::read_labels(path, part), Labels::of_array)
    })
}

/// Reads a `.npy` or IDX file, as its first bytes say; none for an archive.
fn plain_array(path: &Path) -> Result<Option<Array>> {
    let file = File::open(path).at(path)?;
    let size = file.metadata().ok().filter(|about| about.is_file()).map(|about| about.len());
    let mut file = BufReader::new(file);
    let array = match file.fill_buf().at(path)? {
        [b'P', b'K', ..] => return Ok(None),
        [] => Err(invalid(path, "the file is empty")),
        [0x93, ..] => npy::read(&mut file, size, path),
        [0, 0, ..] => idx::read(&mut file, size, path),
        [0x1f, 0x8b, ..] => idx::read(&mut flate2::bufread::MultiGzDecoder::new(file), None, path),
        _ => Err(invalid(
            path,
            "this is not a .npy, .npz, .safetensors, IDX, .csv or .tsv file, nor an image",
        )),
    };
    array.map(Some)
}

struct Search<'a> {
    reader: &'a Reader,
    /// What is needed of labels that lie with the samples.
    labels: LabelUse,
    purpose: Purpose,
}

impl Search<'_> {
    fn folder(&self, folder: &Path) -> Result<Found> {
        let (listing, part) = (Listing::of(folder)?, self.reader.part);
        let holds = |kind: fn(&Path) -> bool| listing.files.iter().any(|file| kind(file));
        // Beside folders of images, a train.csv only lists them, and an array is made from them.
        let wants_arrays = matches!(self.purpose, Purpose::Rows { .. }) && holds(is_shard);
        let flat = listing.folders.is_empty() || wants_arrays;
        let parts: Vec<_> = listing.files.iter().filter(|file| flat && is_part(file)).collect();
        let own = part.among(&parts, |file| lower_name(file));
        // x_train.npy and y_train.npy are not shards.

        let is_own_shard =
            |file: &&&PathBuf| is_shard(file) && lettering(file) == lettering(own[0]);
        let mut found = if let Some(images) = idx::find(&listing, part, folder)? {
            self.file(&images)?
        } else if let Some(found) = cifar::read_folder(&listing, part, folder)? {
            found
        } else if own.len() > 1 && own.iter().all(is_own_shard) {
            self.shards(Shards::of(own.iter().map(|file| file.into()).collect(), folder)?)
        } else if !parts.is_empty() {
            self.file(part.pick(&parts, |file| lower_name(file), folder)?)?
        } else if wants_arrays || flat && holds(is_shard) && !holds(is_image) {
            let mut found = self.shards(Shards::open(folder)?);
            let others = listing.files.iter().filter(|file| !is_shard(file));
            for other in others.chain(&listing.folders) {
                found.about.omissions.add(Reason::OtherFile, other.display());
            }
            return Ok(found);
        } else if flat && holds(is_tensor_file) && !holds(folders::is_sample) {
            return self.tensor_shards(listing, folder);
        } else {
            return folders::find(folder, part, self.labels);
        };
        found.about.part = Some(part);
        Ok(found)
    }

    fn tensor_shards(&self, listing: Listing, folder: &Path) -> Result<Found> {
        let (mut files, part) = (listing.files, self.reader.part);
        files.retain(|file| is_tensor_file(file));
        let in_parts = files.iter().any(|file| names_a_part(&lower_name(file)));
        if in_parts {
            files = part.among(&files, |file| lower_name(file)).into_iter().cloned().collect();
        }
        if files.is_empty() {
            return Err(Error::NoPart { path: folder.to_owned(), part });
        }
        let mut found = self.shards(Shards::of(files, folder)?);
        found.about.part = in_parts.then_some(part);
        Ok(found)
    }

    fn allows_missing(&self) -> bool {
        self.purpose == Purpose::Rows { missing: true }
    }

    fn shards(&self, shards: Shards) -> Found {
        let mut omissions = Omissions::default();
        shards.other_tensors().iter().for_each(|name| omissions.add(Reason::OtherArray, name));
        let rows = Lazy::Shards(shards.allow_nan(self.allows_missing()));
        Found { content: Content::Lazy(rows), about: About { omissions, ..About::default() } }
    }

    fn file(&self, file: &Path) -> Result<Found> {
        unchanged(file, || {
            if table::is_table(file) {
                table::read(file, self.reader, self.labels, self.purpose)
            } else if extension(file) == "amat" {
                amat::read(file)
            } else if let Some(found) = cifar::read_file(file)? {
                Ok(found)
            } else if is_image(file) || holds_image(file, true) {
                Ok(Found::new(Content::Images(vec![file.to_owned()]), None))
            } else if is_tensor_file(file) || self.may_not_fit(file) && Shards::suits(file) {
                Ok(self.shards(Shards::open(file)?))
            } else {
                self.array(file)
            }
        })
    }

    fn may_not_fit(&self, file: &Path) -> bool {
        let Purpose::Samples { memory } = self.purpose else { return true };
        // A byte may become an `f32`.
        file.metadata().is_ok_and(|about| about.len() > (memory / size_of::<f32>()) as u64)
    }

    fn array(&self, file: &Path) -> Result<Found> {
        let Some(array) = plain_array(file)? else {
            return npz::read(file, self.reader.part, self.labels, self.allows_missing());
        };
        let mut found = Found::new(Content::Array(array), None);
        if let Some(labels) = idx::labels_beside(file, self.labels) {
            found.about.take_labels(labels_in(&labels, self.reader.part)?, &labels);
        }
        Ok(found)
    }
}

/// A file's array as it is stored, text included.
pub fn array_in(path: &Path) -> Result<Array> {
    if is_tensor_file(path) {
        return Lazy::Shards(Shards::open(path)?.allow_nan(true)).to_array(true, path);
    }
    let (reader, purpose) = (&Reader::default(), Purpose::Rows { missing: false });
    let found = unchanged(path, || match table::is_table(path) {
        true => table::read(path, reader, LabelUse::Ignored, purpose),
        false => match plain_array(path)? {
            Some(array) => Ok(Found::new(Content::Array(array), None)),
            None => npz::read(path, Part::Train, LabelUse::Ignored, true),
        },
    })?;
    match found.content {
        Content::Array(array) => Ok(array),
        Content::Lazy(rows) => rows.to_array(true, path),
        Content::Images(_) => Err(invalid(path, "this is an image, not an array")),
    }
}
