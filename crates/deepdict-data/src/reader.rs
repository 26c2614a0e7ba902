//! Opens a path as a data set, whatever its format.

use crate::error::{At, require};
use crate::formats::{amat, cifar, folders, idx, images, npz, picture};
use crate::listing::{Listing, extension, lower_name};
use crate::shards::is_shard;
use crate::{Dataset, Labels, Part, Recipe, Result, Shards, StreamedDataset};
use crate::{labels, read_array, read_labels, table};
use deepdict_core::{Progress, Silent, check};
use std::path::{Path, PathBuf};

/// Whether labels are needed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LabelUse {
    /// Labels are read if the data has them.
    #[default]
    Optional,
    /// Data without labels is refused.
    Required,
    /// Labels are not read, so they may be missing for any sample.
    Ignored,
}

/// Settings for opening a data set.
#[derive(Clone, Debug, Default)]
pub struct Reader {
    /// The part to read, of data that comes in parts. Other data is read whole.
    pub part: Part,
    /// Reads only the first samples; or, if those would miss a class, the classes in turn.
    pub limit: Option<usize>,
    /// Whether labels are needed.
    pub labels: LabelUse,
    /// A file with one label for each sample, for an array or table that has none.
    pub label_file: Option<PathBuf>,
    /// The shape, unit and columns that the samples must have.
    pub recipe: Recipe,
}

/// Opens one part of a data set with the default settings of a [`Reader`].
pub fn open(path: impl AsRef<Path>, part: Part) -> Result<Dataset> {
    Reader { part, ..Reader::default() }.open(path, &mut Silent)
}

/// Whether opening the folder that holds `file` might read it as samples or labels.
pub fn is_data_file(file: &Path) -> bool {
    // Shards are read only from a folder that holds no other data.
    let is_among_shards = || {
        let listing = Listing::of(file.parent().unwrap_or(Path::new(".")));
        let is_other = |file: &PathBuf| is_named_as_data(file);
        listing.is_ok_and(|all| all.folders.is_empty() && !all.files.iter().any(is_other))
    };
    is_named_as_data(file) || is_shard(file) && is_among_shards()
}

fn is_named_as_data(file: &Path) -> bool {
    let name = lower_name(file);
    picture::is_image(file) || name.contains("idx") || extension(file) == "bin" || is_part(file)
}

fn is_part(file: &Path) -> bool {
    let name = lower_name(file);
    let is_result = ["pred", "code", "result"].iter().any(|word| name.contains(word));
    Part::is_named_in(&name)
        && !is_result
        && ["amat", "csv", "tsv", "npy", "npz"].contains(&extension(file).as_str())
}

impl Reader {
    /// Reads into memory a folder of IDX, CIFAR or `.npy` files, a folder of images or of class
    /// folders, a table, a `.npy` or `.npz` file, or one image.
    pub fn open(&self, path: impl AsRef<Path>, progress: &mut dyn Progress) -> Result<Dataset> {
        self.stream(path, usize::MAX, progress)?.load()
    }

    /// Like [`Self::open`], and with the same samples. But images and `.npy` files that would take
    /// more than `memory` bytes stay on disk, and a sample is read when it is needed.
    ///
    /// Their headers are checked now. Damage further in is an error when that sample is read.
    pub fn stream(
        &self,
        path: impl AsRef<Path>,
        memory: usize,
        progress: &mut dyn Progress,
    ) -> Result<StreamedDataset> {
        let (path, mut opening) = (path.as_ref(), Opening { reader: self, memory, progress });
        check::that(self.limit != Some(0), "the limit", 0, "at least 1")?;
        let is_folder = path.metadata().at(path)?.is_dir();
        let mut data = if is_folder { opening.folder(path)? } else { opening.file(path)? };
        if let Some(file) = &self.label_file {
            require!(data.files.is_empty(), file, "images take their labels from class folders");
            data.label(read_labels(file)?, file)?;
        }
        require!(
            data.labels.is_some() || self.labels != LabelUse::Required,
            path,
            "the data has no labels: put images in one folder for each class, \
             and give an array its labels in the same .npz or in a file of their own"
        );
        let mut data = self.recipe.apply(data, path, progress)?;
        if let Some(limit) = self.limit.filter(|&limit| limit < data.count) {
            let samples = labels::first_samples(data.count, data.labels(), limit);
            data = data.keep(&samples);
        }
        data.labels.take_if(|_| self.labels == LabelUse::Ignored);
        Ok(data)
    }
}

