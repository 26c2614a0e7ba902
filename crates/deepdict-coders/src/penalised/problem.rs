//! One signal's problem in terms of a Gram matrix, and its optimality conditions.
//!
//! The *pull* on an atom is minus the gradient of the objective's smooth part. At the minimum
//! it equals the atom's threshold (its l1 weight), with the code's sign, where the code is not
//! zero, and is no larger elsewhere. If it is everywhere within a share `s` of the threshold
//! from that, the relative duality gap is at most about `2s`.

use super::Goal;
use crate::atoms::Atoms;
use crate::batch::is_single;
use crate::scan::{Best, blocks, blocks_mut, ones, subtract};
use deepdict_core::Real;
use deepdict_core::simd::{self, Kernel, Lanes};

/// A threshold that no pull reaches, as signals and atoms have moderate lengths.
pub(super) const UNREACHABLE: f64 = 1e8;

/// A method for one [`Problem`] at a time, with its scratch space.
pub(super) trait Solver<T: Real>: Sized {
    /// Solves the problem, and says whether it reached the tolerance.
    fn solve(&mut self, problem: &Problem<T>) -> bool {
        struct Solve<'a, T, S> {
            solver: &'a mut S,
            problem: &'a Problem<'a, T>,
        }
        impl<T: Real, S: Solver<T>> Kernel<T> for Solve<'_, T, S> {
            type Output = bool;

            #[inline(always)]
            fn run<L: Lanes<T>>(self, lanes: L) -> bool {
                self.solver.minimise(lanes, self.problem)
            }
        }
        T::dispatch(Solve { solver: self, problem })
    }

    /// [`Self::solve`] with the given vectors. Mark it `#[inline(always)]`.
    fn minimise<L: Lanes<T>>(&mut self, lanes: L, problem: &Problem<T>) -> bool;

    /// The atoms and codes of the last solution, in no order.
    fn solution(&self) -> (&[u32], &[T]);
}

/// When a signal's codes are good enough.
#[derive(Clone, Copy)]
pub(super) struct Conditions<T> {
    /// The signal's length.
    pub norm: T,
    /// The share of its threshold by which a pull may be off.
    pub share: T,
    /// How far any pull may be off, besides.
    allowance: T,
    pub nonnegative: bool,
}

impl<T: Real> Conditions<T> {
    pub fn new(goal: &Goal, norm: f64) -> Self {
        let allowance = if goal.penalty.l1 > 0.0 { 0.0 } else { 1e-4 * goal.tolerance * norm };
        Self {
            norm: T::of(norm),
            share: T::of(goal.tolerance / 2.0),
            allowance: T::of(allowance),
            nonnegative: goal.penalty.nonnegative,
        }
    }

    /// The rounding error of a pull.
    #[inline(always)]
    fn noise(&self, codes: &[T]) -> T {
        T::of(2.0) * T::epsilon() * codes.iter().fold(self.norm, |sum, code| sum + code.abs())
    }

    /// The largest excess that counts as none.
    #[inline(always)]
    pub fn floor(&self, codes: &[T]) -> T {
        self.noise(codes).max(self.allowance)
    }

    /// How far the pull on atoms with zero codes exceeds what is allowed.
    #[inline(always)]
    pub fn excess<L: Lanes<T>>(
        &self,
        lanes: L,
        pull: L::Vector,
        threshold: L::Vector,
    ) -> L::Vector {
        let pull = if self.nonnegative { pull } else { lanes.abs(pull) };
        lanes.neg_mul_add(threshold, lanes.splat(T::one() + self.share), pull)
    }
}

/// Fills in the l1 weight of each scaled atom, for a signal that was multiplied by `scale`.
pub(super) fn set_thresholds<T: Real>(
    thresholds: &mut [T],
    goal: &Goal,
    atoms: &Atoms<T>,
    scale: f64,
) {
    let level = goal.penalty.l1 * scale;
    let (real, padding) = thresholds.split_at_mut(atoms.count());
    simd::vectorised(
        #[inline(always)]
        || {
            for (threshold, atom_scale) in real.iter_mut().zip(&atoms.scales) {
                let weight = level * atom_scale;
                *threshold = T::of(if weight < UNREACHABLE { weight } else { UNREACHABLE });
            }
        },
    );
    padding.fill(T::of(UNREACHABLE));
}

/// `min ½ aGaᵀ − a·correlations + Σ thresholds·|a|`, over a whole number of blocks of atoms.
pub(super) struct Problem<'a, T> {
    pub gram: &'a [T],
    pub correlations: &'a [T],
    pub thresholds: &'a [T],
    pub conditions: Conditions<T>,
}

