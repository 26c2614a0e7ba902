//! Random changes to training images and series.

use deepdict_core::random::Generator;
use deepdict_core::{Affine, Edge, Real, Result, Shape, check};
use rand::RngExt;
use serde::{Deserialize, Serialize};
use std::ops::Range;

const MOST_PIXELS: usize = 4096;

/// Random changes to an image. The default changes nothing. Edge pixels extend outwards.
///
/// In a series, `shift` moves time, `scale` stretches it, `flip` reverses it, and `cutout` blanks a
/// run of steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Augment {
    /// The largest shift along each axis, in whole pixels.
    pub shift: usize,
    /// Whether half the images are mirrored left to right.
    pub flip: bool,
    /// Whether `flip` mirrors each image in every other epoch, and not at random.
    #[serde(skip_serializing_if = "crate::recipe::is_default")]
    pub alternate: bool,
    /// The largest rotation either way, in degrees.
    pub rotation: f64,
    /// The largest change of size, as a share.
    pub scale: f64,
    /// The side of a square that is set to zero, in pixels.
    pub cutout: usize,
    /// The largest change of amplitude, as a share. All of a sample's channels get the same.
    #[serde(skip_serializing_if = "crate::recipe::is_default")]
    pub gain: f64,
    /// The largest constant that is added to each channel, either way, in the network's units.
    #[serde(skip_serializing_if = "crate::recipe::is_default")]
    pub offset: f64,
}

impl Augment {
    pub(crate) fn validate(&self) -> Result<()> {
        for (name, pixels) in [("shift", self.shift), ("cutout", self.cutout)] {
            check::that(
                pixels <= MOST_PIXELS,
                name,
                pixels,
                format_args!("at most {MOST_PIXELS}"),
            )?;
        }
        check::that(self.flip || !self.alternate, "alternate", true, "false without flip")?;
        let degrees = self.rotation;
        check::that((0.0..=180.0).contains(&degrees), "rotation", degrees, "from 0 to 180")?;
        check::fraction("gain", self.gain)?;
        let offset = self.offset;
        check::that((0.0..=1e6).contains(&offset), "offset", offset, "from 0 to 1e6")?;
        check::fraction("scale", self.scale)
    }

    /// Draws and applies the `gain` and the `offset` of one sample.
    pub(crate) fn change_levels<T: Real>(
        &self,
        sample: &mut [T],
        channels: usize,
        generator: &mut Generator,
    ) {
        let mut draw = |most: f64| T::of(most * generator.random_range(-1.0..1.0));
        let gain = T::one() + draw(self.gain);
        let offsets = Vec::from_iter((0..channels).map(|_| draw(self.offset)));
        for (value, &offset) in sample.iter_mut().zip(offsets.iter().cycle()) {
            *value = *value * gain + offset;
        }
    }

    /// The same changes, for images of the shape `whole` that have been resized to `shape`.
    pub(crate) fn resized(self, whole: Shape, shape: Shape) -> Self {
        let [old, new] = [whole, shape].map(|it| it.height.max(it.width));
        let pixels = |pixels: usize| (pixels * new + old / 2) / old;
        Self { shift: pixels(self.shift), cutout: pixels(self.cutout), ..self }
    }

    /// Draws the change to one image. Whether it is `mirrored` is drawn too, unless that is given.
    pub(crate) fn draw(
        &self,
        shape: Shape,
        mirrored: Option<bool>,
        generator: &mut Generator,
    ) -> Warp {
        let reach = self.shift as i64;
        let shift = [(); 2].map(|()| generator.random_range(-reach..=reach) as f64);
        let [turn, growth] =
            [self.rotation, self.scale].map(|most| most * generator.random_range(-1.0..1.0));
        let mirrored = mirrored.unwrap_or_else(|| self.flip && generator.random());
        let mirror = if mirrored { -1.0 } else { 1.0 };
        let (sin, cos) = turn.to_radians().sin_cos();
        let (sin, cos) = (sin * (1.0 + growth), cos * (1.0 + growth));
        let hole = [shape.height, shape.width].map(|side| {
            let centre = generator.random_range(0..side as u64) as usize;
            centre.saturating_sub(self.cutout / 2)..centre + self.cutout.div_ceil(2)
        });
        Warp { shift, matrix: [[cos, mirror * sin], [-sin, mirror * cos]], hole }
    }
}

