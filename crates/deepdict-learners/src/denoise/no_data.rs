//! Values that mark a pixel as having no data, such as −9999 or the most negative float.

use crate::image::range;
use deepdict_core::Real;

/// A value this many times the typical one is no measurement, or has no noise worth removing.
const ENORMOUS: f64 = 1e6;
/// Values from which the typical one is taken.
const SAMPLE: usize = 4096;

/// The image with NaN for its marks, if it has any.
///
/// The lowest or highest value is a mark if it lies further from all the others than they spread.
/// So is any enormous value. A real value taken for a mark merely keeps its noise.
pub(super) fn blanked<T: Real>(pixels: &[T]) -> Option<Vec<T>> {
    let (lowest, highest) = range(pixels.iter().copied());
    let between = pixels.iter().copied().filter(|&x| lowest < x && x < highest);
    let (low, high) = range(between.clone());
    if low >= high {
        return None;
    }
    let sizes = between.map(T::abs).filter(|x| !x.is_zero());
    let mut sizes: Vec<f64> = sizes.step_by(pixels.len().div_ceil(SAMPLE)).map(T::wide).collect();
    let middle = sizes.len() / 2;
    let limit = T::of(ENORMOUS * *sizes.select_nth_unstable_by(middle, f64::total_cmp).1);
    let is_mark = |x: T| x.abs() > limit || low - x > high - low || x - high > high - low;
    let blank = |&x: &T| if is_mark(x) { T::nan() } else { x };
    (is_mark(lowest) || is_mark(highest)).then(|| pixels.iter().map(blank).collect())
}
