//! Classifiers that write each query as a combination of the training rows.

use crate::{Metric, NeighbourSearch};
use deepdict_coders::{AnyCoder, Coder};
use deepdict_core::{Dictionary, Matrix, Progress, Real, Result, Silent, View, check, linalg};
use rayon::prelude::*;

/// Queries between reports of progress.
const BLOCK_ROWS: usize = 2048;

/// Sparse-representation classification (Wright, Yang, Ganesh, Sastry and Ma, 2009).
///
/// A query is coded on all the training rows, and goes to the class whose rows' part of the
/// reconstruction is nearest to it. Rows and queries are first scaled to unit length.
///
/// ```
/// use deepdict_classifiers::Src;
/// use deepdict_coders::ElasticNet;
/// use deepdict_core::Matrix;
///
/// let train = Matrix::from_rows(&[[1.0f32, 0.0, 0.0], [0.0, 1.0, 0.0], [1.0, 1.0, 0.5]])?;
/// let model = Src::new(ElasticNet::new(0.001)).fit(&train, &[0, 0, 1])?;
/// // Nearest to the last row, but in the plane of the first two.
/// assert_eq!(model.predict(&Matrix::from_rows(&[[1.0, 1.0, 0.0]])?)?, [0]);
/// # Ok::<(), deepdict_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Src {
    coder: AnyCoder,
}

/// Classification by locality-constrained linear coding (Wang et al., 2010), in its fast form.
///
/// A query `x` is coded on its `k` nearest training rows `B`, by `min ‖x − aB‖² + r‖a‖²` with
/// `Σa = 1`, and goes to the class with the largest sum of codes. Rows and queries are first
/// scaled to unit length.
///
/// ```
/// use deepdict_classifiers::Llc;
/// use deepdict_core::Matrix;
///
/// let train = Matrix::from_rows(&[[1.0f32, 0.1], [1.0, -0.1], [0.0, 1.0]])?;
/// let model = Llc::new(3).fit(&train, &[0, 0, 1])?;
/// assert_eq!(model.predict(&Matrix::from_rows(&[[5.0, 0.0], [0.0, 2.0]])?)?, [0, 1]);
/// # Ok::<(), deepdict_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Llc {
    k: usize,
    ridge: f64,
}

/// Either classifier.
#[derive(Clone, Copy, Debug)]
pub enum Representation {
    /// By the residual of each class.
    Src(Src),
    /// By the share of each class in an affine code.
    Llc(Llc),
}

/// The classes that take part in one query's code, each with its score. The winner is first.
pub type Scores = Vec<(u32, f64)>;

/// A fitted [`Src`] or [`Llc`].
#[derive(Clone, Debug)]
pub struct RepresentationModel<T = f32> {
    method: Representation,
    rows: Dictionary<T>,
    labels: Vec<u32>,
}

impl Src {
    /// Codes queries with `coder`; the paper's is the lasso.
    pub fn new(coder: impl Coder) -> Self {
        Self { coder: coder.into() }
    }

    /// Copies samples × features training rows, with one label from 0 for each.
    pub fn fit<'a, T: Real>(
        self,
        train: impl Into<View<'a, T>>,
        labels: &[u32],
    ) -> Result<RepresentationModel<T>> {
        Representation::Src(self).fit(train, labels)
    }
}

impl Llc {
    /// Codes queries on `k` neighbours.
    pub fn new(k: usize) -> Self {
        Self { k, ridge: 1e-4 }
    }

    /// Sets `r` as a share of the neighbours' summed squared distance (default 1e-4).
    pub fn ridge(self, ridge: f64) -> Self {
        Self { ridge, ..self }
    }

    /// Copies samples × features training rows, with one label from 0 for each.
    pub fn fit<'a, T: Real>(
        self,
        train: impl Into<View<'a, T>>,
        labels: &[u32],
    ) -> Result<RepresentationModel<T>> {
        Representation::Llc(self).fit(train, labels)
    }

    /// The codes of a query on its neighbours.
    fn codes<T: Real>(self, query: &[T], neighbours: View<T>) -> Result<Vec<f64>> {
        let gap = |row, at: usize| neighbours.row(row)[at].wide() - query[at].wide();
        let gaps = Matrix::from_fn(self.k, query.len(), gap);
        let mut covariance = linalg::product(&gaps, gaps.view().t());
        let ridge = self.ridge * linalg::norm(gaps.values()).powi(2).max(f64::EPSILON);
        (0..self.k).for_each(|row| covariance.row_mut(row)[row] += ridge);
        let ones = Matrix::from_fn(self.k, 1, |_, _| 1.0);
        let codes = linalg::solve_positive_definite(covariance.view(), ones.view())?.into_values();
        let sum: f64 = codes.iter().sum();
        Ok(codes.iter().map(|code| code / sum).collect())
    }
}

