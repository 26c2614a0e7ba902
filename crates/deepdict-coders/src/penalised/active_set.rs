//! The exact solver. The most violated atom enters, while the active ones stay at their optimum
//! and leave when their codes reach zero. An atom in the span of the active ones pushes one of
//! them out before it is added, so the system is never singular.

use super::inverse_factor::InverseFactor;
use super::problem::{Problem, Solver};
use crate::batch::is_single;
use crate::scan::Best;
use deepdict_core::Real;
use deepdict_core::simd::{self, Aligned, Lanes};

const FIRST_CAPACITY: usize = 48;
const MOST_REFINEMENTS: usize = 12;

pub(super) struct ActiveSet<T> {
    atoms: Vec<u32>,
    /// The active atoms' codes, then zeros.
    codes: Aligned<T>,
    /// The side of zero that each code must keep to.
    signs: Aligned<T>,
    right: Aligned<T>,
    factor: InverseFactor<T>,
    pulls: Aligned<T>,
}

impl<T: Real> Solver<T> for ActiveSet<T> {
    #[inline(always)]
    fn minimise<L: Lanes<T>>(&mut self, lanes: L, problem: &Problem<T>) -> bool {
        self.pulls.resize(problem.size(), T::zero());
        self.codes[..self.atoms.len()].fill(T::zero());
        self.atoms.clear();
        self.factor.clear(lanes);
        let mut refinements = 0;
        for _ in 0..100 + 20 * problem.size() {
            let codes = &self.codes[..self.atoms.len()];
            let worst = problem.pull(lanes, &self.atoms, codes, &mut self.pulls);
            let floor = problem.conditions.floor(codes);
            let worst = worst.filter(|&(_, excess)| excess > floor).map(|(atom, _)| atom as u32);
            if let Some(atom) = worst
                && !self.atoms.iter().fold(false, |found, &active| found | (active == atom))
            {
                if !self.enter(lanes, problem, atom as usize) {
                    return false;
                }
            } else if problem.imbalance(&self.atoms, codes, &self.pulls) <= floor + floor {
                return problem.is_precise(&self.atoms, codes)
                    && !problem.has_twins(lanes, &self.atoms, codes, &self.pulls, codes.len());
            } else if refinements < MOST_REFINEMENTS {
                refinements += 1;
                self.refine(lanes, problem);
            } else {
                break;
            }
        }
        false
    }

    fn solution(&self) -> (&[u32], &[T]) {
        (&self.atoms, &self.codes[..self.atoms.len()])
    }
}

impl<T: Real> ActiveSet<T> {
    pub fn new() -> Self {
        let row = || simd::zeros(FIRST_CAPACITY);
        let factor = InverseFactor::new(FIRST_CAPACITY);
        Self { atoms: Vec::new(), codes: row(), signs: row(), right: row(), factor, pulls: row() }
    }

    /// Raises an atom's code from zero until its pull is balanced. Fails if the atom is then
    /// too close to the span of the others for this precision.
    #[inline(always)]
    fn enter<L: Lanes<T>>(&mut self, lanes: L, problem: &Problem<T>, atom: usize) -> bool {
        if self.atoms.len() + 1 == self.factor.capacity() {
            self.factor.grow();
            for row in [&mut self.codes, &mut self.signs, &mut self.right] {
                row.resize(self.factor.capacity(), T::zero());
            }
        }
        let (row, sign) = (problem.row(atom), T::one().copysign(self.pulls[atom]));
        let mut excess = self.pulls[atom].abs() - problem.thresholds[atom];
        let mut code = T::zero();
        loop {
            for (entry, &active) in self.right.iter_mut().zip(&self.atoms) {
                *entry = row[active as usize];
            }
            let pivot = (row[atom] - self.factor.solve(lanes, &self.right)).max(T::zero());
            if let Some((leaving, rate)) = self.first_to_vanish(lanes, sign)
                && rate * excess > pivot
            {
                let step = rate.recip();
                self.advance(lanes, sign * step);
                self.remove(lanes, leaving);
                (code, excess) = (code + step, (excess - step * pivot).max(T::zero()));
                continue;
            }
            let usable = pivot > row[atom] * T::of(if is_single::<T>() { 1e-5 } else { 1e-12 });
            let last = self.atoms.len();
            if usable {
                self.advance(lanes, sign * excess / pivot);
                self.factor.push(pivot);
                code += excess / pivot;
            }
            self.atoms.push(atom as u32);
            (self.codes[last], self.signs[last]) = (sign * code, sign);
            return usable;
        }
    }

    /// Takes a Newton step on the active atoms, to undo the drift that rounding causes.
    #[inline(always)]
    fn refine<L: Lanes<T>>(&mut self, lanes: L, problem: &Problem<T>) {
        for (at, &atom) in self.atoms.iter().enumerate() {
            let atom = atom as usize;
            self.right[at] = self.signs[at] * problem.thresholds[atom] - self.pulls[atom];
        }
        self.factor.solve(lanes, &self.right);
        let blocked = self.first_to_vanish(lanes, T::one()).filter(|&(_, rate)| rate >= T::one());
        self.advance(lanes, blocked.map_or(T::one(), |(_, rate)| rate.recip()));
        if let Some((leaving, _)) = blocked {
            self.remove(lanes, leaving);
        }
    }

    /// Which code reaches zero first on advancing by steps of this sign, and 1 over that step.
    #[inline(always)]
    fn first_to_vanish<L: Lanes<T>>(&self, lanes: L, sign: T) -> Option<(usize, T)> {
        let (sign, tiny) = (lanes.splat(sign), lanes.splat(T::of(1e-25)));
        let (codes, signs) = (L::vectors(&self.codes), L::vectors(&self.signs));
        let direction = L::vectors(&self.factor.solution);
        let mut best = Best::new(lanes);
        for at in 0..self.atoms.len().div_ceil(L::WIDTH) {
            let fall = lanes.mul(lanes.mul(direction[at], sign), signs[at]);
            best.offer(lanes.div(fall, lanes.max(lanes.mul(codes[at], signs[at]), tiny)));
        }
        best.finish()
    }

    /// `codes −= step · solution`, with no code crossing zero by rounding.
    #[inline(always)]
    fn advance<L: Lanes<T>>(&mut self, lanes: L, step: T) {
        let (codes, signs) = (L::vectors_mut(&mut self.codes), L::vectors(&self.signs));
        let direction = L::vectors(&self.factor.solution);
        for at in 0..self.atoms.len().div_ceil(L::WIDTH) {
            let moved = lanes.neg_mul_add(lanes.splat(step), direction[at], codes[at]);
            codes[at] = lanes.mul(lanes.max(lanes.mul(moved, signs[at]), lanes.zero()), signs[at]);
        }
    }

    #[inline(always)]
    fn remove<L: Lanes<T>>(&mut self, lanes: L, at: usize) {
        self.factor.swap_remove(lanes, at);
        self.atoms.swap_remove(at);
        let last = self.atoms.len();
        (self.codes[at], self.signs[at]) = (self.codes[last], self.signs[last]);
        self.codes[last] = T::zero();
    }
}
