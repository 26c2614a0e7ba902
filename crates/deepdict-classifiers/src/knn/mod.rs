//! Exact k-nearest-neighbour search and classification.
//!
//! Fast arithmetic only ever rules rows out, with a margin for its rounding. Every row that
//! remains is measured by differences in `f64`, so the route taken never changes the answer.

mod axes;
mod embedding;
mod index;
mod nearest;
mod points;
mod scan;
mod search;
mod tree;

pub use points::Metric;
pub use search::{NeighbourSearch, Neighbours};

use deepdict_core::{Progress, Real, Result, Silent, View, check};
use rayon::prelude::*;

/// Classifies by a majority vote of the `k` nearest training rows.
///
/// A tied vote goes to the class with the nearest member, and equally distant rows count in
/// their training order, so the result does not depend on what the classes are called.
#[derive(Clone, Copy, Debug)]
pub struct Knn {
    k: usize,
    metric: Metric,
}

impl Knn {
    /// Votes among `k` neighbours, by Euclidean distance.
    pub fn new(k: usize) -> Self {
        Self { k, metric: Metric::Euclidean }
    }

    /// Sets how distance is measured.
    pub fn metric(self, metric: Metric) -> Self {
        Self { metric, ..self }
    }

    /// Borrows samples × features training rows and one label for each.
    pub fn fit<'a, T: Real, L>(
        self,
        train: impl Into<View<'a, T>>,
        labels: &'a [L],
    ) -> Result<KnnModel<'a, T, L>> {
        let train = train.into();
        let search = NeighbourSearch::new(train, self.metric)?;
        check::size("labels, one for each training row", train.rows(), labels.len())?;
        search.check_k(self.k)?;
        Ok(KnnModel { search, labels, k: self.k })
    }
}

/// A fitted [`Knn`].
#[derive(Debug)]
pub struct KnnModel<'a, T, L> {
    search: NeighbourSearch<'a, T>,
    labels: &'a [L],
    k: usize,
}

impl<T: Real, L: Clone + Ord + Send + Sync> KnnModel<'_, T, L> {
    /// The label of each row of a queries × features matrix.
    pub fn predict<'q>(&self, queries: impl Into<View<'q, T>>) -> Result<Vec<L>> {
        self.predict_with(queries, &mut Silent)
    }

    /// Like [`Self::predict`], reporting the queries finished.
    pub fn predict_with<'q>(
        &self,
        queries: impl Into<View<'q, T>>,
        progress: &mut dyn Progress,
    ) -> Result<Vec<L>> {
        let found = self.search.search_with(queries, self.k, progress)?;
        let queries = (0..found.queries()).into_par_iter();
        Ok(queries.map(|query| self.vote(found.rows(query)).clone()).collect())
    }

    fn vote(&self, nearest_first: &[usize]) -> &L {
        let mut ballots: Vec<_> = nearest_first
            .iter()
            .enumerate()
            .map(|(rank, &row)| (&self.labels[row], rank))
            .collect();
        ballots.sort_unstable();
        let classes = ballots.chunk_by(|a, b| a.0 == b.0);
        let winner = classes.min_by_key(|class| (std::cmp::Reverse(class.len()), class[0].1));
        winner.map_or(&self.labels[nearest_first[0]], |class| class[0].0)
    }
}