impl<T: Real> Problem<'_, T> {
    #[inline(always)]
    pub fn size(&self) -> usize {
        self.correlations.len()
    }

    #[inline(always)]
    pub fn row(&self, atom: usize) -> &[T] {
        &self.gram[atom * self.size()..][..self.size()]
    }

    /// Computes the pull on every atom, and returns the atom with the largest positive excess.
    #[inline(always)]
    pub fn pull<L: Lanes<T>>(
        &self,
        lanes: L,
        atoms: &[u32],
        codes: &[T],
        pulls: &mut [T],
    ) -> Option<(usize, T)> {
        let (gram, correlations) = (blocks::<T, L>(self.gram), blocks::<T, L>(self.correlations));
        let outputs = blocks_mut::<T, L>(pulls).iter_mut().zip(blocks::<T, L>(self.thresholds));
        let mut best = Best::new(lanes);
        for (at, (&(mut pull), (out, thresholds))) in correlations.iter().zip(outputs).enumerate() {
            let column = &gram[at..];
            for (&atom, &code) in atoms.iter().zip(codes) {
                subtract(lanes, &mut pull, code, &column[atom as usize * correlations.len()]);
            }
            *out = pull;
            for i in 0..4 {
                best.offer(self.conditions.excess(lanes, pull[i], thresholds[i]));
            }
        }
        best.finish()
    }

    /// The most by which the pull on an atom with a nonzero code is further off than allowed.
    #[inline(always)]
    pub fn imbalance(&self, atoms: &[u32], codes: &[T], pulls: &[T]) -> T {
        atoms.iter().zip(codes).fold(T::zero(), |worst, (&atom, &code)| {
            let threshold = self.thresholds[atom as usize];
            let off = (pulls[atom as usize] - threshold.copysign(code)).abs();
            let off = off - self.conditions.share * threshold;
            if off < worst { worst } else { off }
        })
    }

    /// Whether `f32` had to choose between an active atom and another that is nearly the same.
    /// It looks only if more than `expected` atoms are at their thresholds.
    #[inline(always)]
    pub fn has_twins<L: Lanes<T>>(
        &self,
        lanes: L,
        atoms: &[u32],
        codes: &[T],
        pulls: &[T],
        expected: usize,
    ) -> bool {
        if !is_single::<T>() {
            return false;
        }
        let margin = lanes.splat(T::of(3.0) * self.conditions.noise(codes));
        let (pulls, thresholds) = (L::vectors(pulls), L::vectors(self.thresholds));
        let mut tied = 0;
        for (&pull, &threshold) in pulls.iter().zip(thresholds) {
            tied += reaches(lanes, pull, threshold, margin).count_ones() as usize;
        }
        if tied <= expected {
            return false;
        }
        for (at, (&pull, &threshold)) in pulls.iter().zip(thresholds).enumerate() {
            for lane in ones(reaches(lanes, pull, threshold, margin)) {
                let atom = at * L::WIDTH + lane;
                let row = self.row(atom);
                let alike = |other: usize| {
                    row[other].powi(2) > T::of(0.9999) * row[atom] * self.row(other)[other]
                };
                if atoms.iter().any(|&other| other as usize != atom && alike(other as usize)) {
                    return true;
                }
            }
        }
        false
    }

    /// Whether rounding is too small, beside the minimum, to hide a better solution.
    #[inline(always)]
    pub fn is_precise(&self, atoms: &[u32], codes: &[T]) -> bool {
        let gain = |(&atom, &code): (&u32, &T)| {
            code * self.correlations[atom as usize] - code.abs() * self.thresholds[atom as usize]
        };
        let twice_minimum = self.conditions.norm.powi(2) - atoms.iter().zip(codes).map(gain).sum();
        // The worst case is the noise times the codes' size; errors are rarely a hundredth of that.
        let noise = self.conditions.noise(codes);
        !is_single::<T>() || noise * noise <= T::of(4e-4) * T::epsilon() * twice_minimum
    }
}

/// The lanes whose pull is within `margin` of the threshold, or beyond it.
#[inline(always)]
fn reaches<T, L: Lanes<T>>(
    lanes: L,
    pull: L::Vector,
    threshold: L::Vector,
    margin: L::Vector,
) -> u32 {
    lanes.bits(lanes.greater(lanes.add(lanes.abs(pull), margin), threshold))
}
