//! The pass over all atoms that finds the next one for pursuit.

use crate::batch::is_single;
use crate::scan::{Best, Block};
use deepdict_core::Real;
use deepdict_core::simd::Lanes;

/// In `f32`, a smaller squared distance from the chosen atoms is rounding, and divides as this.
const LEAST_SQUARE_F32: f64 = 1e-6;

/// A search for the highest squared correlation, less rounding noise, over a squared length.
#[derive(Clone, Copy)]
pub(super) struct Search<T, L: Lanes<T>> {
    pub lanes: L,
    pub best: Best<T, L>,
    /// Minus the squared correlation that rounding alone can give.
    pub noise: L::Vector,
    pub least_pivot: T,
    /// Whether only positive correlations count.
    pub nonnegative: bool,
}

impl<T: Real, L: Lanes<T>> Search<T, L> {
    #[inline(always)]
    pub fn offer(&mut self, correlations: &Block<T, L>, squares: Option<&Block<T, L>>) {
        let (lanes, mut correlations) = (self.lanes, *correlations);
        if self.nonnegative {
            for correlation in &mut correlations {
                *correlation = lanes.max(*correlation, lanes.zero());
            }
        }
        for i in 0..4 {
            let mut score = lanes.mul_add(correlations[i], correlations[i], self.noise);
            if let Some(squares) = squares {
                score = if is_single::<T>() {
                    // A nearly dependent atom may win, which sends the signal to f64.
                    lanes.div(score, lanes.max(squares[i], lanes.splat(T::of(LEAST_SQUARE_F32))))
                } else {
                    let usable =
                        lanes.greater(squares[i], lanes.splat(self.least_pivot * T::of(2.0)));
                    lanes.select(usable, lanes.div(score, squares[i]), lanes.zero())
                };
            }
            self.best.offer(score);
        }
    }

    /// Removes one direction from a block of atoms, whose components `along` it are given, and
    /// from the signal, whose component is `coordinate`. Then offers the block.
    #[inline(always)]
    pub fn deflate(
        &mut self,
        along: &Block<T, L>,
        coordinate: T,
        correlations: &mut Block<T, L>,
        squares: Option<&mut Block<T, L>>,
    ) {
        crate::scan::subtract(self.lanes, correlations, coordinate, along);
        let Some(squares) = squares else { return self.offer(correlations, None) };
        for i in 0..4 {
            squares[i] = self.lanes.neg_mul_add(along[i], along[i], squares[i]);
        }
        self.offer(correlations, Some(squares));
    }
}
