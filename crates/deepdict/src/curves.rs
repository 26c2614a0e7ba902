//! Atoms of series, drawn as curves.

use crate::{Picture, Shape, View};

const MOST_DRAWN: usize = 256;
/// The pixels of one atom's plot, with its margin.
const PLOT: Shape = Shape::new(80, 128, 3);
const MARGIN: usize = 8;
/// Half a curve's thickness, in pixels.
const HALF_STROKE: f32 = 0.8;
const AXIS_GREY: f32 = 0.8;
/// For the first channels; the others are left out, as they would only hide these.
const COLOURS: [[f32; 3]; 8] = [
    [0.0, 0.45, 0.7],
    [0.84, 0.37, 0.0],
    [0.0, 0.62, 0.45],
    [0.8, 0.47, 0.65],
    [0.9, 0.62, 0.0],
    [0.34, 0.71, 0.91],
    [0.1, 0.1, 0.1],
    [0.55, 0.55, 0.55],
];

/// Atoms of steps × channels, from [`AtomTiles::curves`](crate::AtomTiles::curves).
#[derive(Clone, Copy, Debug)]
pub struct Curves<'a> {
    atoms: View<'a>,
    channels: usize,
}

impl<'a> Curves<'a> {
    /// Takes atoms of at least two steps.
    pub(crate) fn new(atoms: View<'a>, channels: usize) -> Self {
        Self { atoms, channels }
    }

    /// The number of atoms.
    pub fn count(&self) -> usize {
        self.atoms.rows()
    }

    /// An atom's length.
    pub fn steps(&self) -> usize {
        self.atoms.columns() / self.channels
    }

    /// The curves of one atom.
    pub fn channels(&self) -> usize {
        self.channels
    }

    /// One channel of an atom, which is scaled as a whole to lie between −1 and 1. Panics when
    /// `atom` is out of range, as indexing does.
    pub fn curve(&self, atom: usize, channel: usize) -> Vec<f32> {
        let atom = self.atoms.row(atom);
        let largest = atom.iter().fold(f32::MIN_POSITIVE, |most, x| most.max(x.abs()));
        atom.iter().skip(channel).step_by(self.channels).map(|x| x / largest).collect()
    }

    /// A plot for each of the first 256 atoms, with a colour for each of the first 8 channels.
    pub fn picture(&self) -> Picture {
        let count = self.count().min(MOST_DRAWN);
        let across = ((count * PLOT.height / PLOT.width).isqrt() + 1).min(count);
        let shape = Shape::new(count.div_ceil(across) * PLOT.height, across * PLOT.width, 3);
        let mut values = vec![1.0; shape.size()];
        for atom in 0..count {
            let (top, left) = (atom / across * PLOT.height, atom % across * PLOT.width);
            for (y, line) in self.plot(atom).chunks(PLOT.width).enumerate() {
                let out = &mut values[((top + y) * shape.width + left) * 3..];
                out[..PLOT.width * 3].copy_from_slice(line.as_flattened());
            }
        }
        Picture::new(shape, values)
    }

    fn plot(&self, atom: usize) -> Vec<[f32; 3]> {
        let mut pixels = vec![[1.0; 3]; PLOT.positions()];
        let (middle, columns) = (PLOT.height / 2, PLOT.width - 2 * MARGIN);
        pixels[middle * PLOT.width + MARGIN..][..columns].fill([AXIS_GREY; 3]);
        let height_of = |value: f32| middle as f32 + 0.5 - value * (middle - MARGIN) as f32;
        for (channel, colour) in COLOURS.iter().enumerate().take(self.channels).rev() {
            let curve = self.curve(atom, channel);
            for column in 0..columns {
                let step = |edge: usize| (edge * (curve.len() - 1)) as f64 / columns as f64;
                let (least, most) = extremes(&curve, step(column), step(column + 1));
                let (top, bottom) = (height_of(most) - HALF_STROKE, height_of(least) + HALF_STROKE);
                for y in top as usize..=bottom as usize {
                    let covered = bottom.min(y as f32 + 1.0) - top.max(y as f32);
                    let pixel = &mut pixels[y * PLOT.width + MARGIN + column];
                    pixel
                        .iter_mut()
                        .zip(colour)
                        .for_each(|(old, new)| *old += covered * (new - *old));
                }
            }
        }
        pixels
    }
}

/// The least and the most of a curve between two steps, with straight lines from step to step.
fn extremes(curve: &[f32], from: f64, to: f64) -> (f32, f32) {
    let at = |step: f64| {
        let below = (step as usize).min(curve.len() - 2);
        curve[below] + (step - below as f64) as f32 * (curve[below + 1] - curve[below])
    };
    let between = curve[from as usize + 1..to as usize + 1].iter().copied();
    between
        .chain([at(to)])
        .fold((at(from), at(from)), |(least, most), x| (least.min(x), most.max(x)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ramp_runs_from_corner_to_corner_and_a_spike_of_one_step_shows() {
        let mut spike = vec![0.0; 1000];
        spike[501] = 1.0;
        let inked = |atom: &[f32], y: usize, x: usize| {
            let plot = Curves::new(View::new(1, atom.len(), atom).unwrap(), 1).plot(0);
            plot[y * PLOT.width + x][0] < 0.5
        };
        let (bottom, right) = (PLOT.height - MARGIN, PLOT.width - MARGIN - 1);
        assert!(inked(&[-3.0, 3.0], bottom, MARGIN) && inked(&[-3.0, 3.0], MARGIN, right));
        assert!(!inked(&[-3.0, 3.0], MARGIN, MARGIN));
        assert!(inked(&spike, MARGIN, PLOT.width / 2));
    }
}
