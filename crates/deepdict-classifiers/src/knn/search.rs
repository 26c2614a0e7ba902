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
/// Up to this many queries, measuring every row costs less than embedding it.
const FEW: usize = 6;
/// An index that is kept repays its cost from this many queries, and principal axes from this
/// many training rows.
const MANY: usize = 384;
/// Training values that fewer queries embed at a time.
const BLOCK_VALUES: usize = 1 << 20;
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
        if count < MANY {
            for (query, nearest) in self.stream(&queries, k).into_iter().enumerate() {
                found.set(query, nearest, self.metric);
            }
            return progress.report("searching", count, count, None).map(|()| found);
        }
        let index = self.index_for(&queries, k);
        let (_, order) = tree::sort(&queries, 0..count, &index.embedding, PANEL);
        let (scan, mut done) = (Scan { index, train: &self.train, queries: &queries }, 0);
        for batch in order.chunks(32 * PANEL * rayon::current_num_threads()) {
            let mut all = vec![Nearest::new(k); batch.len()];
            let panels = batch.par_chunks(PANEL).zip(all.par_chunks_mut(PANEL)).with_max_len(1);
            panels.for_each(|(rows, nearest)| _ = scan.run(rows, nearest, usize::MAX));
            for (&query, nearest) in batch.iter().zip(all) {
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

    fn index_for(&self, queries: &Points<T>, k: usize) -> &Index<T> {
        let train = &self.train;
        let build = |embedding| Index::new(train, 0..train.len(), embedding);
        if train.len() >= MANY {
            let index = cached(&self.principal, || Embedding::principal(train).map(build));
            if let Some(index) = index.as_ref().filter(|index| self.prunes(index, queries, k)) {
                return index;
            }
        }
        cached(&self.plain, || build(Embedding::plain(train)))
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
        Scan { index, train, queries }.run(&rows, &mut vec![Nearest::new(k); rows.len()], budget)
    }

    /// Shares blocks of the training rows among the threads, each of which takes every query.
    fn stream(&self, queries: &Points<T>, k: usize) -> Vec<Nearest> {
        let (train, listed) = (&self.train, Vec::from_iter(0..queries.len()));
        let embedding = (queries.len() > FEW).then(|| Embedding::plain(train));
        let size = (BLOCK_VALUES / train.features()).clamp(256, 8192);
        let empty = || vec![Nearest::new(k); queries.len()];
        let parts = (0..train.len()).into_par_iter().step_by(size).fold(empty, |mut all, first| {
            let rows = first..train.len().min(first + size);
            if let Some(embedding) = &embedding {
                let index = &Index::new(train, rows, embedding.clone());
                Scan { index, train, queries }.run(&listed, &mut all, usize::MAX);
                return all;
            }
            for row in rows {
                for (query, nearest) in all.iter_mut().enumerate() {
                    nearest.offer(train.distance(row, queries, query), row);
                }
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
