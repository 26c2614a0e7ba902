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
mod screen;
mod search;
mod tree;

pub use points::Metric;
pub use search::{NeighbourSearch, Neighbours};

use deepdict_core::{Matrix, Progress, Real, Result, Silent, View, check};
use rayon::prelude::*;
use std::borrow::Cow;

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
    pub fn fit<'a, T: Real, L: Clone>(
        self,
        train: impl Into<View<'a, T>>,
        labels: &'a [L],
    ) -> Result<KnnModel<'a, T, L>> {
        self.model(NeighbourSearch::new(train, self.metric)?, labels.into())
    }

    /// Like [`Self::fit`], but the model keeps its rows and labels, so it can be stored or returned.
    pub fn fit_owned<T: Real, L: Clone>(
        self,
        train: Matrix<T>,
        labels: Vec<L>,
    ) -> Result<KnnModel<'static, T, L>> {
        self.model(NeighbourSearch::owning(train, self.metric)?, labels.into())
    }

    fn model<'a, T: Real, L: Clone>(
        self,
        search: NeighbourSearch<'a, T>,
        labels: Cow<'a, [L]>,
    ) -> Result<KnnModel<'a, T, L>> {
        check::size("labels, one for each training row", search.train().rows(), labels.len())?;
        search.check_k(self.k)?;
        Ok(KnnModel { search, labels, k: self.k })
    }
}

/// A fitted [`Knn`].
#[derive(Debug)]
pub struct KnnModel<'a, T, L: Clone> {
    search: NeighbourSearch<'a, T>,
    labels: Cow<'a, [L]>,
    k: usize,
}

/// The classes among one query's neighbours, each with its number of votes. The winner is first,
/// and the others follow as they would win without it.
pub type Votes<L> = Vec<(L, usize)>;

impl<T: Real, L: Clone + Ord + Send + Sync> KnnModel<'_, T, L> {
    /// The neighbours that vote.
    pub fn k(&self) -> usize {
        self.k
    }

    /// The search among the training rows.
    pub fn search(&self) -> &NeighbourSearch<'_, T> {
        &self.search
    }

    /// The label of each training row.
    pub fn labels(&self) -> &[L] {
        &self.labels
    }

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
        self.tally(queries.into(), progress, |votes| votes[0].0.clone())
    }

    /// The votes for each row of a queries × features matrix.
    pub fn votes<'q>(
        &self,
        queries: impl Into<View<'q, T>>,
        progress: &mut dyn Progress,
    ) -> Result<Vec<Votes<L>>> {
        let cloned = |(label, count): (&L, usize)| (label.clone(), count);
        self.tally(queries.into(), progress, |votes| votes.into_iter().map(cloned).collect())
    }

    fn tally<R: Send>(
        &self,
        queries: View<T>,
        progress: &mut dyn Progress,
        result: impl Fn(Votes<&L>) -> R + Sync,
    ) -> Result<Vec<R>> {
        let found = self.search.search_with(queries, self.k, progress)?;
        let queries = (0..found.queries()).into_par_iter();
        Ok(queries.map(|query| result(self.vote(found.rows(query)))).collect())
    }

    fn vote(&self, nearest_first: &[usize]) -> Votes<&L> {
        let mut ballots: Vec<_> =
            nearest_first.iter().map(|&row| &self.labels[row]).zip(0..).collect();
        ballots.sort_unstable();
        let mut classes: Vec<&[(&L, usize)]> = ballots.chunk_by(|a, b| a.0 == b.0).collect();
        classes.sort_unstable_by_key(|class| (std::cmp::Reverse(class.len()), class[0].1));
        classes.into_iter().map(|class| (class[0].0, class.len())).collect()
    }
}
