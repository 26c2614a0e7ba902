//! scikit-learn's `sparse_encode`.

use super::least_angle::LeastAngle;
use crate::coders::{Encoded, Nan};
use crate::error::require;
use crate::{AnyCoder, Coder, CoderKind, CoderSettings, Dictionary, Error, Matrix, Progress, Real};
use crate::{Result, SparseCodes, View};
use deepdict_core::{check, linalg, simd};
use rayon::prelude::*;

/// Signals in a thread's product with the atoms: enough to reuse the atoms, few enough for the cache.
const TILE_ROWS: usize = 64;
/// Dense codes between two reports of progress.
const BLOCK_VALUES: usize = 1 << 22;

deepdict_core::choice! {
    /// A coding method, by scikit-learn's name where it has one.
    pub enum Algorithm("the algorithm") {
        /// The exact lasso or elastic net.
        LassoLars = "lasso_lars",
        /// The same solver, since the minimum is the same.
        LassoCd = "lasso_cd",
        /// Least-angle regression, up to a number of atoms.
        Lars = "lars",
        /// Orthogonal matching pursuit.
        Omp = "omp",
        /// The correlations with the atoms, moved `alpha` towards zero.
        Threshold = "threshold",
        /// Pursuit that picks the atom that lowers the error most.
        Ormp = "ormp",
        /// The lasso or elastic net by accelerated proximal gradient.
        Fista = "fista",
    }
}

impl Algorithm {
    fn kind(self) -> Option<CoderKind> {
        match self {
            Self::LassoLars | Self::LassoCd => Some(CoderKind::ElasticNet),
            Self::Omp => Some(CoderKind::Omp),
            Self::Ormp => Some(CoderKind::Ormp),
            Self::Fista => Some(CoderKind::Fista),
            Self::Lars | Self::Threshold => None,
        }
    }

    pub(super) fn takes(self, setting: &str) -> bool {
        self.kind().is_some_and(|kind| kind.takes(setting))
    }
}

/// How signals are coded.
///
/// As in scikit-learn, an algorithm ignores the one of `nonzeros` and `alpha` that it has no use
/// for. Any other setting without effect is an error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Coding {
    /// The method.
    pub algorithm: Algorithm,
    /// The most atoms for a signal: a tenth of the features, unless there is a `max_residual`.
    pub nonzeros: Option<usize>,
    /// The weight of `‖a‖₁`, or the threshold: 1 by default.
    pub alpha: Option<f64>,
    /// The weight of `‖a‖²`.
    pub l2: Option<f64>,
    /// The residual's norm at which pursuit stops.
    pub max_residual: Option<f64>,
    /// Whether pursuit searches only likely atoms.
    pub shortlist: Option<bool>,
    /// Whether codes are held at zero or above.
    pub positive: bool,
    /// Whether NaN is a missing value.
    pub missing: bool,
}

impl Coding {
    /// An algorithm with scikit-learn's defaults.
    pub fn new(algorithm: Algorithm) -> Self {
        let (nonzeros, alpha, l2, max_residual, shortlist, positive, missing) = Default::default();
        Self { algorithm, nonzeros, alpha, l2, max_residual, shortlist, positive, missing }
    }

    /// Takes the settings that are left out, and that apply, from the coding used in learning.
    pub fn or(self, learning: Self) -> Self {
        let takes = |setting| self.algorithm.takes(setting);
        // A number of atoms and a residual bound make one rule between them.
        let stops =
            if self.nonzeros.is_none() && self.max_residual.is_none() { learning } else { self };
        Self {
            nonzeros: stops.nonzeros,
            max_residual: self
                .max_residual
                .or(stops.max_residual.filter(|_| takes("max_residual"))),
            alpha: self.alpha.or(learning.alpha),
            l2: self.l2.or(learning.l2.filter(|_| takes("l2"))),
            shortlist: self.shortlist.or(learning.shortlist.filter(|_| takes("shortlist"))),
            ..self
        }
    }

    /// The signals × atoms codes, in compressed sparse rows.
    pub fn sparse<T: Real>(
        &self,
        signals: View<T>,
        atoms: View<T>,
        progress: &mut dyn Progress,
    ) -> Result<Encoded<T>> {
        let mut all = Encoded { codes: SparseCodes::new(atoms.rows()), unconverged: Vec::new() };
        match self.solver(signals, atoms)? {
            Solver::Sparse(coder) => {
                let unconverged =
                    self.encode(coder, signals, atoms, progress, |first, codes| {
                        if first == 0 { all.codes = codes } else { all.codes.append(&codes) }
                    })?;
                all.unconverged = unconverged;
            }
            Solver::Dense(solver) => {
                let size = block_rows(atoms);
                for first in (0..signals.rows()).step_by(size) {
                    let block = signals.slice(first..first + size);
                    let mut dense = Matrix::try_zeros("the codes", block.rows(), atoms.rows())?;
                    solver.solve(first, block, atoms, dense.values_mut())?;
                    all.codes.append(&SparseCodes::from_dense(dense.view()));
                    progress.report("coding", first + block.rows(), signals.rows(), None)?;
                }
            }
        }
        Ok(all)
    }

