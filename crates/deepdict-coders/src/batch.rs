//! Spreads a batch over threads in tiles, and gathers the codes in order.

use crate::atoms::{Atoms, FEW_ROWS, cached};
use crate::columns::{ROWS_TOGETHER, WORTH_A_THREAD};
use crate::gather::Gatherer;
use crate::least_squares::Projection;
use crate::tile::{Output, Tile, Worker, is_single};
use crate::{AnyCoder, Coder, Encoded, Gram};
use deepdict_core::{Dictionary, Error, Real, Result, SparseCodes, View};
use rayon::prelude::*;

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const MOST_GRAM_BYTES: usize = 1 << 30;
/// So few signals share each pass over the atoms, which is itself shared among threads.
const ONE_TILE: usize = 3;

/// Where a batch lies among all the signals of a job.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub first: usize,
    /// The number of them all. Methods are chosen by it, so that blocks get the codes of the whole.
    pub among: usize,
}

impl Place {
    pub fn alone<T: Real>(signals: View<T>) -> Self {
        Self { first: 0, among: signals.rows() }
    }
}

/// The arguments of one call to an encoder.
#[derive(Clone, Copy)]
pub(crate) struct Batch<'a, T> {
    pub signals: View<'a, T>,
    pub observed: Option<&'a [bool]>,
    pub gram: Gram,
    pub place: Place,
    /// Whether the signals and atoms came as `f32`, and are being coded again in `f64`.
    pub widened: bool,
}

impl<'a, T: Real> Batch<'a, T> {
    pub fn observed(&self, row: usize) -> Option<&'a [bool]> {
        let features = self.signals.columns();
        self.observed.map(|observed| &observed[row * features..][..features])
    }

    /// The Gram matrix, if it is cheaper than `passes` products of each signal with the atoms.
    pub fn gram<'b>(&self, atoms: &'b Atoms<T>, passes: usize) -> Option<&'b [T]> {
        // Costs are in multiply-adds for each atom. Fresh pages and scans count as so many more.
        let paged = atoms.stride().pow(2) * size_of::<T>() > 4 << 20;
        let (rows, work) = (self.place.among, atoms.gram_cost() + if paged { 150 } else { 0 });
        // A few signals would not otherwise lay the atoms out, and their products wait on memory.
        let (layout, rows) = if rows < 2 * FEW_ROWS { (50, rows + 2) } else { (0, rows) };
        let passing = rows.saturating_mul(passes * (atoms.features() + 30));
        let wanted = match self.gram {
            Gram::Auto => passing >= (atoms.count() + layout) * work,
            choice => choice == Gram::Always,
        };
        let fits = atoms.stride() <= (MOST_GRAM_BYTES / size_of::<T>()).isqrt();
        (wanted && fits && self.observed.is_none()).then(|| &atoms.gram()[..])
    }

    /// Signals in a tile: at most `most`, and fewer if that leaves under `parts` tiles to share.
    /// The thread count plays no part, so that results do not depend on it.
    pub fn tile_rows(&self, most: usize, parts: usize) -> usize {
        let rows = self.signals.rows();
        if rows <= ONE_TILE {
            return rows;
        }
        let even = rows.div_ceil(rows.div_ceil(most.max(1)).next_multiple_of(parts));
        if even > 4 * ROWS_TOGETHER { even.next_multiple_of(ROWS_TOGETHER) } else { even }
    }
}

/// How a batch is to be coded.
pub(crate) struct Plan<'a, T> {
    tile_rows: usize,
    worker: Box<dyn Fn() -> Box<dyn Worker<T> + 'a> + Sync + 'a>,
}

impl<'a, T> Plan<'a, T> {
    pub fn new<W: Worker<T> + 'a>(tile_rows: usize, worker: impl Fn() -> W + Sync + 'a) -> Self {
        Self { tile_rows, worker: Box::new(move || Box::new(worker())) }
    }
}

/// A coder with its dictionary.
pub(crate) struct Prepared<T> {
    coder: AnyCoder,
    atoms: Atoms<T>,
    projection: Option<Projection<T>>,
    double: OnceLock<Option<Box<Prepared<f64>>>>,
}

impl<T: Real> Prepared<T> {
    pub fn new(coder: AnyCoder, given: Dictionary<T>) -> Result<Self> {
        let atoms = Atoms::new(given, coder.penalty().l2)?;
        let dense = matches!(coder, AnyCoder::LeastSquares(_));
        let projection = dense.then(|| Projection::new(&atoms, None)).transpose()?;
        Ok(Self { coder, atoms, projection, double: OnceLock::new() })
    }

