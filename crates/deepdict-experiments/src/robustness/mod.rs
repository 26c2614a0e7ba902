//! Section 6.4 of the supervised paper: how often a perturbation changes a model's prediction.

mod attacks;
pub mod noise;
pub mod universal;

use crate::bench::Bench;
use crate::data::{Split, Subject};
use crate::trained::Trained;
use anyhow::Result;
use deepdict_core::{Silent, Source};
use deepdict_data::Dataset;
use deepdict_network::attack::{self, Perturbed};

/// A data set, with the 15-layer hierarchy and the CNN of the same shape.
struct Arena {
    split: Split,
    /// `E‖x‖` over the training images.
    mean_norm: f64,
    hierarchy: Trained,
    cnn: Trained,
}

impl Arena {
    fn new(bench: &Bench, subject: Subject) -> Result<Self> {
        let split = bench.subject(subject)?;
        let config = match subject {
            Subject::Mnist => bench.on_attacked_digits()?,
            _ => bench.on_cifar10()?,
        };
        let [hierarchy, cnn] = bench.hierarchy_and_cnn(subject, &config, &split)?;
        Ok(Self { mean_norm: attack::mean_norm(&split.train)?, hierarchy, cnn, split })
    }

    /// A random vector of size ρ.
    fn random_vector(&self, size: f64, seed: u64) -> Vec<f32> {
        attack::random_vector(self.split.train.shape().size(), size * self.mean_norm, seed)
    }
}

/// For each perturbation, the share of the images whose predicted class it changes.
fn fooling_rates(
    Trained { model, .. }: &Trained,
    images: &Dataset,
    perturbations: &[Vec<f32>],
) -> Result<Vec<f64>> {
    let clean = model.predict(images, &mut Silent)?;
    let rates = perturbations.iter().map(|perturbation| {
        let moved = model.predict(&Perturbed::new(images, perturbation)?, &mut Silent)?;
        let changed = clean.iter().zip(moved).filter(|(clean, moved)| clean.class != moved.class);
        Ok(changed.count() as f64 / clean.len() as f64)
    });
    rates.collect()
}
