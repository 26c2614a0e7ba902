//! Samples with their labels and names.

use crate::account::Account;
use crate::error::{Result, invalid};
use crate::found::About;
use crate::images::Page;
use crate::labels::Labels;
use crate::limits;
use crate::part::Part;
use crate::recipe::{Recipe, Scale};
use crate::stored::Stored;
use crate::values::Values;
use deepdict_core::{Matrix, Real, Shape, Source, Subset, check};
use rayon::prelude::*;
use std::collections::HashSet;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// Samples of one shape. 8-bit pixels are kept as bytes, and read out from 0 to 1.
///
/// They are held in memory, unless [`Reader::stream`](crate::Reader::stream) left them on disk.
#[derive(Clone, Debug)]
pub struct Dataset {
    pub(crate) shape: Shape,
    pub(crate) count: usize,
    pub(crate) stored: Stored,
    /// Each sample's row in the input, or its place in `pages`, if only some were chosen.
    pub(crate) rows: Option<Vec<usize>>,
    pub(crate) pages: Arc<[Page]>,
    /// Whether the values differ from those in the files.
    pub(crate) is_altered: bool,
    pub(crate) about: About,
}

/// Where a sample came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Name<'a> {
    /// A row of an array, or of a table's data, counting from 0.
    Row(usize),
    /// An image file. The pages of a stack are `stack.tif[0]`, `stack.tif[1]` and so on.
    File(&'a Path),
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Row(row) => row.fmt(f),
            Self::File(path) => path.display().fmt(f),
        }
    }
}

impl Dataset {
    /// Takes samples of `shape`, one after another.
    pub fn new(shape: Shape, values: Vec<f32>, labels: Option<Labels>) -> Result<Self> {
        Self::of(shape, Values::Floats(values), About { labels, ..About::default() })
    }

    /// Takes 8-bit images of `shape`, one after another.
    pub fn from_bytes(shape: Shape, pixels: Vec<u8>, labels: Option<Labels>) -> Result<Self> {
        Self::of(shape, Values::Bytes(pixels), About { labels, ..About::default() })
    }

    /// Names the features, as a table's header does.
    pub fn with_columns(mut self, names: Vec<String>) -> Result<Self> {
        check::size("names of the features", self.shape.size(), names.len())?;
        let mut seen = HashSet::new();
        if let Some(name) = names.iter().find(|&name| !seen.insert(name)) {
            return Err(invalid(&self.about.path, format!("two columns are called {name:?}")));
        }
        self.about.recipe.columns = Some(names);
        Ok(self)
    }

    pub(crate) fn of(shape: Shape, values: Values, mut about: About) -> Result<Self> {
        check::that(shape.size() > 0, "the shape of a sample", shape, "at least 1×1×1")?;
        let count = values.len() / shape.size();
        check::size("values in the samples", count * shape.size(), values.len())?;
        if matches!(values, Values::Bytes(_)) {
            about.recipe.scale = Some(Scale::Pixels);
        }
        Self::holding(shape, count, Stored::Memory(values), about)
    }

    pub(crate) fn holding(
        shape: Shape,
        count: usize,
        stored: Stored,
        mut about: About,
    ) -> Result<Self> {
        about.check_labels(count)?;
        about.recipe.shape = Some(shape);
        let (rows, pages, is_altered) = Default::default();
        Ok(Self { shape, count, stored, rows, pages, is_altered, about })
    }

    /// The listed samples, which keep their names and the list of classes.
    pub fn select(&self, samples: &[usize]) -> Result<Self> {
        Subset::new(self, samples)?;
        let mut chosen = self.with(match &self.stored {
            Stored::Memory(values) => {
                Stored::Memory(values.select(self.shape.size(), samples, &self.about.path)?)
            }
            in_files => in_files.clone(),
        });
        chosen.count = samples.len();
        chosen.rows = Some(samples.iter().map(|&sample| self.row(sample)).collect());
        chosen.about.keep(samples);
        Ok(chosen)
    }

