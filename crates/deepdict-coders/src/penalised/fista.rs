//! FISTA with restarts, on a working set of the atoms with nonzero codes and the most violated.

use super::problem::{Problem, Solver, UNREACHABLE};
use super::shortlist::Shortlist;
use crate::scan::{WIDEST, combine};
use deepdict_core::Real;
use deepdict_core::simd::{self, Aligned, Lanes};

pub(super) struct Accelerated<T> {
    max_iterations: usize,
    atoms: Vec<u32>,
    codes: Vec<T>,
    pulls: Aligned<T>,
    shortlist: Shortlist<T>,
    /// The working set's Gram matrix, and [`ROWS`] more rows of the same length.
    scratch: Aligned<T>,
}

const ROWS: usize = 7;

impl<T: Real> Solver<T> for Accelerated<T> {
    #[inline(always)]
    fn minimise<L: Lanes<T>>(&mut self, lanes: L, problem: &Problem<T>) -> bool {
        self.pulls.resize(problem.size(), T::zero());
        self.atoms.clear();
        self.codes.clear();
        let mut done = 0;
        loop {
            problem.pull(lanes, &self.atoms, &self.codes, &mut self.pulls);
            let floor = problem.conditions.floor(&self.codes);
            let imbalance = problem.imbalance(&self.atoms, &self.codes, &self.pulls);
            // Unlike the active set, FISTA can hold both of two twins.
            let twins = imbalance <= floor + floor
                && problem.has_twins(lanes, &self.atoms, &self.codes, &self.pulls, 0);
            self.atoms.iter().for_each(|&atom| self.pulls[atom as usize] = T::zero());
            let active = self.atoms.len();
            let room = (active + 4 + active / 4).next_multiple_of(WIDEST) - active;
            let scores = (&self.pulls[..], problem.thresholds);
            self.shortlist.draw(lanes, &problem.conditions, scores, room, floor);
            let entering = &self.shortlist.entries;
            if entering.is_empty() && imbalance <= floor + floor {
                return !twins && problem.is_precise(&self.atoms, &self.codes);
            }
            if done >= self.max_iterations {
                return false;
            }
            // While the working set is still changing, a rough solution on it is enough.
            let excess = entering.iter().fold(T::zero(), |most, entry| most.max(entry.0));
            let worst = if entering.is_empty() { T::zero() } else { excess.max(imbalance) };
            let target = floor.max(T::of(0.05) * worst);
            self.atoms.extend(entering.iter().map(|entry| entry.1));
            let budget = (self.max_iterations - done).min(done.max(200));
            done += self.iterate(lanes, problem, target, budget);
        }
    }

    fn solution(&self) -> (&[u32], &[T]) {
        (&self.atoms, &self.codes)
    }
}

impl<T: Real> Accelerated<T> {
    pub fn new(max_iterations: usize) -> Self {
        let (atoms, codes, shortlist) = Default::default();
        Self {
            max_iterations,
            atoms,
            codes,
            shortlist,
            pulls: simd::zeros(0),
            scratch: simd::zeros(0),
        }
    }

    /// Iterates on the working set until no pull is off by more than `target`, drops the atoms
    /// whose codes are zero, and returns the number of iterations.
    #[inline(always)]
    fn iterate<L: Lanes<T>>(
        &mut self,
        lanes: L,
        problem: &Problem<T>,
        target: T,
        budget: usize,
    ) -> usize {
        let (size, span) = (self.atoms.len(), self.atoms.len().next_multiple_of(L::WIDTH));
        self.scratch.clear();
        self.scratch.resize((size + ROWS) * span, T::zero());
        let (gram, rest) = self.scratch.split_at_mut(size * span);
        let mut rest = rest.chunks_exact_mut(span);
        let [correlations, thresholds, curvatures, steps, codes, ahead, pushes]: [_; ROWS] =
            std::array::from_fn(|_| rest.next().unwrap_or_default());
        thresholds.fill(T::of(UNREACHABLE));
        for (at, (&atom, out)) in self.atoms.iter().zip(gram.chunks_exact_mut(span)).enumerate() {
            let row = problem.row(atom as usize);
            out.iter_mut().zip(&self.atoms).for_each(|(to, &other)| *to = row[other as usize]);
            correlations[at] = problem.correlations[atom as usize];
            thresholds[at] = problem.thresholds[atom as usize];
        }
        codes[..self.codes.len()].copy_from_slice(&self.codes);
        ahead.copy_from_slice(codes);
        // The diagonal matrix of absolute row sums bounds the Gram matrix, by Gershgorin's theorem.
        let [curvatures, steps] = [L::vectors_mut(curvatures), L::vectors_mut(steps)];
        for (at, (curvature, step)) in curvatures.iter_mut().zip(&mut *steps).enumerate() {
            *curvature = lanes.splat(T::of(1e-25));
            for row in gram.chunks_exact(span) {
                *curvature = lanes.add(*curvature, lanes.abs(L::vectors(row)[at]));
            }
            *step = lanes.div(lanes.splat(T::one()), *curvature);
        }

        let (correlations, thresholds) = (L::vectors(correlations), L::vectors(thresholds));
        let below =
            lanes.splat(if problem.conditions.nonnegative { T::of(-1e30) } else { T::zero() });
        let share = lanes.splat(problem.conditions.share * T::of(0.5));
        let (mut done, mut run) = (0, T::zero());
        while done < budget {
            combine(lanes, pushes, &ahead[..size], gram, span);
            let (codes, ahead, pushes) =
                (L::vectors_mut(codes), L::vectors_mut(ahead), L::vectors(pushes));
            let momentum = lanes.splat(run / (run + T::of(3.0)));
            let (mut worst, mut downhill) = (lanes.zero(), lanes.zero());
            for at in 0..codes.len() {
                let pull = lanes.sub(correlations[at], pushes[at]);
                let free = lanes.mul_add(ahead[at], curvatures[at], pull);
                let held =
                    lanes.max(lanes.min(free, thresholds[at]), lanes.sub(below, thresholds[at]));
                let net = lanes.sub(pull, held);
                let moved = lanes.mul_add(net, steps[at], ahead[at]);
                let code = lanes.select(lanes.equal(free, held), lanes.zero(), moved);
                let change = lanes.sub(code, codes[at]);
                worst = lanes.max(worst, lanes.neg_mul_add(share, thresholds[at], lanes.abs(net)));
                downhill = lanes.mul_add(net, change, downhill);
                (codes[at], ahead[at]) = (code, lanes.mul_add(momentum, change, code));
            }
            (done, run) = (done + 1, run + T::one());
            if lanes.bits(lanes.greater(worst, lanes.splat(target))) == 0 {
                break;
            }
            if lanes.reduce_sum(downhill) < T::zero() {
                ahead.copy_from_slice(codes);
                run = T::zero();
            }
        }

        let keep = |code: &T| {
            if problem.conditions.nonnegative { *code > T::zero() } else { !code.is_zero() }
        };
        let mut found = codes.iter();
        self.atoms.retain(|_| found.next().is_some_and(keep));
        self.codes.clear();
        self.codes.extend(codes[..size].iter().copied().filter(keep));
        done
    }
}
