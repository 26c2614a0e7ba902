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

#[derive(Clone, Copy, Debug)]
enum Method {
    Src(Src),
    Llc(Llc),
}

/// A fitted [`Src`] or [`Llc`].
#[derive(Clone, Debug)]
pub struct RepresentationModel<T = f32> {
    method: Method,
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
        self.coder.validate()?;
        RepresentationModel::new(Method::Src(self), train.into(), labels)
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
        check::positive("ridge", self.ridge)?;
        let model = RepresentationModel::new(Method::Llc(self), train.into(), labels)?;
        check::count("k", self.k, labels.len()).map(|()| model)
    }

    /// The codes of a query on its neighbours, up to a positive factor.
    fn codes<T: Real>(self, query: &[T], neighbours: View<T>) -> Result<Vec<f64>> {
        let gap = |row, at: usize| neighbours.row(row)[at].wide() - query[at].wide();
        let gaps = Matrix::from_fn(self.k, query.len(), gap);
        let mut covariance = linalg::product(&gaps, gaps.view().t());
        let ridge = self.ridge * linalg::norm(gaps.values()).powi(2).max(f64::EPSILON);
        (0..self.k).for_each(|row| covariance.row_mut(row)[row] += ridge);
        let ones = Matrix::from_fn(self.k, 1, |_, _| 1.0);
        Ok(linalg::solve_positive_definite(covariance.view(), ones.view())?.into_values())
    }
}

impl<T: Real> RepresentationModel<T> {
    fn new(method: Method, train: View<T>, labels: &[u32]) -> Result<Self> {
        let rows = Dictionary::new(train.unit_rows("training data")?)?;
        check::labels(labels, train.rows())?;
        Ok(Self { method, rows, labels: labels.to_vec() })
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
        let (queries, rows) = (queries.into().unit_rows("query data")?, self.rows.atoms());
        match self.method {
            Method::Src(Src { coder }) => {
                let encoder = coder.prepare(&self.rows)?;
                in_blocks(queries.view(), progress, |block| {
                    let codes = encoder.encode(block)?;
                    let class = |query| self.least_residual(block.row(query), codes.row(query));
                    Ok((0..block.rows()).into_par_iter().map(class).collect())
                })
            }
            Method::Llc(llc) => {
                let search = NeighbourSearch::new(rows, Metric::Euclidean)?;
                in_blocks(queries.view(), progress, |block| {
                    let found = search.search(block, llc.k)?;
                    let class = |query| {
                        let near = found.rows(query);
                        let codes = llc.codes(block.row(query), rows.select(near).view())?;
                        let sum = |class: &[(usize, f64)]| class.iter().map(|entry| entry.1).sum();
                        Ok(self.best_class(near.iter().copied().zip(codes), sum))
                    };
                    (0..block.rows()).into_par_iter().map(class).collect()
                })
            }
        }
    }

    fn least_residual(&self, query: &[T], (used, values): (&[u32], &[T])) -> u32 {
        let codes = used.iter().zip(values).map(|(&row, code)| (row as usize, code.wide()));
        self.best_class(codes, |class| {
            let mut residual = query.to_vec();
            for &(row, code) in class {
                linalg::add_scaled(&mut residual, T::of(-code), self.rows.atoms().row(row));
            }
            -linalg::norm(&residual)
        })
    }

    /// The class whose (row, code) pairs score highest; that of the first row if there are none.
    fn best_class(
        &self,
        codes: impl Iterator<Item = (usize, f64)>,
        score: impl Fn(&[(usize, f64)]) -> f64,
    ) -> u32 {
        let mut codes: Vec<_> = codes.collect();
        codes.sort_by_key(|&(row, _)| self.labels[row]);
        let classes = codes.chunk_by(|a, b| self.labels[a.0] == self.labels[b.0]);
        let best =
            classes.map(|class| (-score(class), class[0].0)).min_by(|a, b| a.0.total_cmp(&b.0));
        self.labels[best.map_or(0, |(_, row)| row)]
    }
}

fn in_blocks<T: Real>(
    queries: View<T>,
    progress: &mut dyn Progress,
    classify: impl Fn(View<T>) -> Result<Vec<u32>>,
) -> Result<Vec<u32>> {
    let mut classes = Vec::with_capacity(queries.rows());
    for first in (0..queries.rows()).step_by(BLOCK_ROWS) {
        classes.extend(classify(queries.slice(first..first + BLOCK_ROWS))?);
        progress.report("classifying", classes.len(), queries.rows(), None)?;
    }
    Ok(classes)
}
