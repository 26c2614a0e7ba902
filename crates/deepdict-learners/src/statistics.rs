//! The sums through which MOD and online learning see their signals, and the atoms that they imply.

use crate::constraint::Constraint;
use deepdict_core::{Matrix, Real, Result, SparseCodes, Team, View, linalg, simd};
use rayon::prelude::*;

/// Codes denser than one in this many are summed by matrix products.
const DENSE_FROM: usize = 8;
const DENSE_ROWS: usize = 2048;
/// Values that repay waking another thread.
const CLEARED_TOGETHER: usize = 1 << 18;

/// `AᵀA` and `AᵀX`, for codes `A` of signals `X`. Sums over parts of the data simply add.
#[derive(Clone)]
pub(crate) struct Statistics {
    /// `AᵀA`: atoms × atoms.
    pub pairs: Matrix<f64>,
    /// `AᵀX`: atoms × features.
    pub targets: Matrix<f64>,
}

impl Statistics {
    pub fn new(atoms: usize, features: usize) -> Self {
        Self { pairs: Matrix::zeros(atoms, atoms), targets: Matrix::zeros(atoms, features) }
    }

    /// Sets the sums to zero. Writing to fresh pages before reading them also halves their faults.
    pub fn clear(&mut self) {
        for sums in [&mut self.pairs, &mut self.targets] {
            sums.values_mut().par_chunks_mut(CLEARED_TOGETHER).for_each(|part| part.fill(0.0));
        }
    }

    /// Adds signals and their codes, each signal counting `weight` times.
    pub fn add<T: Real>(&mut self, signals: View<T>, codes: &SparseCodes<T>, weight: f64) {
        if codes.values().len() * DENSE_FROM > codes.rows() * codes.columns() {
            self.add_dense(signals, codes, weight);
        } else {
            self.add_sparse(signals, codes, weight);
        }
    }

    /// Replaces this rank's sums by those of all ranks.
    pub fn sum(&mut self, team: &dyn Team) -> Result<()> {
        team.sum(self.pairs.values_mut())?;
        team.sum(self.targets.values_mut())
    }

    /// Like [`Self::add`], for all ranks' shares of some signals.
    pub fn add_shares<T: Real>(
        &mut self,
        own: View<T>,
        codes: &SparseCodes<T>,
        weight: f64,
        team: &dyn Team,
    ) -> Result<()> {
        // Rank 0 alone brings the earlier sums, so that they count once.
        if team.rank() > 0 {
            self.clear();
        }
        self.add(own, codes, weight);
        self.sum(team)
    }

    /// Each thread owns some atoms' rows and takes the signals in order, so the split is unseen.
    fn add_sparse<T: Real>(&mut self, signals: View<T>, codes: &SparseCodes<T>, weight: f64) {
        let (atoms, features) = (codes.columns(), signals.columns());
        let owned = atoms.div_ceil(rayon::current_num_threads());
        let pairs = self.pairs.values_mut().par_chunks_mut(owned * atoms);
        let targets = self.targets.values_mut().par_chunks_mut(owned * features);
        pairs.zip(targets).enumerate().for_each(|(part, (pairs, targets))| {
            simd::vectorised(
                #[inline(always)]
                || {
                    for (row, signal) in signals.iter().enumerate() {
                        let (used, values) = codes.row(row);
                        let below =
                            |end| used.iter().filter(|&&atom| (atom as usize) < end).count();
                        for at in below(part * owned)..below((part + 1) * owned) {
                            let own = used[at] as usize - part * owned;
                            let code = weight * values[at].wide();
                            let pairs = &mut pairs[own * atoms..][..atoms];
                            for (&other, value) in used.iter().zip(values) {
                                pairs[other as usize] += code * value.wide();
                            }
                            let targets = targets[own * features..].iter_mut();
                            targets.zip(signal).for_each(|(sum, x)| *sum += code * x.wide());
                        }
                    }
                },
            )
        });
    }

