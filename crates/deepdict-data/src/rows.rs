//! Signals as they are written, for coders, learners and nearest neighbours.

use crate::account::Account;
use crate::array::{Array, Elements, rows_and_columns};
use crate::dataset::Dataset;
use crate::error::{Result, invalid, printable, require};
use crate::found::{About, Content, Found};
use crate::labels::{Labels, first_samples};
use crate::lazy::Lazy;
use crate::recipe::{Recipe, Scale};
use crate::settings::Reader;
use crate::{limits, samples, units};
use deepdict_core::{Matrix, Progress, Real, Shape, Signals};

/// Opened signals, one in each row, whose precision is yet to be chosen.
///
/// Arrays and tables give their values as written, and image files their pixels from 0 to 1.
///
/// ```no_run
/// use deepdict_data::{LabelUse, Part, Reader, Silent};
///
/// let train = Reader { labels: LabelUse::Required, ..Reader::default() };
/// let train = train.rows("train.csv", false, &mut Silent)?;
/// // The queries' columns are found by the names of the training columns.
/// let recipe = train.recipe().clone();
/// let alike = Reader { part: Part::Test, labels: LabelUse::Ignored, recipe, ..Reader::default() };
/// let queries = alike.rows("queries.csv", false, &mut Silent)?.load::<f64>()?;
/// # Ok::<(), deepdict_data::Error>(())
/// ```
#[derive(Debug)]
pub struct Rows {
    held: Held,
    shape: Vec<usize>,
    missing: bool,
    pub(crate) about: About,
}

#[derive(Debug)]
enum Held {
    Array(Array),
    Lazy(Lazy),
    Pixels(Box<Dataset>),
}

impl Rows {
    pub(crate) fn of(
        found: Found,
        reader: &Reader,
        missing: bool,
        progress: &mut dyn Progress,
    ) -> Result<Self> {
        let as_written = reader.recipe.scale != Some(Scale::Pixels);
        let (shape, held) = match found.content {
            Content::Array(array) if as_written => (array.shape.clone(), Held::Array(array)),
            Content::Lazy(rows) if as_written => (rows.shape().into(), Held::Lazy(rows)),
            content => return Self::of_pixels(Found { content, ..found }, reader, progress),
        };
        let mut rows = Self { held, shape, missing, about: found.about };
        rows.about.check_labels(rows.rows())?;
        (rows.about.recipe.shape, rows.about.recipe.scale) =
            (Some(rows.row_shape()), Some(Scale::Raw));
        rows.check_expected(&reader.recipe)?;
        match reader.limit.filter(|&limit| limit < rows.rows()) {
            Some(limit) => rows.first(limit),
            None => Ok(rows),
        }
    }

    fn of_pixels(found: Found, reader: &Reader, progress: &mut dyn Progress) -> Result<Self> {
        // Flat atoms say how many pixels an image has, but not its sides.
        let shape = reader.recipe.shape.filter(|shape| shape.positions() > 1);
        let own = Reader { recipe: Recipe { shape, ..reader.recipe.clone() }, ..reader.clone() };
        let data = samples::of(found, &own, 0, progress)?;
        let Shape { height, width, channels } = data.shape;
        let (shape, about) = (vec![data.count, height, width, channels], data.about.clone());
        let rows = Self { held: Held::Pixels(data.into()), shape, missing: false, about };
        rows.check_expected(&reader.recipe).map(|()| rows)
    }

    fn row_shape(&self) -> Shape {
        match self.shape[..] {
            [_, height, width] => Shape::new(height, width, 1),
            [_, height, width, channels] => Shape::new(height, width, channels),
            _ => Shape::flat(self.columns()),
        }
    }

    fn check_expected(&self, recipe: &Recipe) -> Result<()> {
        let Some(wanted) = recipe.shape else { return Ok(()) };
        self.check_columns(wanted.size(), None, "the rows that it must match have")?;
        units::check_shape(self.row_shape(), wanted, &self.about.path)
    }

    /// Fails unless the rows of both have the same length.
    pub fn check_width(&self, other: &Self) -> Result<()> {
        let name = printable(other.about.path.display());
        self.check_columns(other.columns(), Some(other.rows()), &format!("{name} has"))
    }