/// One drawn change to an image. Each pair is a row, then a column.
///
/// The pixel at offset p from the middle is interpolated, bilinearly, at `shift + matrix·p` from the
/// middle. Coordinates are clamped to the image.
#[derive(Clone, Debug, PartialEq)]
pub struct Warp {
    /// In pixels.
    pub shift: [f64; 2],
    /// Rotation, scaling and mirroring.
    pub matrix: [[f64; 2]; 2],
    /// The rows and columns of the square that is set to zero.
    pub hole: [Range<usize>; 2],
}

impl Warp {
    /// Writes a changed copy of `image` to `out`.
    pub(crate) fn apply<T: Real>(&self, image: &[T], shape: Shape, out: &mut [T]) {
        Affine { shift: self.shift, matrix: self.matrix }.resample(image, shape, Edge::Extend, out);
        let [rows, columns] = &self.hole;
        let columns = columns.start * shape.channels..columns.end.min(shape.width) * shape.channels;
        let lines = out.chunks_exact_mut(shape.width * shape.channels);
        lines
            .take(rows.end)
            .skip(rows.start)
            .for_each(|line| line[columns.clone()].fill(T::zero()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use deepdict_core::random;

    /// Forty changed copies of a 5×5 image whose pixels are 1 to 25.
    fn copies(augment: Augment) -> impl Iterator<Item = [f32; 25]> {
        let image: Vec<f32> = (1..=25).map(|value| value as f32).collect();
        (0..40).map(move |seed| {
            let mut out = [0.0; 25];
            let shape = Shape::new(5, 5, 1);
            augment.draw(shape, None, &mut random::stream(seed, 0)).apply(&image, shape, &mut out);
            out
        })
    }

    #[test]
    fn shifts_reach_every_neighbour_and_no_further() {
        let mut centres: Vec<_> =
            copies(Augment { shift: 1, ..Augment::default() }).map(|out| out[12] as u8).collect();
        centres.sort_unstable();
        centres.dedup();
        assert_eq!(centres, [7, 8, 9, 12, 13, 14, 17, 18, 19]);
    }

    #[test]
    fn flips_mirror_some_images() {
        let corners: Vec<_> =
            copies(Augment { flip: true, ..Augment::default() }).map(|out| out[0]).collect();
        assert!(corners.contains(&1.0) && corners.contains(&5.0));
    }

    #[test]
    fn rotation_keeps_the_centre_and_the_slope_of_a_ramp() {
        for out in copies(Augment { rotation: 180.0, ..Augment::default() }) {
            assert_eq!(out[12], 13.0);
            assert!(((out[13] - 13.0).hypot(out[17] - 13.0) - 26f32.sqrt()).abs() < 1e-4);
        }
    }

    #[test]
    fn a_series_is_shifted_stretched_and_cut_along_its_length() {
        let (ramp, shape) = (Vec::from_iter((1..=21).map(f64::from)), Shape::series(21, 1));
        let augment = Augment { shift: 2, scale: 0.2, cutout: 1, ..Augment::default() };
        let (mut middles, mut slopes) = (Vec::new(), Vec::new());
        for seed in 0..60 {
            let mut out = [0.0; 21];
            augment.draw(shape, None, &mut random::stream(seed, 0)).apply(&ramp, shape, &mut out);
            assert_eq!(out.iter().filter(|&&value| value == 0.0).count(), 1);
            if out[10] * out[11] > 0.0 {
                middles.push(out[10]);
                slopes.push(out[11] - out[10]);
            }
        }
        assert!(middles.contains(&9.0) && middles.contains(&13.0));
        assert!(slopes.iter().all(|slope| (slope - 1.0).abs() <= 0.2));
        assert!(slopes.iter().any(|&slope| slope < 0.9) && slopes.iter().any(|&slope| slope > 1.1));
    }

    #[test]
    fn channels_share_a_gain_and_have_their_own_offsets() {
        let (augment, mut values) =
            (Augment { gain: 0.5, offset: 2.0, ..Augment::default() }, [0.0f64, 0.0, 1.0, 1.0]);
        augment.change_levels(&mut values, 2, &mut random::stream(0, 0));
        let gains = [values[2] - values[0], values[3] - values[1]];
        assert!(
            (gains[0] - gains[1]).abs() < 1e-12 && (1e-6..0.5).contains(&(gains[0] - 1.0).abs())
        );
        assert!(values[0] != values[1] && values[0].abs().max(values[1].abs()) <= 2.0);
    }

    #[test]
    fn cutout_blanks_one_square() {
        let blank = |out: [f32; 25]| out.iter().filter(|&&value| value == 0.0).count();
        let counts: Vec<_> =
            copies(Augment { cutout: 2, ..Augment::default() }).map(blank).collect();
        assert!(counts.contains(&4) && counts.iter().all(|count| [1, 2, 4].contains(count)));
    }
}
