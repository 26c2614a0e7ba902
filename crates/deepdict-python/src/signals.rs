//! Coding and learning.

use crate::arguments::{Arguments, needed};
use crate::arrays::{Float, array_of, in_precision_of, view};
use crate::job::Job;
use deepdict::learners::Method;
use deepdict::scikit::{Algorithm, Coding, Learning, MiniBatch, Streamed};
use numpy::prelude::*;
use numpy::{PyReadonlyArray2, PyReadwriteArray2};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

type Object<'py> = Bound<'py, PyAny>;

const FIT_ALGORITHMS: [(&str, Algorithm); 5] = [
    ("lars", Algorithm::LassoLars),
    ("cd", Algorithm::LassoCd),
    ("fista", Algorithm::Fista),
    ("omp", Algorithm::Omp),
    ("ormp", Algorithm::Ormp),
];

impl Arguments<'_> {
    fn coding(&self, algorithm: Algorithm, prefix: &str, positive: &str) -> PyResult<Coding> {
        let name = |name: &str| [prefix, name].concat();
        Ok(Coding {
            algorithm,
            nonzeros: self.count(&name("n_nonzero_coefs"), 1)?,
            alpha: self.number(&name("alpha"))?,
            l2: self.number(&name("l2"))?,
            max_residual: self.number(&name("max_residual"))?,
            shortlist: self.flag(&name("shortlist"))?,
            positive: self.flag(positive)?.unwrap_or(false),
            missing: self.flag("missing")?.unwrap_or(false),
        })
    }

    fn fit_coding(&self) -> PyResult<Coding> {
        let algorithm = needed("fit_algorithm", self.word("fit_algorithm", &FIT_ALGORITHMS))?;
        self.coding(algorithm, "", "positive_code")
    }

    /// The coding of `sparse_encode`, or of an estimator's `fit` or `transform`.
    fn coding_of(&self, stage: &str) -> PyResult<Coding> {
        match stage {
            "sparse_encode" => self.coding(self.choice("algorithm")?, "", "positive"),
            "fit" => self.fit_coding(),
            _ => {
                let algorithm = self.choice("transform_algorithm")?;
                let learning = self.coding(algorithm, "", "positive_code")?;
                Ok(self.coding(algorithm, "transform_", "positive_code")?.or(learning))
            }
        }
    }

    fn learning(&self, start: Option<PyReadonlyArray2<f64>>, seed: u64) -> PyResult<Learning> {
        // A mistake there should not wait until the learning is done.
        self.coding_of("transform")?;
        Ok(Learning {
            atoms: self.count("n_components", 1)?,
            coding: self.fit_coding()?,
            start: start.map(|start| view(&start).map(|start| start.cast())).transpose()?,
            positive_atoms: self.flag("positive_dict")?.unwrap_or(false),
            seed,
        })
    }

    /// `max_iter` and `tol`.
    fn limits(&self) -> PyResult<(usize, f64)> {
        Ok((needed("max_iter", self.count("max_iter", 0))?, needed("tol", self.number("tol"))?))
    }
}

/// Writes the codes over `zeros`, and counts the signals that missed the coder's goal.
#[pyfunction]
pub fn encode_dense(
    signals: &Object,
    atoms: &Object,
    zeros: &Object,
    arguments: Arguments,
    stage: &str,
    job: Job,
) -> PyResult<usize> {
    fn run<T: Float>(
        [signals, atoms, zeros]: [&Object; 3],
        coding: Coding,
        job: Job,
    ) -> PyResult<usize> {
        let (py, signals, atoms) = (signals.py(), signals.extract()?, atoms.extract()?);
        let mut zeros: PyReadwriteArray2<T> = zeros.extract()?;
        let (signals, atoms, zeros) = (view(&signals)?, view(&atoms)?, zeros.as_slice_mut()?);
        Ok(job.run(py, |progress| coding.dense(signals, atoms, zeros, progress))?.len())
    }
    in_precision_of!(signals, run([signals, atoms, zeros], arguments.coding_of(stage)?, job))
}