    fn check_columns(&self, wanted: usize, other_rows: Option<usize>, other: &str) -> Result<()> {
        let (rows, columns) = (self.rows(), self.columns());
        let is_turned = rows == wanted || other_rows.is_some_and(|n| n == rows || n == columns);
        let mut advice = String::new();
        if is_turned {
            advice += "; signals and atoms are rows, so one may need transposing";
        }
        self.account().notes().iter().for_each(|note| advice += &format!("; {note}"));
        let path = &self.about.path;
        require!(
            columns == wanted,
            path,
            "it has {columns} features in a row, but {other} {wanted}{advice}"
        );
        Ok(())
    }

    fn first(self, limit: usize) -> Result<Self> {
        let chosen = first_samples(self.rows(), self.labels(), limit);
        let (mut shape, mut about, missing) =
            (self.shape.clone(), self.about.clone(), self.missing);
        let elements = match self.is_double() {
            true => Elements::Doubles(self.copy(&chosen)?),
            false => Elements::Singles(self.copy(&chosen)?),
        };
        shape[0] = chosen.len();
        about.keep(&chosen);
        let held = Held::Array(Array::new(shape.clone(), elements, &about.path));
        Ok(Self { held, shape, missing, about })
    }

    fn copy<T: Real>(self, chosen: &[usize]) -> Result<Vec<T>> {
        let columns = self.columns();
        let mut values = limits::zeros(chosen.len().saturating_mul(columns), &self.about.path)?;
        let signals = self.stream(0)?;
        values
            .chunks_mut(columns)
            .zip(chosen)
            .try_for_each(|(out, &row)| signals.read(row, out))?;
        Ok(values)
    }

    /// The length of each dimension. All but the first are flattened into a row.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of signals. A vector is one.
    pub fn rows(&self) -> usize {
        rows_and_columns(&self.shape).0
    }

    /// The length of a signal.
    pub fn columns(&self) -> usize {
        rows_and_columns(&self.shape).1
    }

    /// Whether the values' type is wider than `f32` can hold.
    pub fn is_double(&self) -> bool {
        match &self.held {
            Held::Array(array) => array.is_double(),
            Held::Lazy(rows) => rows.is_double(),
            Held::Pixels(_) => false,
        }
    }

    /// The labels, if the data has them.
    pub fn labels(&self) -> Option<&Labels> {
        self.about.labels.as_ref()
    }

    /// How to read other signals, so that their columns and unit are those of these.
    pub fn recipe(&self) -> &Recipe {
        &self.about.recipe
    }

    /// What was read, and what was passed over.
    pub fn account(&self) -> Account {
        self.about.account(self.rows(), self.row_shape())
    }

    /// Reads every signal into memory.
    pub fn load<T: Real>(self) -> Result<Matrix<T>> {
        let (rows, columns, path) = (self.rows(), self.columns(), &self.about.path);
        match self.held {
            Held::Lazy(lazy) => Ok(Matrix::new(rows, columns, lazy.load(path)?)?),
            Held::Pixels(data) => data.matrix(),
            Held::Array(array) => {
                let matrix = array.into_matrix()?;
                if !self.missing {
                    matrix.view().validate("values").map_err(|error| invalid(path, error))?;
                }
                Ok(matrix)
            }
        }
    }

    /// The signals, which stay as they are stored if they can and would take over `memory` bytes.
    pub fn stream<T: Real>(self, memory: usize) -> Result<Box<dyn Signals<T>>> {
        let bytes = self.rows().saturating_mul(self.columns()).saturating_mul(size_of::<T>());
        Ok(match self.held {
            Held::Lazy(rows) if bytes > memory => rows.into_signals(),
            Held::Pixels(data) if bytes > memory => Box::new(Flattened(*data)),
            _ => Box::new(self.load()?),
        })
    }
}

struct Flattened(Dataset);

impl<T: Real> Signals<T> for Flattened {
    fn rows(&self) -> usize {
        self.0.count
    }

    fn columns(&self) -> usize {
        self.0.shape.size()
    }

    fn read(&self, first: usize, out: &mut [T]) -> deepdict_core::Result<()> {
        self.0.read_rows(first, out)
    }
}