impl Representation {
    /// Copies samples × features training rows, with one label from 0 for each.
    pub fn fit<'a, T: Real>(
        self,
        train: impl Into<View<'a, T>>,
        labels: &[u32],
    ) -> Result<RepresentationModel<T>> {
        RepresentationModel::new(self, train.into().unit_rows("training data")?, labels.to_vec())
    }
}

impl<T: Real> RepresentationModel<T> {
    /// Rebuilds a model from its [`Self::rows`], which are taken as they are, and their labels.
    pub fn new(method: Representation, rows: Matrix<T>, labels: Vec<u32>) -> Result<Self> {
        check::labels(&labels, rows.rows())?;
        match method {
            Representation::Src(src) => src.coder.validate()?,
            Representation::Llc(llc) => {
                check::positive("ridge", llc.ridge)?;
                check::count("k", llc.k, labels.len())?;
            }
        }
        Ok(Self { method, rows: Dictionary::new(rows)?, labels })
    }

    /// The training rows, scaled to unit length.
    pub fn rows(&self) -> View<'_, T> {
        self.rows.atoms()
    }

    /// The label of each training row.
    pub fn labels(&self) -> &[u32] {
        &self.labels
    }

    /// The class of each row of queries × features.
    pub fn predict<'a>(&self, queries: impl Into<View<'a, T>>) -> Result<Vec<u32>> {
        self.predict_with(queries, &mut Silent)
    }

    /// Like [`Self::predict`], reporting the queries finished.
    pub fn predict_with<'a>(
        &self,
        queries: impl Into<View<'a, T>>,
        progress: &mut dyn Progress,
    ) -> Result<Vec<u32>> {
        Ok(self.scores(queries, progress)?.iter().map(|scores| scores[0].0).collect())
    }

    /// Each query's classes. SRC's score is 1 less the norm of the class's residual, and LLC's is
    /// the sum of the class's codes. The classes that are left out would score 0.
    pub fn scores<'a>(
        &self,
        queries: impl Into<View<'a, T>>,
        progress: &mut dyn Progress,
    ) -> Result<Vec<Scores>> {
        let (queries, rows) = (queries.into().unit_rows("query data")?, self.rows.atoms());
        match self.method {
            Representation::Src(Src { coder }) => {
                let encoder = coder.prepare(&self.rows)?;
                in_blocks(queries.view(), progress, |block| {
                    let codes = encoder.encode(block)?;
                    let class = |query| self.by_residual(block.row(query), codes.row(query));
                    Ok((0..block.rows()).into_par_iter().map(class).collect())
                })
            }
            Representation::Llc(llc) => {
                let search = NeighbourSearch::new(rows, Metric::Euclidean)?;
                in_blocks(queries.view(), progress, |block| {
                    let found = search.search(block, llc.k)?;
                    let class = |query| {
                        let near = found.rows(query);
                        let codes = llc.codes(block.row(query), rows.select(near).view())?;
                        let sum = |class: &[(usize, f64)]| class.iter().map(|entry| entry.1).sum();
                        Ok(self.ranked(near.iter().copied().zip(codes), sum))
                    };
                    (0..block.rows()).into_par_iter().map(class).collect()
                })
            }
        }
    }

    fn by_residual(&self, query: &[T], (used, values): (&[u32], &[T])) -> Scores {
        let codes = used.iter().zip(values).map(|(&row, code)| (row as usize, code.wide()));
        self.ranked(codes, |class| {
            let mut residual = query.to_vec();
            for &(row, code) in class {
                linalg::add_scaled(&mut residual, T::of(-code), self.rows.atoms().row(row));
            }
            1.0 - linalg::norm(&residual)
        })
    }

    /// Scores each class by its (row, code) pairs. Without any, the first row's class wins.
    fn ranked(
        &self,
        codes: impl Iterator<Item = (usize, f64)>,
        score: impl Fn(&[(usize, f64)]) -> f64,
    ) -> Scores {
        let mut codes: Vec<_> = codes.collect();
        codes.sort_by_key(|&(row, _)| self.labels[row]);
        let classes = codes.chunk_by(|a, b| self.labels[a.0] == self.labels[b.0]);
        let mut scores =
            Vec::from_iter(classes.map(|class| (self.labels[class[0].0], score(class))));
        scores.sort_by(|a, b| b.1.total_cmp(&a.1));
        if scores.is_empty() { vec![(self.labels[0], 0.0)] } else { scores }
    }
}

fn in_blocks<T: Real>(
    queries: View<T>,
    progress: &mut dyn Progress,
    classify: impl Fn(View<T>) -> Result<Vec<Scores>>,
) -> Result<Vec<Scores>> {
    let mut classes = Vec::with_capacity(queries.rows());
    for first in (0..queries.rows()).step_by(BLOCK_ROWS) {
        classes.extend(classify(queries.slice(first..first + BLOCK_ROWS))?);
        progress.report("classifying", classes.len(), queries.rows(), None)?;
    }
    Ok(classes)
}
