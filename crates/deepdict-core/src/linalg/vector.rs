//! Operations on single rows.

use crate::Real;
use crate::simd::{Kernel, Lanes};

/// The inner product of two rows of equal length.
pub fn dot<T: Real>(a: &[T], b: &[T]) -> T {
    struct Dot<'a, T>(&'a [T], &'a [T]);
    impl<T: Real> Kernel<T> for Dot<'_, T> {
        type Output = T;

        #[inline(always)]
        fn run<L: Lanes<T>>(self, lanes: L) -> T {
            dot_with(lanes, self.0, self.1)
        }
    }
    T::dispatch(Dot(a, b))
}

#[inline(always)]
fn dot_with<T: Real, L: Lanes<T>>(lanes: L, a: &[T], b: &[T]) -> T {
    let ((a, a_rest), (b, b_rest)) = (L::split(a), L::split(b));
    let mut sum = lanes.zero();
    for (&a, &b) in a.iter().zip(b) {
        sum = lanes.mul_add(a, b, sum);
    }
    lanes.reduce_sum(sum) + a_rest.iter().zip(b_rest).map(|(&a, &b)| a * b).sum()
}

/// `target += scale · row`.
#[inline(always)]
pub fn add_scaled<T: Real>(target: &mut [T], scale: T, row: &[T]) {
    target.iter_mut().zip(row).for_each(|(to, &from)| *to += scale * from);
}

/// The Euclidean length, even where squaring the values would overflow or underflow.
pub fn norm<T: Real>(row: &[T]) -> f64 {
    root(dot(row, row), row)
}

/// [`norm`] within a kernel, where short rows would not repay choosing the instructions for each.
#[inline(always)]
pub fn norm_with<T: Real, L: Lanes<T>>(lanes: L, row: &[T]) -> f64 {
    root(dot_with(lanes, row, row), row)
}

#[inline(always)]
fn root<T: Real>(square: T, row: &[T]) -> f64 {
    if square.is_finite() && square > T::min_positive_value() / T::epsilon() {
        return square.wide().sqrt();
    }
    row.iter()
        .filter(|value| !value.is_zero())
        .fold(0.0, |length, value| value.wide().hypot(length))
}

/// Scales a row to unit length, unless it is zero, and returns the length that it had.
pub fn normalise<T: Real>(row: &mut [T]) -> f64 {
    let length = norm(row);
    if length > 0.0 {
        row.iter_mut().for_each(|value| *value = T::of(value.wide() / length));
    }
    length
}
