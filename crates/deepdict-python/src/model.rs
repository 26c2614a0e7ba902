//! Hierarchies and the other models that the command trains.

use crate::arrays::{array_of, values};
use crate::error::raise;
use crate::job::Job;
use deepdict::data::{Numbers, Reader, Recipe};
use deepdict::{Config, Dataset, Fit, Labels, Progress, Shape};
use numpy::prelude::*;
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArrayDyn};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use std::path::PathBuf;

/// Samples along the first dimension.
#[derive(FromPyObject)]
enum Samples<'py> {
    Bytes(PyReadonlyArrayDyn<'py, u8>),
    Singles(PyReadonlyArrayDyn<'py, f32>),
    Doubles(PyReadonlyArrayDyn<'py, f64>),
}

impl Samples<'_> {
    fn parts(&self) -> PyResult<(&[usize], Numbers<'_>)> {
        Ok(match self {
            Self::Bytes(array) => (array.shape(), Numbers::Bytes(values(array)?)),
            Self::Singles(array) => (array.shape(), Numbers::Singles(values(array)?)),
            Self::Doubles(array) => (array.shape(), Numbers::Doubles(values(array)?)),
        })
    }
}

/// What a model is trained on, besides the samples.
#[derive(FromPyObject)]
struct Training<'py> {
    labels: Option<PyReadonlyArray1<'py, u32>>,
    classes: Vec<String>,
    columns: Option<Vec<String>>,
    series: bool,
    base: Base,
    /// JSON of the keys that differ from the base.
    changes: String,
    seed: u64,
}

/// Where a config's keys come from.
#[derive(FromPyObject)]
enum Base {
    /// The greedy paper's hierarchy, with these atoms in its layers; with none, its own.
    Greedy(Vec<usize>),
    /// Whether to begin with what `init` would write, or with the bare defaults.
    Suggested(bool),
    File(PathBuf),
}

impl Base {
    fn config(&self, data: &Dataset) -> deepdict::Result<Config> {
        match self {
            Self::Greedy(atoms) => {
                deepdict::suggest_greedy(data, (!atoms.is_empty()).then_some(atoms))
            }
            Self::Suggested(true) => deepdict::suggest(data),
            Self::Suggested(false) => Ok(Config::default()),
            Self::File(path) => Ok(Config::load(path)?),
        }
    }
}

/// A trained model, as a model file holds it.
#[pyclass(frozen, module = "deepdict._native")]
pub struct Model(deepdict::Model);

#[pymethods]
impl Model {
    #[new]
    fn new(py: Python, bytes: &[u8]) -> PyResult<Self> {
        Job::BRIEF.run(py, |_| deepdict::Model::from_bytes(bytes)).map(Self)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyBytes>,)> {
        Ok((PyBytes::new(py, &Job::BRIEF.run(py, |_| self.0.to_bytes())?),))
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        Job::BRIEF.run(py, |_| deepdict::Model::load(path)).map(Self)
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        Job::BRIEF.run(py, |_| self.0.save(path))
    }

    /// The model, its accuracy on any samples that were held out, and its epochs (or 1).
    #[staticmethod]
    fn fit(
        py: Python,
        samples: Samples,
        training: Training,
        job: Job,
    ) -> PyResult<(Self, Option<f64>, usize)> {
        let Training { labels, classes, columns, series, base, changes, seed } = training;
        let labels =
            labels.map(|labels| Labels::new(values(&labels)?.to_vec(), classes).map_err(raise));
        let (labels, (sides, numbers)) = (labels.transpose()?, samples.parts()?);
        let changes = serde_json::from_str(&changes)
            .map_err(|cause| PyValueError::new_err(format!("the config: {cause}")))?;
        let shape = match *sides {
            _ if !series => None,
            [_, length] => Some(Shape::series(length, 1)),
            [_, length, channels] => Some(Shape::series(length, channels)),
            _ => return Err(PyValueError::new_err("series must be samples × length (× channels)")),
        };
        let reader = Reader { recipe: Recipe { shape, ..Recipe::default() }, ..Reader::default() };
        let (fitted, epochs) = job.run(py, |progress| {
            let mut data = reader.array(sides, numbers, labels, progress)?;
            if let Some(names) = columns {
                data = data.with_columns(names)?;
            }
            let config = deepdict::amend(&base.config(&data)?, &changes)?;
            Ok((Fit::new(&config).seed(seed).run(&data, progress)?, config.training.epochs))
        })?;
        let epochs = fitted.steps.map_or(1, |_| epochs);
        Ok((Self(fitted.model), fitted.held_out.map(|found| found.accuracy()), epochs))
    }

    /// The number of each sample's class.
    fn predict<'py>(
        &self,
        py: Python<'py>,
        samples: Samples,
        job: Job,
    ) -> PyResult<Bound<'py, PyArray1<u32>>> {
        let found = self.run(py, samples, job, |data, progress| self.0.predict(data, progress))?;
        Ok(PyArray1::from_iter(py, found.iter().map(|best| best.index)))
    }

    fn probabilities<'py>(
        &self,
        py: Python<'py>,
        samples: Samples,
        job: Job,
    ) -> PyResult<Bound<'py, PyAny>> {
        array_of(
            py,
            self.run(py, samples, job, |data, progress| self.0.probabilities(data, progress))?,
        )
    }

    fn transform<'py>(
        &self,
        py: Python<'py>,
        samples: Samples,
        layer: Option<usize>,
        job: Job,
    ) -> PyResult<Bound<'py, PyAny>> {
        array_of(
            py,
            self.run(py, samples, job, |data, progress| self.0.transform(data, layer, progress))?,
        )
    }

    /// Each layer's atoms × features dictionary.
    fn atoms<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let layers = self.0.hierarchy();
        let atoms = |layer| array_of::<f32>(py, layers.atoms(layer).map_err(raise)?.cast());
        (0..layers.depth()).map(atoms).collect()
    }

    /// The columns that `transform` gives when it is asked for no layer.
    fn outputs(&self, py: Python) -> PyResult<usize> {
        let shape = self.0.input();
        Job::BRIEF.run(py, |progress| {
            let blank = Dataset::new(shape, vec![0.0; shape.size()], None)?;
            Ok(self.0.hierarchy().transform(&blank, None, progress)?.columns())
        })
    }

    #[getter]
    fn classes(&self) -> Vec<String> {
        self.0.classes().to_vec()
    }

    #[getter]
    fn columns(&self) -> Option<Vec<String>> {
        self.0.recipe().columns.clone()
    }

    #[getter]
    fn shape(&self) -> (usize, usize, usize) {
        let Shape { height, width, channels } = self.0.input();
        (height, width, channels)
    }
}

impl Model {
    /// Does `work` on the samples, read as the training data was.
    fn run<R: Send>(
        &self,
        py: Python,
        samples: Samples,
        job: Job,
        work: impl FnOnce(&Dataset, &mut dyn Progress) -> deepdict::Result<R> + Send,
    ) -> PyResult<R> {
        let reader = Reader { recipe: self.0.recipe().clone(), ..Reader::default() };
        let (sides, numbers) = samples.parts()?;
        job.run(py, |progress| work(&reader.array(sides, numbers, None, progress)?, progress))
    }
}