    /// Copies the samples into the rows of a matrix.
    pub fn matrix<T: Real>(&self) -> Result<Matrix<T>> {
        let size = self.shape.size();
        let mut values = limits::zeros(self.count.saturating_mul(size), &self.about.path)?;
        self.read_rows(0, &mut values)?;
        Ok(Matrix::new(self.count, size, values)?)
    }

    /// Whether every sample is held, so that reading one touches no file.
    pub fn is_in_memory(&self) -> bool {
        matches!(self.stored, Stored::Memory(_))
    }

    /// Reads every sample into memory.
    pub fn load(self) -> Result<Self> {
        if self.is_in_memory() {
            return Ok(self);
        }
        Ok(Self { stored: Stored::Memory(Values::Floats(self.matrix()?.into_values())), ..self })
    }

    /// The labels, if the data has them.
    pub fn labels(&self) -> Option<&Labels> {
        self.about.labels.as_ref()
    }

    /// Where a sample came from. Panics when out of range, as indexing does.
    pub fn name(&self, sample: usize) -> Name<'_> {
        let row = self.row(sample);
        self.pages.get(row).map_or(Name::Row(row), |page| Name::File(page.name()))
    }

    /// Which part this is; none if the data does not come in a training and a test part.
    pub fn part(&self) -> Option<Part> {
        self.about.part
    }

    /// How to read more data in the way that this was read.
    pub fn recipe(&self) -> &Recipe {
        &self.about.recipe
    }

    /// What was read, and what was passed over.
    pub fn account(&self) -> Account {
        self.about.account(self.count, self.shape)
    }

    pub(crate) fn row(&self, sample: usize) -> usize {
        assert!(sample < self.count, "sample {sample} of {}", self.count);
        self.rows.as_ref().map_or(sample, |rows| rows[sample])
    }

    /// The same samples with other values.
    pub(crate) fn with(&self, stored: Stored) -> Self {
        let (rows, pages, about) = (self.rows.clone(), self.pages.clone(), self.about.clone());
        Self { stored, rows, pages, about, ..*self }
    }

    /// Fills `out` with the samples from `first` on, on all threads.
    pub(crate) fn read_rows<T: Real>(
        &self,
        first: usize,
        out: &mut [T],
    ) -> deepdict_core::Result<()> {
        let read = |sample: &mut Vec<f32>, (at, row): (usize, &mut [T])| {
            sample.resize(row.len(), 0.0);
            self.read(first + at, sample)?;
            row.iter_mut().zip(sample).for_each(|(to, value)| *to = T::of((*value).into()));
            Ok(())
        };
        let results = out.par_chunks_mut(self.shape.size()).enumerate().map_init(Vec::new, read);
        results.find_first(Result::is_err).unwrap_or(Ok(()))
    }
}

impl Source for Dataset {
    fn count(&self) -> usize {
        self.count
    }

    fn shape(&self) -> Shape {
        self.shape
    }

    fn read(&self, index: usize, out: &mut [f32]) -> deepdict_core::Result<()> {
        let count = self.count;
        check::that(index < count, "a sample's index", index, format_args!("below {count}"))?;
        check::size("values in a sample", self.shape.size(), out.len())?;
        let row = self.row(index);
        match &self.stored {
            Stored::Memory(values) => values.copy_from(index * out.len(), out),
            Stored::Images(images) => images.read(row, &self.pages[row], out)?,
            Stored::Array(array) => array.read(row, out)?,
        }
        Ok(())
    }

    fn offsets(&self) -> &[f64] {
        &self.recipe().offsets
    }

    fn column_names(&self) -> Option<&[String]> {
        self.recipe().columns.as_deref()
    }

    fn named_labels(&self) -> Option<(&[u32], &[String])> {
        self.labels().map(|labels| (labels.indices(), labels.classes()))
    }
}
