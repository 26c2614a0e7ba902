//! The five transforms of F(4×4, 3×3), for the points 0, ±1, ±2 and ∞.

use deepdict_core::Real;
use deepdict_core::simd::Lanes;

/// A linear map from `IN` values to `OUT`.
pub(super) trait Transform<const IN: usize, const OUT: usize> {
    fn line<T: Real, L: Lanes<T>>(lanes: L, values: [L::Vector; IN]) -> [L::Vector; OUT];

    /// Transforms the rows and then the columns of a square. Places count row by row. `rows` is
    /// scratch, which the caller holds so that it is not cleared for every square.
    #[inline(always)]
    fn square<T: Real, L: Lanes<T>>(
        lanes: L,
        rows: &mut [[L::Vector; OUT]; IN],
        load: impl Fn(usize) -> L::Vector,
        mut store: impl FnMut(usize, L::Vector),
    ) {
        for y in 0..IN {
            let mut row = [lanes.zero(); IN];
            for x in 0..IN {
                row[x] = load(y * IN + x);
            }
            rows[y] = Self::line(lanes, row);
        }
        for x in 0..OUT {
            let mut column = [lanes.zero(); IN];
            for y in 0..IN {
                column[y] = rows[y][x];
            }
            let column = Self::line(lanes, column);
            for y in 0..OUT {
                store(y * OUT + x, column[y]);
            }
        }
    }
}

/// `factor·a + b`.
#[inline(always)]
fn scaled<T: Real, L: Lanes<T>>(lanes: L, factor: f64, a: L::Vector, b: L::Vector) -> L::Vector {
    lanes.mul_add(lanes.splat(T::of(factor)), a, b)
}

/// Bᵀ, from a tile's inputs to their spectrum.
pub(super) struct Input;

impl Transform<6, 6> for Input {
    #[inline(always)]
    fn line<T: Real, L: Lanes<T>>(lanes: L, d: [L::Vector; 6]) -> [L::Vector; 6] {
        let (near_even, near_odd) =
            (scaled(lanes, -4.0, d[2], d[4]), scaled(lanes, -4.0, d[1], d[3]));
        let (far_even, far_odd) = (lanes.sub(d[4], d[2]), lanes.sub(d[3], d[1]));
        [
            scaled(lanes, 4.0, d[0], lanes.sub(near_even, d[2])),
            lanes.add(near_even, near_odd),
            lanes.sub(near_even, near_odd),
            scaled(lanes, 2.0, far_odd, far_even),
            scaled(lanes, -2.0, far_odd, far_even),
            scaled(lanes, -4.0, far_odd, lanes.sub(d[5], d[3])),
        ]
    }
}

/// Aᵀ, from a product of spectra to a tile's outputs.
pub(super) struct Output;

impl Transform<6, 4> for Output {
    #[inline(always)]
    fn line<T: Real, L: Lanes<T>>(lanes: L, m: [L::Vector; 6]) -> [L::Vector; 4] {
        let (near_even, near_odd) = (lanes.add(m[1], m[2]), lanes.sub(m[1], m[2]));
        let (far_even, far_odd) = (lanes.add(m[3], m[4]), lanes.sub(m[3], m[4]));
        [
            lanes.add(lanes.add(m[0], near_even), far_even),
            scaled(lanes, 2.0, far_odd, near_odd),
            scaled(lanes, 4.0, far_even, near_even),
            scaled(lanes, 8.0, far_odd, lanes.add(near_odd, m[5])),
        ]
    }
}

/// A, the transpose of [`Output`].
pub(super) struct OutputAdjoint;

impl Transform<4, 6> for OutputAdjoint {
    #[inline(always)]
    fn line<T: Real, L: Lanes<T>>(lanes: L, y: [L::Vector; 4]) -> [L::Vector; 6] {
        let (near_even, near_odd) = (lanes.add(y[0], y[2]), lanes.add(y[1], y[3]));
        let (far_even, far_odd) = (scaled(lanes, 4.0, y[2], y[0]), scaled(lanes, 4.0, y[3], y[1]));
        [
            y[0],
            lanes.add(near_even, near_odd),
            lanes.sub(near_even, near_odd),
            scaled(lanes, 2.0, far_odd, far_even),
            scaled(lanes, -2.0, far_odd, far_even),
            y[3],
        ]
    }
}

/// G, from a window's weights to their spectrum.
pub(super) struct Weights;

impl Transform<3, 6> for Weights {
    #[inline(always)]
    fn line<T: Real, L: Lanes<T>>(lanes: L, g: [L::Vector; 3]) -> [L::Vector; 6] {
        let zero = lanes.zero();
        let near = scaled(lanes, -1.0 / 6.0, lanes.add(g[0], g[2]), zero);
        let far = scaled(lanes, 1.0 / 24.0, scaled(lanes, 4.0, g[2], g[0]), zero);
        [
            scaled(lanes, 0.25, g[0], zero),
            scaled(lanes, -1.0 / 6.0, g[1], near),
            scaled(lanes, 1.0 / 6.0, g[1], near),
            scaled(lanes, 1.0 / 12.0, g[1], far),
            scaled(lanes, -1.0 / 12.0, g[1], far),
            g[2],
        ]
    }
}

/// Gᵀ, the transpose of [`Weights`].
pub(super) struct WeightsAdjoint;

impl Transform<6, 3> for WeightsAdjoint {
    #[inline(always)]
    fn line<T: Real, L: Lanes<T>>(lanes: L, u: [L::Vector; 6]) -> [L::Vector; 3] {
        let near_even = scaled(lanes, -1.0 / 6.0, lanes.add(u[1], u[2]), lanes.zero());
        let near_odd = scaled(lanes, -1.0 / 6.0, lanes.sub(u[1], u[2]), lanes.zero());
        let (far_even, far_odd) = (lanes.add(u[3], u[4]), lanes.sub(u[3], u[4]));
        [
            scaled(lanes, 0.25, u[0], scaled(lanes, 1.0 / 24.0, far_even, near_even)),
            scaled(lanes, 1.0 / 12.0, far_odd, near_odd),
            scaled(lanes, 1.0 / 6.0, far_even, lanes.add(near_even, u[5])),
        ]
    }
}
