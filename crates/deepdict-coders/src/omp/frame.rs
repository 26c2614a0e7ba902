//! A few atoms, one in each lane, seen from the span of the chosen ones.

use super::{Omp, Rule};
use crate::scan::{Best, WIDEST, combine};
use deepdict_core::Real;
use deepdict_core::simd::{self, Aligned, Lanes};

pub(super) struct Frame<T> {
    /// With the residual.
    pub correlations: Aligned<T>,
    /// Squared distances from the span.
    pub squares: Aligned<T>,
    /// A row for each orthonormal direction of the span.
    components: Aligned<T>,
    directions: usize,
}

impl<T: Real> Default for Frame<T> {
    fn default() -> Self {
        let [correlations, squares, components] = [0; 3].map(simd::zeros);
        Self { correlations, squares, components, directions: 0 }
    }
}

impl<T: Real> Frame<T> {
    /// Starts on atoms of unit length, with room for so many directions. `correlations` must fill
    /// whole vectors.
    #[inline(always)]
    pub fn start(&mut self, correlations: &[T], directions: usize) {
        debug_assert!(correlations.len().is_multiple_of(WIDEST));
        self.correlations.resize(correlations.len(), T::zero());
        self.correlations.copy_from_slice(correlations);
        self.squares.resize(correlations.len(), T::zero());
        self.squares.fill(T::one());
        let room = self.components.len().max(directions * correlations.len());
        self.components.resize(room, T::zero());
        self.directions = 0;
    }

    /// One atom's components along the directions.
    #[inline(always)]
    pub fn components(&self, lane: usize) -> impl Iterator<Item = T> {
        let rows = self.components.chunks_exact(self.squares.len());
        rows.take(self.directions).map(move |row| row[lane])
    }

    /// Adds the direction of a chosen atom, and takes `coordinate` of it off the residual.
    ///
    /// `products` are that atom's with the frame's. `factor` is its row of the Cholesky factor, with
    /// a reciprocal on the diagonal.
    #[inline(always)]
    pub fn add<L: Lanes<T>>(&mut self, lanes: L, products: &[T], factor: &[T], coordinate: T) {
        let (width, done) = (self.squares.len(), self.directions);
        let (earlier, later) = self.components.split_at_mut(done * width);
        if done == 0 {
            later[..width].fill(T::zero());
        } else {
            combine(lanes, &mut later[..width], &factor[..done], earlier, width);
        }
        let (inverse, coordinate) = (lanes.splat(factor[done]), lanes.splat(coordinate));
        let state = L::vectors_mut(&mut self.correlations)
            .iter_mut()
            .zip(L::vectors_mut(&mut self.squares));
        let row = L::vectors_mut(later).iter_mut().zip(L::vectors(products));
        for ((correlation, square), (along, &product)) in state.zip(row) {
            *along = lanes.mul(lanes.sub(product, *along), inverse);
            *correlation = lanes.neg_mul_add(coordinate, *along, *correlation);
            *square = lanes.neg_mul_add(*along, *along, *square);
        }
        self.directions += 1;
    }

    /// Adds a direction that the correlations are already without, given the components along it.
    #[inline(always)]
    pub fn add_known(&mut self, components: [T; WIDEST]) {
        self.components[self.directions * WIDEST..][..WIDEST].copy_from_slice(&components);
        for (square, along) in self.squares[..WIDEST].iter_mut().zip(components) {
            *square -= along * along;
        }
        self.directions += 1;
    }

    /// The lane of the atom that the coder prefers, of those whose correlation and square pass `least`.
    #[inline(always)]
    pub fn best<L: Lanes<T>>(&self, lanes: L, coder: &Omp, least: (T, T)) -> Option<usize> {
        let mut best = Best::new(lanes);
        for (&signed, &square) in
            L::vectors(&self.correlations).iter().zip(L::vectors(&self.squares))
        {
            let correlation = if coder.nonnegative { signed } else { lanes.abs(signed) };
            let score = match coder.rule {
                Rule::Correlation => correlation,
                Rule::ErrorReduction => lanes.div(lanes.mul(correlation, correlation), square),
            };
            let margin = lanes.min(
                lanes.sub(correlation, lanes.splat(least.0)),
                lanes.sub(square, lanes.splat(least.1)),
            );
            best.offer(lanes.select(lanes.greater(margin, lanes.zero()), score, lanes.zero()));
        }
        best.finish().map(|(lane, _)| lane)
    }
}