/// The codes' values, atoms and row offsets, and the count of signals that missed the coder's goal.
#[pyfunction]
pub fn encode_sparse<'py>(
    signals: &Object<'py>,
    atoms: &Object<'py>,
    arguments: Arguments,
    stage: &str,
    job: Job,
) -> PyResult<Object<'py>> {
    fn run<'py, T: Float>(
        [signals, atoms]: [&Object<'py>; 2],
        coding: Coding,
        job: Job,
    ) -> PyResult<Object<'py>> {
        let (py, signals, atoms) = (signals.py(), signals.extract()?, atoms.extract()?);
        let (signals, atoms) = (view::<T>(&signals)?, view(&atoms)?);
        let found = job.run(py, |progress| coding.sparse(signals, atoms, progress))?;
        let (offsets, indices, values) = found.codes.into_parts();
        let (values, indices) = (values.into_pyarray(py), indices.into_pyarray(py));
        (values, indices, offsets.into_pyarray(py), found.unconverged.len()).into_bound_py_any(py)
    }
    in_precision_of!(signals, run([signals, atoms], arguments.coding_of(stage)?, job))
}

/// The atoms, the objective after each iteration, and whether every code is zero.
#[pyfunction]
pub fn learn<'py>(
    signals: &Object<'py>,
    start: Option<PyReadonlyArray2<f64>>,
    arguments: Arguments,
    seed: u64,
    job: Job,
) -> PyResult<Object<'py>> {
    fn run<'py, T: Float>(
        signals: &Object<'py>,
        learning: Learning,
        arguments: Arguments,
        job: Job,
    ) -> PyResult<Object<'py>> {
        let (method, limits): (Method, _) = (arguments.choice("method")?, arguments.limits()?);
        let (py, signals) = (signals.py(), signals.extract()?);
        let signals = view::<T>(&signals)?;
        let found = job.run(py, |progress| learning.fit(signals, method, limits, progress))?;
        (array_of(py, found.atoms)?, found.errors, found.is_idle).into_bound_py_any(py)
    }
    let learning = arguments.learning(start, seed)?;
    in_precision_of!(signals, run(signals, learning, arguments, job))
}

/// Learns from mini-batches. Gives the atoms, the steps, whether every code was zero, and the state.
#[pyfunction]
pub fn learn_batches<'py>(
    signals: &Object<'py>,
    start: Option<PyReadonlyArray2<f64>>,
    arguments: Arguments,
    seed: u64,
    job: Job,
) -> PyResult<Object<'py>> {
    fn run<'py, T: Float>(
        signals: &Object<'py>,
        learning: Learning,
        batches: MiniBatch,
        job: Job,
    ) -> PyResult<Object<'py>> {
        let (py, signals) = (signals.py(), signals.extract()?);
        let signals = view::<T>(&signals)?;
        tuple_of(py, job.run(py, |progress| learning.fit_batches(signals, batches, progress))?)
    }
    let (passes, tolerance) = arguments.limits()?;
    let batches = MiniBatch {
        passes,
        size: needed("batch_size", arguments.count("batch_size", 1))?,
        shuffle: needed("shuffle", arguments.flag("shuffle"))?,
        tolerance,
        patience: arguments.count("max_no_improvement", 0)?,
    };
    in_precision_of!(signals, run(signals, arguments.learning(start, seed)?, batches, job))
}

/// Like [`learn_batches`], for one more batch.
#[pyfunction]
pub fn learn_step<'py>(
    batch: &Object<'py>,
    start: Option<PyReadonlyArray2<f64>>,
    arguments: Arguments,
    seed: u64,
    state: &[u8],
    job: Job,
) -> PyResult<Object<'py>> {
    fn run<'py, T: Float>(
        batch: &Object<'py>,
        learning: Learning,
        state: &[u8],
        job: Job,
    ) -> PyResult<Object<'py>> {
        let (py, batch) = (batch.py(), batch.extract()?);
        let batch = view::<T>(&batch)?;
        tuple_of(py, job.run(py, |_| learning.step(state, batch))?)
    }
    in_precision_of!(batch, run(batch, arguments.learning(start, seed)?, state, job))
}

fn tuple_of<T: Float>(py: Python<'_>, streamed: Streamed<T>) -> PyResult<Object<'_>> {
    let Streamed { atoms, steps, is_idle, state } = streamed;
    (array_of(py, atoms)?, steps, is_idle, PyBytes::new(py, &state)).into_bound_py_any(py)
}