    fn add_dense<T: Real>(&mut self, signals: View<T>, codes: &SparseCodes<T>, weight: f64) {
        for first in (0..signals.rows()).step_by(DENSE_ROWS) {
            let block = signals.slice(first..first + DENSE_ROWS);
            let spread = || {
                let mut dense = Matrix::zeros(block.rows(), codes.columns());
                for row in 0..block.rows() {
                    let ((used, values), out) = (codes.row(first + row), dense.row_mut(row));
                    used.iter().zip(values).for_each(|(&at, code)| out[at as usize] = code.wide());
                }
                dense
            };
            let (dense, wide) = rayon::join(spread, || block.cast::<f64>());
            let (pairs, targets) = rayon::join(
                || linalg::product(dense.view().t(), &dense),
                || linalg::product(wide.view().t(), &dense).view().transposed(),
            );
            linalg::add_scaled(self.pairs.values_mut(), weight, pairs.values());
            linalg::add_scaled(self.targets.values_mut(), weight, targets.values());
        }
    }

    /// Drops an atom's past, once another has taken its place.
    pub fn forget(&mut self, atom: usize, old: &[f64]) {
        for other in 0..self.pairs.rows() {
            // The other atoms go on fitting what the old one left.
            let shared = std::mem::take(&mut self.pairs.row_mut(other)[atom]);
            linalg::add_scaled(self.targets.row_mut(other), -shared, old);
        }
        self.pairs.row_mut(atom).fill(0.0);
        self.targets.row_mut(atom).fill(0.0);
    }

    /// `AᵀX − AᵀA·D`, the direction in which the error falls fastest.
    pub fn descent(&self, atoms: &Matrix<f64>) -> Matrix<f64> {
        let mut descent = linalg::product(&self.pairs, atoms);
        let pairs = descent.values_mut().iter_mut().zip(self.targets.values());
        pairs.for_each(|(fitted, target)| *fitted = target - *fitted);
        descent
    }

    /// `‖X‖² − ‖X − AD‖²`, given the atoms' [`Self::descent`].
    pub fn explained(&self, atoms: &Matrix<f64>, descent: &Matrix<f64>) -> f64 {
        let along = |sums: &Matrix<f64>| linalg::dot(sums.values(), atoms.values());
        along(&self.targets) + along(descent)
    }

    /// The `W` that minimises `‖X − AW‖² + ridge·‖W‖²`.
    pub fn regress(mut self, ridge: f64) -> Result<Matrix<f64>> {
        (0..self.pairs.rows()).for_each(|atom| self.pairs.row_mut(atom)[atom] += ridge);
        linalg::solve_positive_definite(self.pairs.view(), self.targets.view())
    }

    /// Moves the atoms to the least-squares solution, then into the constraint's set, given their
    /// [`Self::descent`]. It spoils the sums.
    pub fn solve(
        &mut self,
        atoms: &mut Matrix<f64>,
        descent: Matrix<f64>,
        constraint: Constraint,
    ) -> Result<()> {
        let largest = (0..atoms.rows()).map(|atom| self.pairs.row(atom)[atom]).fold(0.0, f64::max);
        if largest == 0.0 {
            return Ok(());
        }
        // The damping holds atoms still along directions that the codes leave undetermined.
        for atom in 0..atoms.rows() {
            let own = &mut self.pairs.row_mut(atom)[atom];
            *own += 1e-9 * *own + 1e-13 * largest;
        }
        let mut moved = descent;
        linalg::solve_in_place(&mut self.pairs, &mut moved)?;
        linalg::add_scaled(moved.values_mut(), 1.0, atoms.values());
        for atom in 0..atoms.rows() {
            if constraint.project(moved.row_mut(atom)) {
                atoms.row_mut(atom).copy_from_slice(moved.row(atom));
            }
        }
        Ok(())
    }
}
