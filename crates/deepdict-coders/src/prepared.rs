//! Spreads a batch over threads in tiles, and gathers the codes in order.

use crate::atoms::Atoms;
use crate::batch::{Batch, Place, is_single};
use crate::columns::WORTH_A_THREAD;
use crate::gather::Gatherer;
use crate::least_squares::Projection;
use crate::plan::{ONE_TILE, Plan};
use crate::simplex::Simplex;
use crate::tile::{Output, Tile};
use crate::{AnyCoder, Coder, ElasticNet, Encoded, Fista, Omp};
use deepdict_core::{Dictionary, Error, Real, Result, SparseCodes, cached};
use rayon::prelude::*;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Multiply-adds that take about as long as waking another thread.
const WAKING_COST: usize = 1 << 20;
/// What a solver spends on a signal after the first product, in multiply-adds for each atom.
const SOLVER_COST: usize = 200;

/// A coder, with what it computes once for a dictionary.
enum Solver<T> {
    Omp(Omp),
    ElasticNet(ElasticNet),
    Fista(Fista),
    Simplex(Box<Simplex<T>>),
    LeastSquares(Projection<T>),
}

/// A coder with its dictionary.
pub(crate) struct Prepared<T> {
    coder: AnyCoder,
    atoms: Atoms<T>,
    solver: Solver<T>,
    double: OnceLock<Option<Box<Prepared<f64>>>>,
}

impl<T: Real> Prepared<T> {
    /// `widened` says that the atoms came as `f32`, although `T` is `f64`.
    pub fn new(coder: AnyCoder, given: Dictionary<T>, widened: bool) -> Result<Self> {
        let atoms = Atoms::new(given, coder.penalty().l2)?;
        let solver = match coder {
            AnyCoder::Omp(coder) => Solver::Omp(coder),
            AnyCoder::ElasticNet(ElasticNet { goal }) if goal.penalty.sum_to_one => {
                let simplex = Simplex::new(atoms.given.atoms(), goal.penalty.l2, goal.tolerance)?;
                Solver::Simplex(Box::new(simplex))
            }
            AnyCoder::ElasticNet(coder) => Solver::ElasticNet(coder),
            AnyCoder::Fista(coder) => Solver::Fista(coder),
            AnyCoder::LeastSquares(_) => {
                Solver::LeastSquares(Projection::new(&atoms, None, widened)?)
            }
        };
        Ok(Self { coder, atoms, solver, double: OnceLock::new() })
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
        let cost = rows.saturating_mul(atoms * (features + SOLVER_COST));
        cost < WAKING_COST
            || (rows <= ONE_TILE && atoms * features * size_of::<T>() < WORTH_A_THREAD)
    }

    fn plan_and_run(&self, batch: Batch<T>) -> Result<Encoded<T>> {
        let plan = match &self.solver {
            Solver::Omp(coder) => coder.plan(&self.atoms, batch),
            Solver::ElasticNet(coder) => coder.plan(&self.atoms, batch),
            Solver::Fista(coder) => coder.plan(&self.atoms, batch),
            Solver::Simplex(simplex) => simplex.plan(batch),
            Solver::LeastSquares(projection) => projection.plan(&self.atoms, batch),
        };
        let encoded = self.run(&plan, batch)?;
        if encoded.unconverged.is_empty() {
            return Ok(encoded);
        }
        if plan.screened {
            return self.settle(batch, encoded);
        }
        let widen =
            || Prepared::new(self.coder, self.atoms.given.widened(), true).ok().map(Box::new);
        match is_single::<T>().then(|| cached(&self.double, widen)) {
            Some(Some(double)) => double.settle(batch, encoded),
            _ => Ok(encoded),
        }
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

    /// Codes again, without screening and in this precision, the signals that a first pass left.
    fn settle<F: Real>(&self, batch: Batch<F>, first: Encoded<F>) -> Result<Encoded<F>> {
        let rows = &first.unconverged;
        let signals = batch.signals.select(rows).view().cast::<T>();
        let masks: Vec<&[bool]> = rows.iter().filter_map(|&row| batch.observed(row)).collect();
        let observed = batch.observed.map(|_| masks.concat());
        let (signals, observed) = (signals.view(), observed.as_deref());
        let (gram, place) = (batch.gram, Place::alone(signals));
        let widened = size_of::<T>() > size_of::<F>();
        let second =
            self.encode(Batch { signals, observed, gram, place, widened, may_screen: false })?;

        let mut codes = SparseCodes::new(first.columns());
        let mut redone = 0;
        for row in 0..first.rows() {
            if rows.get(redone) == Some(&row) {
                let (atoms, values) = second.row(redone);
                let values: Vec<F> = values.iter().map(|&value| F::of(value.wide())).collect();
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
