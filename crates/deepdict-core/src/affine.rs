//! Turning, scaling and shifting an image.

use crate::{Real, Shape};

/// What lies outside an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// The nearest pixel.
    Extend,
    /// Zeros.
    Zero,
}

/// A map in which the pixel at offset p from the middle comes from `shift + matrix·p`. Each pair is
/// a row, then a column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Affine {
    /// In pixels.
    pub shift: [f64; 2],
    /// Rotation, scaling and mirroring.
    pub matrix: [[f64; 2]; 2],
}

impl Affine {
    /// An anticlockwise turn about the middle.
    pub fn rotation(radians: f64) -> Self {
        let (sin, cos) = radians.sin_cos();
        Self { shift: [0.0; 2], matrix: [[cos, sin], [-sin, cos]] }
    }

    /// Writes the mapped `image` to `out`, interpolating bilinearly. Panics if `image` is smaller
    /// than `shape`, as indexing does.
    pub fn resample<T: Real>(&self, image: &[T], shape: Shape, edge: Edge, out: &mut [T]) {
        let Shape { height, width, channels } = shape;
        if shape.size() == 0 {
            return;
        }
        let sides = [height, width];
        let middle = sides.map(|side| (side - 1) as f64 / 2.0);
        for (row, line) in out.chunks_exact_mut(width * channels).enumerate() {
            for (column, pixel) in line.chunks_exact_mut(channels).enumerate() {
                let offset = [row as f64 - middle[0], column as f64 - middle[1]];
                let around = |axis: usize| {
                    let term = |from: usize| self.matrix[axis][from] * offset[from];
                    let coordinate = middle[axis] + self.shift[axis] + term(axis) + term(1 - axis);
                    neighbours(coordinate, sides[axis], edge)
                };
                let ([top, bottom], [left, right]) = (around(0), around(1));
                for (channel, value) in pixel.iter_mut().enumerate() {
                    let at =
                        |y: usize, x: usize| image[(y * width + x) * channels + channel].wide();
                    let along = |y| left.weight * at(y, left.at) + right.weight * at(y, right.at);
                    *value = T::of(top.weight * along(top.at) + bottom.weight * along(bottom.at));
                }
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Neighbour {
    at: usize,
    weight: f64,
}

/// The two pixels around a coordinate.
#[inline(always)]
fn neighbours(coordinate: f64, side: usize, edge: Edge) -> [Neighbour; 2] {
    let inside = coordinate.clamp(0.0, (side - 1) as f64);
    let below = inside as u32;
    let beyond = inside - f64::from(below);
    // Towards zeros, the edge fades out within one pixel.
    let kept = if edge == Edge::Zero { (1.0 - (coordinate - inside).abs()).max(0.0) } else { 1.0 };
    [
        Neighbour { at: below as usize, weight: kept * (1.0 - beyond) },
        Neighbour { at: (below as usize + 1).min(side - 1), weight: kept * beyond },
    ]
}
