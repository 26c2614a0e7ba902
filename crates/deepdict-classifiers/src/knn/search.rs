//! Chooses the cheapest route to the exact neighbours.

use super::embedding::Embedding;
use super::index::Index;
use super::nearest::Nearest;
use super::points::{Metric, Points, Rows};
use super::scan::Scan;
use super::screen::Screen;
use super::tree;
use deepdict_coders::bytes::WIDEST;
use deepdict_core::{Matrix, Progress, Real, Result, Silent, View, cached, check};
use rayon::prelude::*;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Queries in one parallel task.
const PANEL: usize = 64;
/// Up to this many queries, measuring every row costs less than embedding it.
const FEW: usize = 6;
/// What finding an axis costs, in pairs of a plain scan.
const AXIS_COST: usize = 75_000;
/// What sorting a row and turning it to the axes costs, in the same unit.
const ROW_COST: usize = 500;
/// Axes that hold less of the variance than this rule too few rows out...
const LEAST_SHARE: f64 = 0.45;
/// ...and with less than this they are too poor a bet for a search that barely repays them.
const LIKELY_SHARE: f64 = 0.7;
/// Without axes, this many training values are embedded at a time, so that they stay in cache...
const BLOCK_VALUES: usize = 1 << 20;
/// ...while this many queries pass over them.
const BLOCK_QUERIES: usize = 4096;
/// About how many pairs a plain scan rules out in the time of one exact distance.
const EXACT_COST: usize = 24;
/// Queries that share a pass over the rows' bytes: two blocks of that product.
const SCREENED_QUERIES: usize = 96;
/// Noting a row costs so much less than measuring it that bytes may note this many for each record.
const NEAR_RECORDS: usize = 16;