/// The arguments of [`Reader::stream`].
pub(crate) struct Opening<'a> {
    pub reader: &'a Reader,
    pub memory: usize,
    pub progress: &'a mut dyn Progress,
}

impl Opening<'_> {
    fn folder(&mut self, folder: &Path) -> Result<StreamedDataset> {
        let (listing, part) = (Listing::of(folder)?, self.reader.part);
        // Beside folders of images, a train.csv only lists them.
        let flat = listing.folders.is_empty();
        let parts: Vec<_> = listing.files.iter().filter(|file| flat && is_part(file)).collect();
        let own = part.among(&parts, |file| lower_name(file));
        // x_train.npy and y_train.npy are not shards.
        let lettering = |file: &Path| lower_name(file).replace(|c: char| c.is_ascii_digit(), "");
        let is_own_shard =
            |file: &&&PathBuf| is_shard(file) && lettering(file) == lettering(own[0]);
        let holds = |kind: fn(&Path) -> bool| listing.files.iter().any(|file| kind(file));
        let mut data = if let Some(images) = idx::find(&listing, part, folder)? {
            self.file(&images)?
        } else if let Some(data) = cifar::read_folder(&listing, part, folder)? {
            data.into()
        } else if own.len() > 1 && own.iter().all(is_own_shard) {
            self.shards(Shards::of(own.iter().map(|file| file.into()).collect(), folder)?, folder)?
        } else if !parts.is_empty() {
            self.file(part.pick(&parts, |file| lower_name(file), folder)?)?
        } else if flat && holds(is_shard) && !holds(picture::is_image) {
            return self.shards(Shards::open(folder)?, folder);
        } else {
            return folders::read(folder, listing, self);
        };
        data.part = Some(part);
        Ok(data)
    }

    fn shards(&self, shards: Shards, path: &Path) -> Result<StreamedDataset> {
        StreamedDataset::of_shards(shards, self.reader.recipe.shape, self.memory, path)
    }

    fn file(&mut self, file: &Path) -> Result<StreamedDataset> {
        let reader = self.reader;
        let may_not_fit =
            || file.metadata().is_ok_and(|about| about.len() > self.memory as u64 / 4);
        let data = if picture::is_image(file) {
            return images::read(vec![file.to_owned()], None, file, self);
        } else if table::is_table(file) {
            table::read_dataset(file, reader)?
        } else if extension(file) == "amat" {
            amat::read(file)?
        } else if extension(file) == "npz" {
            npz::read_dataset(file, reader)?
        } else if let Some(data) = cifar::read_file(file)? {
            data
        } else if may_not_fit() && Shards::suits(file) {
            return self.shards(Shards::open(file)?, file);
        } else {
            let mut data = read_array(file)?.into_dataset(reader.recipe.shape, file)?;
            if let Some(labels) = idx::labels_beside(file, reader.labels) {
                data.label(read_labels(&labels)?, &labels)?;
            }
            data
        };
        Ok(data.into())
    }
}

impl<V> Dataset<V> {
    pub(crate) fn label(&mut self, labels: Labels, path: &Path) -> Result<()> {
        let (found, count) = (labels.indices().len(), self.count);
        require!(found == count, path, "there are {found} labels for {count} samples");
        self.labels = Some(labels);
        Ok(())
    }
}
