//! Draws signals at random.
//!
//! How they are drawn depends on their size and never on where they lie, so a file gives the same
//! dictionary as a matrix in memory.

use deepdict_core::random::{self, Generator};
use deepdict_core::{Error, Matrix, Real, Result, Signals, View, read_ahead};
use std::ops::ControlFlow;

/// Up to this size, signals are held in memory and shuffled one by one.
const SMALL_BYTES: usize = 1 << 28;
/// Larger ones are shuffled in pools of this size...
const POOL_BYTES: usize = 1 << 26;
/// ...each from this many random places: enough to mix a sorted file, and few enough for a disk.
const RUNS: usize = 1024;
/// To draw under one signal in this many, it does not pay to shuffle them all.
const FEW: usize = 8;
/// Pools take the random streams from here on, and passes over the signals those from 1.
const POOL_STREAMS: u64 = 1 << 48;

pub(crate) fn is_small<T: Real>(signals: &dyn Signals<T>) -> bool {
    signals.bytes() <= SMALL_BYTES
}

/// `wanted` rows, or fewer if the signals are large and their rows long.
pub(crate) fn block_rows<T: Real>(signals: &dyn Signals<T>, wanted: usize) -> usize {
    let fitting = POOL_BYTES / size_of::<T>() / signals.columns();
    if is_small(signals) { wanted } else { fitting.clamp(1, wanted) }
}

/// Distinct rows in random order: `least` of them if there are so many, and perhaps more.
pub(crate) fn draw<T: Real>(
    signals: &dyn Signals<T>,
    least: usize,
    generator: &mut Generator,
) -> Vec<usize> {
    if is_small(signals) {
        return random::permutation(signals.rows(), generator);
    }
    random::sample(signals.rows(), least, generator)
}

/// Copies the listed rows.
pub(crate) fn select<T: Real>(signals: &dyn Signals<T>, rows: &[usize]) -> Result<Matrix<T>> {
    let mut chosen = Matrix::zeros(rows.len(), signals.columns());
    rows.iter().enumerate().try_for_each(|(at, &row)| signals.read(row, chosen.row_mut(at)))?;
    Ok(chosen)
}

/// Mini-batches that take every signal once before any is taken again.
pub(crate) struct Batches {
    pub size: usize,
    /// Those that an earlier run took, which are passed over.
    pub taken: usize,
    pub count: usize,
    pub seed: u64,
}

/// Ends the batches early, for an error or with none.
struct Halt(Option<Error>);

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self(Some(error))
    }
}

impl Batches {
    /// Passes `take` each batch, as a list of a matrix's rows, until it breaks off.
    pub fn for_each<T: Real>(
        self,
        signals: &dyn Signals<T>,
        mut take: impl FnMut(View<T>, &[usize]) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let take =
            |all: View<T>, rows: &[usize]| take(all, rows)?.continue_value().ok_or(Halt(None));
        let outcome = match signals.in_memory().filter(|_| is_small(signals)) {
            Some(all) => self.shuffled(all, take),
            None => self.through_pools(signals, take),
        };
        outcome.or_else(|Halt(error)| error.map_or(Ok(()), Err))
    }

    fn shuffled<T: Real>(
        self,
        all: View<T>,
        mut take: impl FnMut(View<T>, &[usize]) -> Result<(), Halt>,
    ) -> Result<(), Halt> {
        let (rows, needed) = (all.rows(), self.count.saturating_mul(self.size));
        let shuffle = |pass| match needed < rows / FEW {
            true => random::sample(rows, needed, &mut random::stream(self.seed, pass)),
            false => random::permutation(rows, &mut random::stream(self.seed, pass)),
        };
        let mut order = (1..).flat_map(shuffle).skip(self.taken * self.size);
        (self.taken..self.count)
            .try_for_each(|_| take(all, &Vec::from_iter(order.by_ref().take(self.size))))
    }

    fn through_pools<T: Real>(
        self,
        signals: &dyn Signals<T>,
        mut take: impl FnMut(View<T>, &[usize]) -> Result<(), Halt>,
    ) -> Result<(), Halt> {
        let (Self { size, taken, count, seed }, rows, columns) =
            (self, signals.rows(), signals.columns());
        let row_bytes = columns * size_of::<T>() + size_of::<usize>();
        let batches = (POOL_BYTES / row_bytes / size).min(count).max(1);
        let run = (batches * size).div_ceil(RUNS);
        let (runs, pools) = ((batches * size).div_ceil(run), count.div_ceil(batches));
        let shuffle = |pass| {
            let needed = pools.saturating_mul(runs);
            random::sample(rows.div_ceil(run), needed, &mut random::stream(seed, pass))
        };
        let mut starts = (1..).flat_map(shuffle).map(|at| (at * run).min(rows - run));
        let plans = (0..pools).map(|pool| {
            let mut starts = Vec::from_iter(starts.by_ref().take(runs));
            // A disk's head then moves one way.
            starts.sort_unstable();
            (pool, starts)
        });
        read_ahead(
            plans.filter(|&(pool, _)| pool >= taken / batches),
            |(_, starts), values| {
                values.resize(runs * run * columns, T::zero());
                let mut parts = starts.iter().zip(values.chunks_exact_mut(run * columns));
                parts.try_for_each(|(&first, out)| signals.read(first, out))
            },
            |(pool, _), values| {
                let all = View::new(runs * run, columns, values)?;
                let generator = &mut random::stream(seed, POOL_STREAMS + pool as u64);
                let order = random::permutation(all.rows(), generator);
                let left = batches.min(count - pool * batches);
                let before = taken.saturating_sub(pool * batches);
                order
                    .chunks_exact(size)
                    .take(left)
                    .skip(before)
                    .try_for_each(|batch| take(all, batch))
            },
        )
    }
}
