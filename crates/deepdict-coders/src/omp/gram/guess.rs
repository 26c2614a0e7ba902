//! Guesses a pursuit's next few atoms among the runners-up of its last search.

use crate::omp::Omp;
use crate::omp::frame::Frame;
use crate::scan::WIDEST;
use deepdict_core::Real;
use deepdict_core::simd::Lanes;

/// Steps in a pass. A fourth is right too seldom, and would not fit in the registers.
pub(super) const GUESSED: usize = 3;
/// An atom nearer than this to the span of the others is left to a single, careful step.
const LEAST_PIVOT: f64 = 1e-2;

/// One step of pursuit, before its pass over the atoms.
#[derive(Clone, Default)]
pub(super) struct Step<T> {
    pub atom: usize,
    /// The atom's row of the Cholesky factor, with a reciprocal on the diagonal.
    pub factor: Vec<T>,
    pub correlation: T,
    pub pivot: T,
}

impl<T: Real> Step<T> {
    /// The signal's coordinate along the new direction.
    #[inline(always)]
    pub fn coordinate(&self) -> T {
        self.correlation * self.factor[self.factor.len() - 1]
    }
}

#[derive(Default)]
pub(super) struct Guesser<T: Real> {
    /// The best atom that each lane of the last search saw.
    pub candidates: [usize; WIDEST],
    pub frame: Frame<T>,
    pub steps: [Step<T>; GUESSED],
}

impl<T: Real> Guesser<T> {
    /// Fills `steps`, starting with `next`, and says whether it could. `frame` must be that of the
    /// candidates, and `row` gives an atom's row of the Gram matrix.
    #[inline(always)]
    pub fn guess<'a, L: Lanes<T>>(
        &mut self,
        lanes: L,
        coder: &Omp,
        next: usize,
        row: impl Fn(usize) -> &'a [T],
    ) -> bool {
        let Self { candidates, frame, steps } = self;
        let mut lane = next % L::WIDTH;
        for (at, step) in steps.iter_mut().enumerate() {
            (step.atom, step.correlation, step.pivot) =
                (candidates[lane], frame.correlations[lane], frame.squares[lane]);
            if step.pivot < T::of(LEAST_PIVOT) {
                return false;
            }
            step.factor.clear();
            step.factor.extend(frame.components(lane).chain([step.pivot.sqrt().recip()]));
            if at + 1 < GUESSED {
                let row = row(step.atom);
                let mut products = [T::zero(); WIDEST];
                for lane in 0..WIDEST {
                    products[lane] = row[candidates[lane]];
                }
                frame.add(lanes, &products, &step.factor, step.coordinate());
                let least = (T::zero(), T::of(LEAST_PIVOT));
                let Some(best) = frame.best(lanes, coder, least) else { return false };
                lane = best;
            }
        }
        true
    }
}
