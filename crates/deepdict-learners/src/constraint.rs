//! The set in which atoms must lie.

use deepdict_core::{Real, linalg};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Constraint {
    /// Whether every entry is zero or above.
    pub nonnegative: bool,
    /// Whether atoms have length 1. Codes that add up to 1 cannot make up for a length, so their
    /// atoms keep the signals' own units.
    pub unit: bool,
}

impl Constraint {
    #[cfg(any(test, feature = "task-driven"))]
    pub const UNIT: Self = Self { nonnegative: false, unit: true };

    /// Zeroes the entries that may not be negative.
    #[inline(always)]
    pub fn clip<T: Real>(self, atom: &mut [T]) {
        if self.nonnegative {
            atom.iter_mut().for_each(|x| *x = if *x > T::zero() { *x } else { T::zero() });
        }
    }

    /// Moves an atom to the nearest point of the set, and says whether there is just one.
    #[inline(always)]
    pub fn project<T: Real>(self, atom: &mut [T]) -> bool {
        self.clip(atom);
        !self.unit || linalg::normalise(atom) > 0.0
    }

    /// Makes a new atom of a direction whose sign means nothing, and says whether it is not zero.
    pub fn adopt<T: Real>(self, atom: &mut [T]) -> bool {
        let signed_square = |x: &T| x.wide() * x.wide().abs();
        if self.nonnegative && self.unit && atom.iter().map(signed_square).sum::<f64>() < 0.0 {
            atom.iter_mut().for_each(|x| *x = -*x);
        }
        self.project(atom) && linalg::norm(atom) > 0.0
    }
}
