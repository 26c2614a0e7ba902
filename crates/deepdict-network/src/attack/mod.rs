//! Perturbations that change a classifier's mind.
//!
//! Attacks work on anything [`Differentiable`], in the units of its input. They use no labels: a
//! sample is fooled when its predicted class changes. Perturbed values are not clipped.

mod deepfool;
mod universal;

pub use deepfool::{DeepFool, Fooled};
pub use universal::{Search, Universal};

use crate::{Differentiable, batches};
use deepdict_classifiers::best_class;
use deepdict_core::{Matrix, Real, Result, Shape, Source, View, check, linalg, random};
use rayon::prelude::*;

/// Samples read at a time.
const BLOCK: usize = 256;

/// `E‖x‖`. A perturbation of size ρ has ρ times this norm.
pub fn mean_norm(source: &dyn Source) -> Result<f64> {
    check::that(source.count() > 0, "the number of samples", 0, "at least 1")?;
    let blocks = (0..source.count()).into_par_iter().chunks(BLOCK).map(|indices| {
        Ok(batches::read::<f32>(source, &indices)?.view().iter().map(linalg::norm).sum())
    });
    Ok(blocks.collect::<Result<Vec<f64>>>()?.iter().sum::<f64>() / source.count() as f64)
}

/// A vector of this norm, in a direction drawn uniformly.
pub fn random_vector(values: usize, norm: f64, seed: u64) -> Vec<f32> {
    let mut vector = random::gaussian(1, values, &mut random::stream(seed, 0)).into_values();
    linalg::normalise(&mut vector);
    vector.into_iter().map(|value: f32| value * norm as f32).collect()
}

/// The samples of a [`Source`], each with the same vector added.
#[derive(Clone, Copy)]
pub struct Perturbed<'a> {
    source: &'a dyn Source,
    perturbation: &'a [f32],
}

impl<'a> Perturbed<'a> {
    /// `perturbation` has one value for each in a sample.
    pub fn new(source: &'a dyn Source, perturbation: &'a [f32]) -> Result<Self> {
        check::size("values in the perturbation", source.shape().size(), perturbation.len())?;
        Ok(Self { source, perturbation })
    }
}

impl Source for Perturbed<'_> {
    fn count(&self) -> usize {
        self.source.count()
    }

    fn shape(&self) -> Shape {
        self.source.shape()
    }

    fn read(&self, index: usize, out: &mut [f32]) -> Result<()> {
        self.source.read(index, out)?;
        linalg::add_scaled(out, 1.0, self.perturbation);
        Ok(())
    }
}

/// Shortens a vector to `radius`, if it is longer.
pub(crate) fn confine<T: Real>(vector: &mut [T], radius: f64) {
    let share = radius / linalg::norm(vector);
    if share < 1.0 {
        vector.iter_mut().for_each(|value| *value *= T::of(share));
    }
}

fn classes<T: Real>(model: &mut dyn Differentiable<T>, samples: View<T>) -> Result<Vec<usize>> {
    Ok(model.outputs(samples)?.view().iter().map(best_class).collect())
}

/// Every class but `own`, from the largest output down.
fn rivals<T: Real>(outputs: &[T], own: usize) -> Vec<usize> {
    let mut rivals = Vec::from_iter((0..outputs.len()).filter(|&class| class != own));
    rivals.sort_by(|&a, &b| outputs[b].wide().total_cmp(&outputs[a].wide()));
    rivals
}

/// Weights that make each sample's gradient that of `weight · (rival's output − own output)`.
fn contrasts<T: Real>(classes: usize, samples: &[(usize, usize, f64)]) -> Matrix<T> {
    Matrix::from_fn(samples.len(), classes, |row, class| {
        let (own, rival, weight) = samples[row];
        T::of(weight * (f64::from(class == rival) - f64::from(class == own)))
    })
}