    pub fn encode(&self, batch: Batch<T>) -> Result<Encoded<T>> {
        if self.is_brief(batch) {
            return self.plan_and_run(batch);
        }
        // Entering the thread pool once makes each parallel step inside cheap.
        rayon::scope(|_| self.plan_and_run(batch))
    }

    /// Whether a batch takes about as long as waking another thread.
    fn is_brief(&self, batch: Batch<T>) -> bool {
        let (rows, atoms, features) =
            (batch.signals.rows(), self.atoms.stride(), self.atoms.features());
        let cost = rows.saturating_mul(atoms * (features + 200));
        cost < 1 << 20 || (rows <= ONE_TILE && atoms * features * size_of::<T>() < WORTH_A_THREAD)
    }

    fn plan_and_run(&self, batch: Batch<T>) -> Result<Encoded<T>> {
        let plan = match &self.coder {
            AnyCoder::Omp(coder) => coder.plan(&self.atoms, batch),
            AnyCoder::ElasticNet(coder) => coder.plan(&self.atoms, batch),
            AnyCoder::Fista(coder) => coder.plan(&self.atoms, batch),
            AnyCoder::LeastSquares(_) => {
                Projection::plan(self.projection.as_ref(), &self.atoms, batch)
            }
        };
        let encoded = self.run(&plan, batch)?;
        if is_single::<T>() && !encoded.unconverged.is_empty() {
            return self.settle_in_double(batch, encoded);
        }
        Ok(encoded)
    }

    fn run(&self, plan: &Plan<T>, batch: Batch<T>) -> Result<Encoded<T>> {
        let rows = batch.signals.rows();
        let tiles = rows.div_ceil(plan.tile_rows);
        let next = AtomicUsize::new(0);
        let gathered = Gatherer::new(self.atoms.count());
        let work = |_| {
            let mut worker = None;
            loop {
                let index = next.fetch_add(1, Relaxed);
                if index >= tiles {
                    return;
                }
                let worker = worker.get_or_insert_with(&plan.worker);
                let start = index * plan.tile_rows;
                let part =
                    Tile::new(batch, start..rows.min(start + plan.tile_rows)).and_then(|tile| {
                        let mut output = Output::new(&tile, &self.atoms.scales);
                        worker.solve(&tile, &mut output)?;
                        output.overflow.map_or(Ok(()), |row| Err(overflow(batch, row)))?;
                        Ok(Encoded { codes: output.codes, unconverged: output.unsettled })
                    });
                if part.is_err() {
                    next.fetch_max(tiles, Relaxed);
                }
                gathered.add(index, part);
            }
        };
        let threads =
            if self.is_brief(batch) { 1 } else { tiles.min(rayon::current_num_threads()) };
        (0..threads).into_par_iter().for_each(work);
        gathered.finish()
    }

    /// Codes again in `f64` the signals for which `f32` was not enough.
    fn settle_in_double(&self, batch: Batch<T>, first: Encoded<T>) -> Result<Encoded<T>> {
        let make = || Prepared::new(self.coder, self.atoms.given.widened()).ok().map(Box::new);
        let Some(double) = cached(&self.double, make) else { return Ok(first) };
        let rows = &first.unconverged;
        let signals = batch.signals.select(rows).view().cast::<f64>();
        let masks: Vec<&[bool]> = rows.iter().filter_map(|&row| batch.observed(row)).collect();
        let observed = batch.observed.map(|_| masks.concat());
        let (signals, observed) = (signals.view(), observed.as_deref());
        let (gram, place) = (batch.gram, Place::alone(signals));
        let second = double.encode(Batch { signals, observed, gram, place, widened: true })?;

        let mut codes = SparseCodes::new(first.columns());
        let mut redone = 0;
        for row in 0..first.rows() {
            if rows.get(redone) == Some(&row) {
                let (atoms, values) = second.row(redone);
                let values: Vec<T> = values.iter().map(|&value| T::of(value)).collect();
                if !values.iter().all(|value| value.is_finite()) {
                    return Err(overflow(batch, row));
                }
                codes.push_slices(atoms, &values);
                redone += 1;
            } else {
                let (atoms, values) = first.row(row);
                codes.push_slices(atoms, values);
            }
        }
        Ok(Encoded { codes, unconverged: second.unconverged.iter().map(|&at| rows[at]).collect() })
    }
}

fn overflow<T>(batch: Batch<T>, row: usize) -> Error {
    let row = batch.place.first + row;
    Error::Numerical(format!("the codes of row {row} overflow; rescale the signals or atoms"))
}
