//! Smaller images for the early steps of a run.

use deepdict_core::{Matrix, Real, Result, Shape, View, check, linalg};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// The shares of a run's steps that see smaller images, in this order. The rest see them whole.
///
/// A step costs as much as its images' area. The same weights take any size only under
/// [`Pooling::Average`](crate::Pooling::Average).
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Shrink {
    /// The share at half the height and width.
    pub half: f64,
    /// The share at three quarters of them.
    pub three_quarters: f64,
}

impl Shrink {
    pub(crate) fn validate(&self) -> Result<()> {
        check::fraction("shrink.half", self.half)?;
        check::fraction("shrink.three_quarters", self.three_quarters)?;
        check::fraction("the sum of shrink's shares", self.half + self.three_quarters)
    }

    /// The shape at `step` (from 0) of `steps`. The last step always sees the `whole`.
    pub(crate) fn shape(&self, whole: Shape, step: usize, steps: usize) -> Shape {
        let time = (step + 1) as f64 / steps as f64;
        let quarters = match time {
            _ if time <= self.half => 2,
            _ if time <= self.half + self.three_quarters => 3,
            _ => 4,
        };
        scaled(whole, quarters)
    }

    /// The smaller shapes that some step may see.
    pub(crate) fn shapes(&self, whole: Shape) -> impl Iterator<Item = Shape> {
        let stages = [(self.half, 2), (self.three_quarters, 3)].into_iter();
        stages.filter(|&(share, _)| share > 0.0).map(move |(_, quarters)| scaled(whole, quarters))
    }
}

fn scaled(whole: Shape, quarters: usize) -> Shape {
    let side = |side: usize| (side * quarters).div_ceil(4);
    Shape::new(side(whole.height), side(whole.width), whole.channels)
}

/// Gives each new pixel the mean of the area that it covers. There is one image in each row.
///
/// Up to a factor, resizing one way is the transpose of resizing back.
pub(crate) fn resized<T: Real>(images: Matrix<T>, from: Shape, to: Shape) -> Matrix<T> {
    if from == to {
        return images;
    }
    let (down, across) = (overlaps(from.height, to.height), overlaps(from.width, to.width));
    let mut result = Matrix::zeros(images.rows(), to.size());
    let images: View<T> = images.view();
    result.values_mut().par_chunks_mut(to.size()).enumerate().for_each(|(index, out)| {
        for &(y, old_y, height) in &down {
            for &(x, old_x, width) in &across {
                let old = &images.row(index)[(old_y * from.width + old_x) * to.channels..];
                let new = &mut out[(y * to.width + x) * to.channels..][..to.channels];
                linalg::add_scaled(new, T::of(height * width), old);
            }
        }
    });
    result
}

/// Each new pixel along a side, an old one under it, and the share of the new that it covers.
fn overlaps(old_side: usize, new_side: usize) -> Vec<(usize, usize, f64)> {
    // In these units a new pixel is `old_side` long, and an old one `new_side`.
    let under = |new: usize| {
        let (start, end) = (new * old_side, (new + 1) * old_side);
        (start / new_side..end.div_ceil(new_side)).map(move |old| {
            let length = end.min((old + 1) * new_side) - start.max(old * new_side);
            (new, old, length as f64 / old_side as f64)
        })
    };
    (0..new_side).flat_map(under).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use deepdict_core::random;

    #[test]
    fn a_pixel_is_the_mean_of_its_area() {
        let image = Matrix::<f64>::from_rows(&[[0.0, 4.0, 8.0, 16.0]]).unwrap();
        let [whole, half, most] = [4, 2, 3].map(|width| Shape::new(1, width, 1));
        assert_eq!(resized(image.clone(), whole, half).values(), [2.0, 12.0]);
        assert_eq!(resized(image, whole, most).values(), [1.0, 6.0, 14.0]);
    }

    #[test]
    fn enlarging_is_the_transpose_of_shrinking() {
        let (large, small) = (Shape::new(7, 5, 2), Shape::new(6, 3, 2));
        let [a, b] = [large, small]
            .map(|it| random::gaussian::<f64>(1, it.size(), &mut random::stream(0, 0)));
        let down = linalg::dot(resized(a.clone(), large, small).values(), b.values());
        let up = linalg::dot(resized(b, small, large).values(), a.values());
        assert!((down * large.size() as f64 - up * small.size() as f64).abs() < 1e-10);
    }

    #[test]
    fn the_sizes_follow_the_shares_and_end_whole() {
        let (shrink, whole) = (Shrink { half: 0.5, three_quarters: 0.3 }, Shape::new(32, 1, 3));
        let heights =
            |steps| Vec::from_iter((0..steps).map(|at| shrink.shape(whole, at, steps).height));
        assert_eq!(heights(10), [16, 16, 16, 16, 16, 24, 24, 24, 32, 32]);
        assert_eq!(heights(1), [32]);
    }
}