/// Exact nearest neighbours among rows. The first large search builds an index.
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
    principal: OnceLock<Option<Index<T>>>,
    screen: OnceLock<Option<Screen>>,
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
        Self::among(Rows::Borrowed(train.into()), metric)
    }

    /// Like [`Self::new`], but keeps the rows, and so may live as long as it is needed.
    pub fn owning(train: Matrix<T>, metric: Metric) -> Result<Self> {
        Self::among(Rows::Owned(train), metric)
    }

    fn among(train: Rows<'a, T>, metric: Metric) -> Result<Self> {
        let train = Points::new(train, metric, "training data")?;
        Ok(Self { train, metric, principal: OnceLock::new(), screen: OnceLock::new() })
    }

    /// The training rows.
    pub fn train(&self) -> View<'_, T> {
        self.train.rows.view()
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
        let queries = Points::new(Rows::Borrowed(queries.into()), self.metric, "query data")?;
        check::size("features in a query", self.train.features(), queries.features())?;
        let count = queries.len();
        check::memory("the neighbours", count.saturating_mul(k * size_of::<(usize, f64)>()))?;
        let mut found = Neighbours { k, rows: vec![0; count * k], distances: vec![0.0; count * k] };
        let index = self.index_for(&queries, k);
        let order = match index {
            Some(index) => tree::sort(&queries, 0..count, &index.embedding, PANEL).1,
            None => (0..count).collect(),
        };
        let screen = index.is_none().then(|| self.screen_for(&queries)).flatten();
        // Where bytes fail one block of queries, they are likely to fail the rest.
        let gave_up = AtomicBool::new(false);
        let mut done = 0;
        for batch in order.chunks(BLOCK_QUERIES * rayon::current_num_threads()) {
            let search = |rows: &[usize]| match index {
                Some(index) => {
                    let mut nearest = vec![Nearest::new(k); rows.len()];
                    let scan = Scan { index, train: &self.train, queries: &queries };
                    scan.run(rows, &mut nearest, usize::MAX);
                    nearest
                }
                None => {
                    let screen = screen.filter(|_| !gave_up.load(Relaxed));
                    screen.and_then(|it| self.screened(it, &queries, rows, k)).unwrap_or_else(
                        || {
                            gave_up.store(true, Relaxed);
                            self.stream(&queries, rows, k)
                        },
                    )
                }
            };
            let tasks = batch.par_chunks(if index.is_some() { PANEL } else { BLOCK_QUERIES });
            let parts: Vec<_> = tasks.with_max_len(1).map(search).collect();
            for (&query, nearest) in batch.iter().zip(parts.into_iter().flatten()) {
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

    /// The index on principal axes, if it is the faster route.
    fn index_for(&self, queries: &Points<T>, k: usize) -> Option<&Index<T>> {
        let train = &self.train;
        let setup = match self.principal.get() {
            Some(_) => PANEL * train.len(),
            None => AXIS_COST * Embedding::axis_count(train) + ROW_COST * train.len(),
        };
        let pairs = queries.len().saturating_mul(train.len());
        if pairs < setup + ROW_COST * queries.len() {
            return None;
        }
        let principal = cached(&self.principal, || {
            let least_share = if pairs < 8 * setup { LIKELY_SHARE } else { LEAST_SHARE };
            let axes = Embedding::principal(train, least_share);
            axes.map(|axes| Index::new(train, 0..train.len(), axes))
        });
        principal.as_ref().filter(|index| self.prunes(index, queries, k))
    }

    /// Whether the index leaves few enough rows to measure, as judged on some of the queries.
    fn prunes(&self, index: &Index<T>, queries: &Points<T>, k: usize) -> bool {
        let train = &self.train;
        if index.embedding.stages.iter().sum::<usize>() == train.features() {
            return true;
        }
        let rows: Vec<usize> = (0..16).map(|probe| probe * queries.len() / 16).collect();
        let budget = rows.len() * (self.records(k) + train.len() / EXACT_COST);
        Scan { index, train, queries }.run(&rows, &mut vec![Nearest::new(k); rows.len()], budget)
    }

    /// About how many rows are among a query's best when they are met, which any scan must note.
    fn records(&self, k: usize) -> usize {
        k * (1 + (self.train.len() / k).ilog2() as usize)
    }

    /// The training rows in bytes, if those suit and the queries repay rounding them.
    fn screen_for(&self, queries: &Points<T>) -> Option<&Screen> {
        if queries.len() <= PANEL || !Screen::suits(queries) {
            return None;
        }
        let train = &self.train;
        cached(&self.screen, || Screen::suits(train).then(|| Screen::new(train))).as_ref()
    }

    /// Searches by products in bytes, unless too many rows contend.
    fn screened(
        &self,
        screen: &Screen,
        queries: &Points<T>,
        listed: &[usize],
        k: usize,
    ) -> Option<Vec<Nearest>> {
        let train = &self.train;
        let budget = NEAR_RECORDS * self.records(k) + train.len() / EXACT_COST;
        let size = listed.len().div_ceil(rayon::current_num_threads()).next_multiple_of(WIDEST);
        let tasks = listed.par_chunks(size.min(SCREENED_QUERIES)).with_max_len(1);
        let parts = tasks.map(|listed| screen.search([train, queries], listed, k, budget));
        Some(parts.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// Shares blocks of the training rows among the threads, each taking all the listed queries.
    fn stream(&self, queries: &Points<T>, listed: &[usize], k: usize) -> Vec<Nearest> {
        let train = &self.train;
        let embedding = (listed.len() > FEW).then(|| Embedding::cheapest(train));
        if let Some(embedding) = embedding.as_ref().filter(|it| it.in_place)
            && train.rows.view().values().len() <= BLOCK_VALUES
            && listed.len() > PANEL
        {
            // So few rows do not repay embedding every query on every thread.
            let index = &Index::new(train, 0..train.len(), embedding.clone());
            let mut all = vec![Nearest::new(k); listed.len()];
            listed.par_chunks(PANEL).zip(all.par_chunks_mut(PANEL)).for_each(|(rows, nearest)| {
                Scan { index, train, queries }.run(rows, nearest, usize::MAX);
            });
            return all;
        }
        let blocks = train.len().div_ceil((BLOCK_VALUES / train.features()).clamp(256, 8192));
        let size = train.len().div_ceil(blocks.next_multiple_of(rayon::current_num_threads()));
        let empty = || vec![Nearest::new(k); listed.len()];
        let parts = (0..train.len()).into_par_iter().step_by(size).fold(empty, |mut all, first| {
            let rows = first..train.len().min(first + size);
            if let Some(embedding) = &embedding {
                let index = &Index::new(train, rows, embedding.clone());
                Scan { index, train, queries }.run(listed, &mut all, usize::MAX);
                return all;
            }
            for row in rows {
                for (&query, nearest) in listed.iter().zip(&mut all) {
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
