//! Copies of images at evenly spaced angles.

use deepdict_core::{Affine, Edge, Result, Shape, Source};

/// Every sample of a source at each of several angles. Rotation is bilinear, about the centre, and
/// edge pixels extend outwards.
pub(super) struct Rotated<'a> {
    pub source: &'a dyn Source,
    pub angles: usize,
    /// Degrees between two neighbouring angles.
    pub step: f64,
}

impl Source for Rotated<'_> {
    fn count(&self) -> usize {
        self.source.count() * self.angles
    }

    fn shape(&self) -> Shape {
        self.source.shape()
    }

    fn read(&self, index: usize, out: &mut [f32]) -> Result<()> {
        self.source.read(index / self.angles, out)?;
        // Half the turns go each way, and one copy is always upright.
        let turn = (index % self.angles) as f64 - (self.angles / 2) as f64;
        if turn == 0.0 {
            return Ok(());
        }
        let (image, rotation) = (out.to_vec(), Affine::rotation((turn * self.step).to_radians()));
        rotation.resample(&image, self.shape(), Edge::Extend, out);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use deepdict_core::{Images, Matrix};

    #[test]
    fn four_angles_are_the_quarter_turns() {
        let pixels = Matrix::from_rows(&[[1.0f32, 2.0, 3.0, 4.0]]).unwrap();
        let source = Images::new(&pixels, Shape::new(2, 2, 1)).unwrap();
        let turns = [[4, 3, 2, 1], [3, 1, 4, 2], [1, 2, 3, 4], [2, 4, 1, 3]];
        for (index, expected) in turns.into_iter().enumerate() {
            let mut out = [0.0; 4];
            Rotated { source: &source, angles: 4, step: 90.0 }.read(index, &mut out).unwrap();
            assert_eq!(out.map(|value| (value * 1e3).round() as i32), expected.map(|v| v * 1000));
        }
    }
}
