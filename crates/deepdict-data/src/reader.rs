//! Opens a path as a data set, whatever its format.

use crate::error::{At, Error, invalid, require};
use crate::formats::{amat, cifar, folders, idx, npz, picture};
use crate::listing::{Listing, extension, lower_name};
use crate::{Dataset, Labels, Recipe, Result, labels, read_array, read_labels, table};
use deepdict_core::{Progress, Silent, Source, check};
use std::fmt;
use std::path::{Path, PathBuf};

/// One of the two parts that many data sets come in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Part {
    /// The samples to learn from.
    #[default]
    Train,
    /// The samples to measure on.
    Test,
}

impl Part {
    /// The names that people give this part, the likeliest first.
    fn names(self) -> &'static [&'static str] {
        match self {
            Self::Train => &["train", "training"],
            Self::Test => &["test", "testing", "t10k", "val", "valid", "validation"],
        }
    }

    fn is_in(word: &str, name: &str) -> bool {
        name.split(|c: char| !c.is_alphanumeric()).any(|other| other == word)
    }

    /// Whether a word of the lower-case `name` names either part.
    pub(crate) fn is_named_in(name: &str) -> bool {
        [Self::Train, Self::Test].iter().flat_map(|part| part.names()).any(|w| Self::is_in(w, name))
    }

    /// The one item whose lower-case name says that it is this part.
    pub(crate) fn pick<'a, T>(
        self,
        items: &'a [T],
        name: impl Fn(&T) -> String,
        path: &Path,
    ) -> Result<&'a T> {
        for word in self.names() {
            let named: Vec<&T> = items.iter().filter(|it| Self::is_in(word, &name(it))).collect();
            match named[..] {
                [] => {}
                [item] => return Ok(item),
                [a, b, ..] => {
                    let (a, b) = (name(a), name(b));
                    return Err(invalid(
                        path,
                        format!("both {a} and {b} could be the {self} part"),
                    ));
                }
            }
        }
        Err(Error::NoPart { path: path.to_owned(), part: self })
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Train { "training" } else { "test" })
    }
}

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
    /// Reads a folder of IDX or CIFAR files, a folder of images or of class folders, a table,
    /// a `.npy` or `.npz` file, or one image.
    pub fn open(&self, path: impl AsRef<Path>, progress: &mut dyn Progress) -> Result<Dataset> {
        let path = path.as_ref();
        check::that(self.limit != Some(0), "the limit", 0, "at least 1")?;
        let mut data = if path.metadata().at(path)?.is_dir() {
            self.open_folder(path, progress)?
        } else {
            self.open_file(path, progress)?
        };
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
        let data = self.recipe.apply(data, path)?;
        let mut data = match self.limit.filter(|&limit| limit < data.count()) {
            Some(limit) => {
                data.select(&labels::first_samples(data.count(), data.labels(), limit))?
            }
            None => data,
        };
        data.labels.take_if(|_| self.labels == LabelUse::Ignored);
        Ok(data)
    }

    fn open_folder(&self, folder: &Path, progress: &mut dyn Progress) -> Result<Dataset> {
        let listing = Listing::of(folder)?;
        // Beside folders of images, a train.csv only lists them.
        let parts: Vec<_> = listing.files.iter().filter(|file| is_part(file)).collect();
        let mut data = if let Some(images) = idx::find(&listing, self.part, folder)? {
            self.open_file(&images, progress)?
        } else if let Some(data) = cifar::read_folder(&listing, self.part, folder)? {
            data
        } else if listing.folders.is_empty() && !parts.is_empty() {
            self.open_file(self.part.pick(&parts, |file| lower_name(file), folder)?, progress)?
        } else {
            return folders::read(folder, listing, self, progress);
        };
        data.part = Some(self.part);
        Ok(data)
    }

    fn open_file(&self, file: &Path, progress: &mut dyn Progress) -> Result<Dataset> {
        if picture::is_image(file) {
            folders::read_images(vec![file.to_owned()], None, self, file, progress)
        } else if table::is_table(file) {
            table::read_dataset(file, self)
        } else if extension(file) == "amat" {
            amat::read(file)
        } else if extension(file) == "npz" {
            npz::read_dataset(file, self)
        } else if let Some(data) = cifar::read_file(file)? {
            Ok(data)
        } else {
            let mut data = read_array(file)?.into_dataset(self.recipe.shape, file)?;
            if let Some(labels) = idx::labels_beside(file, self.labels) {
                data.label(read_labels(&labels)?, &labels)?;
            }
            Ok(data)
        }
    }
}

impl Dataset {
    pub(crate) fn label(&mut self, labels: Labels, path: &Path) -> Result<()> {
        let (found, count) = (labels.indices().len(), self.count());
        require!(found == count, path, "there are {found} labels for {count} samples");
        self.labels = Some(labels);
        Ok(())
    }
}
