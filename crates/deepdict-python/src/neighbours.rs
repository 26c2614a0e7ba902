//! Exact nearest neighbours.

use crate::arguments::Arguments;
use crate::arrays::{Float, array_of, values, view};
use crate::error::raise;
use crate::job::Job;
use deepdict::classifiers::{NeighbourSearch, Neighbours};
use deepdict::{Metric, scikit};
use numpy::{PyArray1, PyArrayDyn, PyReadonlyArray1};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

type Object<'py> = Bound<'py, PyAny>;

enum Rows {
    Single(NeighbourSearch<'static, f32>),
    Double(NeighbourSearch<'static, f64>),
}

/// A copy of the training rows, and the index that the first large search builds of them.
#[pyclass(frozen, module = "deepdict._native")]
pub struct Search {
    rows: Rows,
    metric: Metric,
}

#[pymethods]
impl Search {
    #[new]
    fn new(train: &Object, metric: &str) -> PyResult<Self> {
        fn copy<T: Float>(train: &Object, metric: Metric) -> PyResult<NeighbourSearch<'static, T>> {
            let (py, train) = (train.py(), train.extract()?);
            let train = view::<T>(&train)?;
            Job::BRIEF.run(py, |_| Ok(NeighbourSearch::owning(train.cast(), metric)?))
        }
        let metric = metric.parse().map_err(raise)?;
        let rows = match train.is_instance_of::<PyArrayDyn<f32>>() {
            true => Rows::Single(copy(train, metric)?),
            false => Rows::Double(copy(train, metric)?),
        };
        Ok(Self { rows, metric })
    }

    /// The distances and rows of each query's `k` nearest, flat.
    fn nearest<'py>(&self, queries: &Object<'py>, k: usize, job: Job) -> PyResult<Object<'py>> {
        let (py, found) = (queries.py(), self.search(queries, k, &job)?);
        let all = || 0..found.queries();
        let distances = PyArray1::from_iter(py, all().flat_map(|at| found.distances(at)).copied());
        let rows = all().flat_map(|at| found.rows(at)).map(|&row| row as isize);
        (distances, PyArray1::from_iter(py, rows)).into_bound_py_any(py)
    }

    /// Queries × classes shares of the votes.
    fn shares<'py>(
        &self,
        queries: &Object<'py>,
        k: usize,
        labels: PyReadonlyArray1<u32>,
        arguments: Arguments,
        job: Job,
    ) -> PyResult<Object<'py>> {
        let (py, weights, labels) = (queries.py(), arguments.choice("weights")?, values(&labels)?);
        let found = self.search(queries, k, &job)?;
        array_of(py, py.detach(|| scikit::shares(&found, labels, weights)).map_err(raise)?)
    }

    /// A copy of the training rows.
    fn train<'py>(&self, py: Python<'py>) -> PyResult<Object<'py>> {
        match &self.rows {
            Rows::Single(rows) => array_of::<f32>(py, rows.train().cast()),
            Rows::Double(rows) => array_of::<f64>(py, rows.train().cast()),
        }
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Object<'py>, &'static str)> {
        Ok((self.train(py)?, self.metric.name()))
    }
}

impl Search {
    fn search(&self, queries: &Object, k: usize, job: &Job) -> PyResult<Neighbours> {
        fn among<T: Float>(
            rows: &NeighbourSearch<T>,
            queries: &Object,
            k: usize,
            job: &Job,
        ) -> PyResult<Neighbours> {
            let (py, queries) = (queries.py(), queries.extract()?);
            let queries = view(&queries)?;
            job.run(py, |progress| Ok(rows.search_with(queries, k, progress)?))
        }
        match &self.rows {
            Rows::Single(rows) => among(rows, queries, k, job),
            Rows::Double(rows) => among(rows, queries, k, job),
        }
    }
}
