//! Chooses the cheapest route to the exact neighbours.

use super::embedding::Embedding;
use super::index::Index;
use super::nearest::Nearest;
use super::points::{Metric, Points};
use super::scan::Scan;
use super::tree;
use deepdict_core::{Progress, Real, Result, Silent, View, check};
use rayon::prelude::*;
use std::sync::OnceLock;

/// Queries in one parallel task.
const PANEL: usize = 64;
/// Up to this many queries, measuring every row costs less than building an index.
const FEW_QUERIES: usize = 24;
/// Principal axes repay their cost from this many queries and training rows.
const MANY: usize = 512;
/// About how many pairs a plain scan rules out in the time of one exact distance.
const EXACT_COST: usize = 24;

/// Exact nearest neighbours among borrowed rows. Searches build, and keep, the index they need.
///
/// ```
/// use deepdict_classifiers::{Metric, NeighbourSearch};
/// use deepdict_core::Matrix;
///
/// let train = Matrix::from_rows(&[[9.0f32, 9.0], [3.0, 4.0], [1.0, 0.0]])?;
/// let search = NeighbourSearch::new(&train, Metric::Euclidean)?;
/// let found = search.search(&Matrix::from_rows(&[[0.0, 0.0]])?, 2)?;
/// assert_eq!((found.rows(0), found.distances(0)), (&[2, 1][..], &[1.0, 5.0][..]));
/// # Ok::<(), deepdict_core::Error>(())
/// ```
#[derive(Debug)]
pub struct NeighbourSearch<'a, T = f32> {
    train: Points<'a, T>,
    metric: Metric,
    plain: OnceLock<Index<T>>,
    principal: OnceLock<Option<Index<T>>>,
}

/// The neighbours of each query, nearest first. Equally distant rows come in training order.
#[derive(Clone, Debug, PartialEq)]
pub struct Neighbours {
    k: usize,
    rows: Vec<usize>,
    distances: Vec<f64>,
}

impl Neighbours {
    /// The number of queries.
    pub fn queries(&self) -> usize {
        self.rows.len() / self.k
    }

    /// One query's `k` training rows. Panics when out of range, as indexing does.
    pub fn rows(&self, query: usize) -> &[usize] {
        &self.rows[query * self.k..][..self.k]
    }

    /// The distances to [`Self::rows`].
    pub fn distances(&self, query: usize) -> &[f64] {
        &self.distances[query * self.k..][..self.k]
    }

    fn set(&mut self, query: usize, nearest: Nearest, metric: Metric) {
        for (at, (distance, row)) in (query * self.k..).zip(nearest.into_sorted()) {
            self.rows[at] = row;
            self.distances[at] = match metric {
                Metric::Euclidean => distance,
                Metric::Cosine => (distance / std::f64::consts::SQRT_2).powi(2),
            };
        }
    }
}

impl<'a, T: Real> NeighbourSearch<'a, T> {
    /// Borrows and checks samples × features training rows.
    pub fn new(train: impl Into<View<'a, T>>, metric: Metric) -> Result<Self> {
        let train = Points::new(train.into(), metric, "training data")?;
        Ok(Self { train, metric, plain: OnceLock::new(), principal: OnceLock::new() })
    }

    /// The `k` nearest training rows to each row of a queries × features matrix.
    pub fn search<'q>(&self, queries: impl Into<View<'q, T>>, k: usize) -> Result<Neighbours> {
        self.search_with(queries, k, &mut Silent)
    }

    /// Like [`Self::search`], reporting the queries finished.
    pub fn search_with<'q>(
        &self,
        queries: impl Into<View<'q, T>>,
        k: usize,
        progress: &mut dyn Progress,
    ) -> Result<Neighbours> {
        self.check_k(k)?;
        let queries = Points::new(queries.into(), self.metric, "query data")?;
        check::size("features in a query", self.train.features(), queries.features())?;
        let count = queries.len();
        let mut found = Neighbours { k, rows: vec![0; count * k], distances: vec![0.0; count * k] };
        let Some(index) = self.index_for(&queries, k) else {
            for (query, nearest) in self.measure_all(&queries, k).into_iter().enumerate() {
                found.set(query, nearest, self.metric);
            }
            return progress.report("searching", count, count, None).map(|()| found);
        };
        let (_, order) = tree::sort(&queries, &index.embedding, PANEL);
        let (train, queries, mut done) = (&self.train, &queries, 0);
        for batch in order.chunks(32 * PANEL * rayon::current_num_threads()) {
            let scan =
                |rows| T::dispatch(Scan { index, train, queries, rows, k, budget: usize::MAX });
            let panels: Vec<_> = batch.par_chunks(PANEL).with_max_len(1).map(scan).collect();
            for (&query, nearest) in batch.iter().zip(panels.into_iter().flatten().flatten()) {
                found.set(query, nearest, self.metric);
            }
            done += batch.len();
            progress.report("searching", done, count, None)?;
        }
        Ok(found)
    }

    pub(super) fn check_k(&self, k: usize) -> Result<()> {
        let rows = self.train.len();
        let requirement = format_args!("from 1 to {rows}, the number of training rows");
        check::that((1..=rows).contains(&k), "k", k, requirement)
    }

    fn index_for(&self, queries: &Points<T>, k: usize) -> Option<&Index<T>> {
        let train = &self.train;
        if queries.len() <= FEW_QUERIES {
            return None;
        }
        if queries.len().min(train.len()) >= MANY {
            let build = || Embedding::principal(train).map(|axes| Index::new(train, axes));
            let index = cached(&self.principal, build).as_ref();
            if let Some(index) = index.filter(|index| self.prunes(index, queries, k)) {
                return Some(index);
            }
        }
        Some(cached(&self.plain, || Index::new(train, Embedding::plain(train))))
    }

    /// Whether the index leaves few enough rows to measure, as judged on some of the queries.
    fn prunes(&self, index: &Index<T>, queries: &Points<T>, k: usize) -> bool {
        let train = &self.train;
        if index.embedding.stages.iter().sum::<usize>() == train.features() {
            return true;
        }
        let rows: Vec<usize> = (0..16).map(|probe| probe * queries.len() / 16).collect();
        // Any scan measures the rows that are among the best when they are met.
        let records = k * (1 + (train.len() / k).ilog2() as usize);
        let budget = rows.len() * (records + train.len() / EXACT_COST);
        T::dispatch(Scan { index, train, queries, rows: &rows, k, budget }).is_some()
    }

    fn measure_all(&self, queries: &Points<T>, k: usize) -> Vec<Nearest> {
        let empty = || vec![Nearest::new(k); queries.len()];
        let rows = (0..self.train.len()).into_par_iter().with_min_len(1024);
        let parts = rows.fold(empty, |mut all, row| {
            for (query, nearest) in all.iter_mut().enumerate() {
                nearest.offer(self.train.distance(row, queries, query), row);
            }
            all
        });
        parts.reduce(empty, |mut all, part| {
            for (nearest, part) in all.iter_mut().zip(part) {
                part.into_sorted().for_each(|(distance, row)| nearest.offer(distance, row));
            }
            all
        })
    }
}

/// Builds outside the lock: a thread that waits in parallel work may steal another search.
fn cached<V>(cell: &OnceLock<V>, build: impl FnOnce() -> V) -> &V {
    cell.get().unwrap_or_else(|| {
        let value = build();
        cell.get_or_init(|| value)
    })
}
