//! Finding and opening data.

use crate::{Config, Dataset, Error, Input, Part, Progress, Result};
use deepdict_data::{Known, LabelUse, Reader, Recipe, Rows, Store};
use std::path::{Path, PathBuf};

/// Where data lies, and which of it to read: a folder, table, array or image, or the name of a
/// known data set. `docs/data.md` describes the forms.
///
/// ```no_run
/// use deepdict::{Files, Silent};
///
/// let data = Files::new("patients.csv").label_column("outcome").open(&mut Silent)?;
/// println!("{}", data.account());
/// # Ok::<(), deepdict::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Files {
    path: PathBuf,
    /// As it was written, since only that can be a known data set's name.
    name: PathBuf,
    part: Option<Part>,
    limit: Option<usize>,
    memory: usize,
    input: Input,
}

impl<P: AsRef<Path>> From<P> for Files {
    fn from(path: P) -> Self {
        Self::new(path)
    }
}

impl Files {
    /// The default of [`Self::memory`]: 256 MiB.
    pub const DEFAULT_MEMORY: usize = 256 << 20;

    /// The data at `path` or, if there is none, the known data set of that name.
    pub fn new(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref().to_owned();
        let (part, limit, input) = Default::default();
        Self { name: path.clone(), path, part, limit, memory: Self::DEFAULT_MEMORY, input }
    }

    /// The data that a config names.
    pub fn of(config: &Config) -> Result<Self> {
        let name = config.data.as_ref();
        let name = name.ok_or_else(|| Error::Refused("the config names no data".into()))?;
        Ok(Self { path: config.folder.join(name), ..Self::new(name) })
    }

    /// Sets the part, of data that comes in parts. By default, what learns reads the training part,
    /// and all else the test part.
    pub fn part(self, part: impl Into<Option<Part>>) -> Self {
        Self { part: part.into(), ..self }
    }

    /// Reads only so many samples.
    pub fn limit(self, samples: impl Into<Option<usize>>) -> Self {
        Self { limit: samples.into(), ..self }
    }

    /// Sets the bytes above which arrays and image folders stay on disk, and are read as needed.
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: bytes, ..self }
    }

    /// Takes the labels from a file of their own.
    pub fn labels(self, file: impl Into<PathBuf>) -> Self {
        self.input(Input { labels: Some(file.into()), ..Input::default() })
    }

    /// Names a table's column of labels.
    pub fn label_column(self, name: impl Into<String>) -> Self {
        self.input(Input { label_column: Some(name.into()), ..Input::default() })
    }

    /// Adds any settings of a config's `[input]` table. They come before those of a config or model.
    pub fn input(self, input: Input) -> Self {
        Self { input: input.or(self.input), ..self }
    }

    /// The data's path, and that of its labels if they lie apart.
    pub fn paths(&self) -> Vec<&Path> {
        [&self.path].into_iter().chain(&self.input.labels).map(PathBuf::as_path).collect()
    }

    /// These files, with the config's `[input]` for the settings that they lack.
    pub fn under(self, config: &Config) -> Self {
        // The config's labels belong to the config's data.
        let is_own = Self::of(config)
            .is_ok_and(|own| same_file::is_same_file(own.path, &self.path).unwrap_or(false));
        let labels = config.input.labels.as_ref().filter(|_| is_own);
        let labels = labels.map(|file| config.folder.join(file));
        Self { input: self.input.or(Input { labels, ..config.input.clone() }), ..self }
    }

    /// Opens training data, which must have labels. To open data for a config or for a model, see
    /// [`Fit::open`](crate::Fit::open) and [`Model::open`](crate::Model::open).
    pub fn open(&self, progress: &mut dyn Progress) -> Result<Dataset> {
        self.samples(Part::Train, LabelUse::Required, Self::unsettled(), progress)
    }

    /// How training data is read, before anything is known about it.
    pub(crate) fn unsettled() -> Recipe {
        Recipe { resize: true, ..Recipe::default() }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn label_file(&self) -> Option<&Path> {
        self.input.labels.as_deref()
    }

    pub(crate) fn memory_limit(&self) -> usize {
        self.memory
    }

    /// Opens a model's samples, by `recipe` with these files' settings over it.
    pub(crate) fn samples(
        &self,
        part: Part,
        labels: LabelUse,
        recipe: Recipe,
        progress: &mut dyn Progress,
    ) -> Result<Dataset> {
        let path = self.locate(progress)?;
        Ok(self.reader(part, labels, recipe).stream(path, self.memory, progress)?)
    }

    /// Like [`Self::samples`], for signals whose values stay as they are written.
    pub(crate) fn rows(
        &self,
        part: Part,
        labels: LabelUse,
        recipe: Recipe,
        missing: bool,
        progress: &mut dyn Progress,
    ) -> Result<Rows> {
        let (path, reader) = (self.locate(progress)?, self.reader(part, labels, recipe));
        Ok(match reader.rows(&path, missing, progress) {
            // With only one part there is nothing to choose between.
            Err(deepdict_data::Error::NoPart { part: Part::Test, .. }) if self.part.is_none() => {
                Reader { part: Part::Train, ..reader }.rows(path, missing, progress)?
            }
            rows => rows?,
        })
    }

    fn reader(&self, part: Part, labels: LabelUse, mut recipe: Recipe) -> Reader {
        let input = self.input.clone();
        recipe.shape = recipe.shape.or(input.sample_shape());
        recipe.label_column = input.label_column.or(recipe.label_column);
        for (names, more) in [
            (&mut recipe.ignore_columns, input.ignore_columns),
            (&mut recipe.keep_columns, input.keep_columns),
        ] {
            for name in more {
                if !names.contains(&name) {
                    names.push(name);
                }
            }
        }
        let part = self.part.unwrap_or(part);
        Reader { part, limit: self.limit, labels, label_file: input.labels, recipe }
    }

    /// The path if it exists, or else the folder of the known data set with that name.
    fn locate(&self, progress: &mut dyn Progress) -> Result<PathBuf> {
        if self.path.try_exists().map_err(Error::io(&self.path))? {
            return Ok(self.path.clone());
        }
        let Some(known) = self.name.to_str().and_then(Known::named) else {
            let names = Known::all().map(|known| known.name).collect::<Vec<_>>().join(", ");
            let path = self.path.display();
            let problem = "no such file or folder, and not a known data set";
            return Err(Error::Refused(format!("{path}: {problem} ({names})")));
        };
        Ok(Store::from_environment().fetch(&known, progress)?)
    }
}