    /// Writes the signals × atoms codes over `zeros`, and lists the rows that missed the coder's goal.
    pub fn dense<T: Real>(
        &self,
        signals: View<T>,
        atoms: View<T>,
        zeros: &mut [T],
        progress: &mut dyn Progress,
    ) -> Result<Vec<usize>> {
        let (solver, width) = (self.solver(signals, atoms)?, atoms.rows());
        check::size("values in the codes", signals.rows().saturating_mul(width), zeros.len())?;
        match solver {
            Solver::Sparse(coder) => {
                self.encode(coder, signals, atoms, progress, |first, codes| {
                    // The first touch of fresh pages takes longer than the writing, so threads share it.
                    let rows = zeros[first * width..][..codes.rows() * width].par_chunks_mut(width);
                    rows.with_min_len(16 * TILE_ROWS).enumerate().for_each(|(row, out)| {
                        let (used, values) = codes.row(row);
                        used.iter()
                            .zip(values)
                            .for_each(|(&atom, &code)| out[atom as usize] = code);
                    });
                })
            }
            Solver::Dense(solver) => {
                let size = block_rows(atoms);
                for (first, out) in (0..).step_by(size).zip(zeros.chunks_mut(size * width)) {
                    let block = signals.slice(first..first + size);
                    solver.solve(first, block, atoms, out)?;
                    progress.report("coding", first + block.rows(), signals.rows(), None)?;
                }
                Ok(Vec::new())
            }
        }
    }

    fn encode<T: Real>(
        &self,
        coder: AnyCoder,
        signals: View<T>,
        atoms: View<T>,
        progress: &mut dyn Progress,
        mut take: impl FnMut(usize, SparseCodes<T>),
    ) -> Result<Vec<usize>> {
        let encoder = coder.prepare(&Dictionary::new(atoms.cast())?)?;
        let nan = if self.missing { Nan::Missing } else { Nan::Refused };
        let mut unconverged = Vec::new();
        encoder.encode_into(&signals, nan, progress, |first, block| {
            unconverged.extend(block.unconverged.iter().map(|row| first + row));
            take(first, block.codes);
            Ok::<_, Error>(())
        })?;
        Ok(unconverged)
    }

    /// The library's coder for signals of so many features, if the algorithm is one of them.
    pub(super) fn coder(&self, features: usize) -> Result<Option<AnyCoder>> {
        let Self { algorithm, l2, max_residual, positive, .. } = *self;
        // scikit-learn's words, which its users match on.
        require!(
            !positive || !matches!(algorithm, Algorithm::Omp | Algorithm::Lars),
            "Positive constraint not supported for '{algorithm}' coding method. \
             'ormp' and 'lasso_lars' take it"
        );
        let counts =
            algorithm.takes("nonzeros") && (self.nonzeros.is_some() || max_residual.is_none());
        let settings = CoderSettings {
            nonzeros: counts.then(|| self.most_atoms(features)),
            max_residual,
            l1: algorithm.takes("l1").then(|| self.weight()),
            l2: l2.filter(|&l2| l2 != 0.0),
            shortlist: self.shortlist.unwrap_or(false),
            ..CoderSettings::default()
        };
        for setting in settings.given() {
            require!(algorithm.takes(setting), "`{setting}` does not apply to '{algorithm}'");
        }
        let settings = CoderSettings { nonnegative: positive, ..settings };
        Ok(algorithm.kind().map(|kind| kind.coder(&settings)).transpose()?)
    }

    fn most_atoms(&self, features: usize) -> usize {
        self.nonzeros.unwrap_or((features / 10).max(1))
    }

    fn weight(&self) -> f64 {
        self.alpha.unwrap_or(1.0)
    }

    fn solver<T: Real>(&self, signals: View<T>, atoms: View<T>) -> Result<Solver> {
        let what = "features in a signal, as in an atom (both are rows)";
        check::size(what, atoms.columns(), signals.columns())?;
        if let Some(coder) = self.coder(signals.columns())? {
            return Ok(Solver::Sparse(coder));
        }
        require!(!self.missing, "'{}' cannot code signals with missing values", self.algorithm);
        atoms.validate("dictionary")?;
        Ok(Solver::Dense(if self.algorithm == Algorithm::Lars {
            let steps = self.most_atoms(signals.columns());
            Dense::LeastAngle(LeastAngle::new(atoms, steps, signals.rows())?)
        } else {
            check::non_negative("alpha", self.weight())?;
            Dense::Threshold { alpha: self.weight(), positive: self.positive }
        }))
    }
}

fn block_rows<T: Real>(atoms: View<T>) -> usize {
    (BLOCK_VALUES / atoms.rows()).max(16 * TILE_ROWS)
}

enum Solver {
    Sparse(AnyCoder),
    Dense(Dense),
}

/// The algorithms that only scikit-learn's users ask for.
enum Dense {
    LeastAngle(LeastAngle),
    Threshold { alpha: f64, positive: bool },
}

impl Dense {
    /// Codes a block of signals, whose first row has the number `first`, over zeros.
    fn solve<T: Real>(
        &self,
        first: usize,
        block: View<T>,
        atoms: View<T>,
        out: &mut [T],
    ) -> Result<()> {
        let solve = |(tile, out): (usize, &mut [T])| {
            let signals = block.slice(tile * TILE_ROWS..(tile + 1) * TILE_ROWS);
            let placed = |error: deepdict_core::Error| error.after_rows(first + tile * TILE_ROWS);
            signals.validate("signals").map_err(placed)?;
            match *self {
                Self::LeastAngle(ref solver) => solver.solve(signals, out),
                Self::Threshold { alpha, positive } => {
                    linalg::multiply_into(out, signals, atoms.t());
                    shrink(out, T::of(alpha), positive);
                }
            }
            View::new(signals.rows(), atoms.rows(), out)?.validate("the codes").map_err(placed)
        };
        let tiles = out.par_chunks_mut(TILE_ROWS * atoms.rows()).enumerate();
        Ok(tiles.map(solve).find_first(Result::is_err).unwrap_or(Ok(()))?)
    }
}

fn shrink<T: Real>(values: &mut [T], by: T, positive: bool) {
    let least = if positive { T::min_value() } else { -by };
    simd::vectorised(
        #[inline(always)]
        || values.iter_mut().for_each(|value| *value -= value.min(by).max(least)),
    );
}
