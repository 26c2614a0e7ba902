//! Section 6.4 of the supervised paper: how often a perturbation changes a model's prediction.

pub mod noise;
pub mod universal;

use crate::bench::Bench;
use crate::bundled::config;
use crate::data::{Split, Subject};
use crate::designs::convolutional;
use crate::trained::Trained;
use anyhow::Result;
use deepdict_core::{Silent, Source};
use deepdict_data::Dataset;
use deepdict_hierarchy::Config;
use deepdict_network::attack::{self, Perturbed};

/// A data set, with the 15-layer hierarchy and the CNN of the same shape.
struct Arena {
    split: Split,
    /// `E‖x‖` over the training images.
    mean_norm: f64,
    /// The hierarchy's.
    config: Config,
    hierarchy: Trained,
    cnn: Trained,
}

impl Arena {
    fn new(bench: &Bench, subject: Subject) -> Result<Self> {
        let (split, stem) = (bench.subject(subject)?, subject.stem());
        let config = match subject {
            Subject::Mnist => bench.on_attacked_digits()?,
            _ => bench.on_objects(config!("cifar10")?),
        };
        Ok(Self {
            cnn: bench.stored_or_trained(
                &format!("{stem}-cnn"),
                &convolutional(config.clone()),
                &split,
            )?,
            hierarchy: bench.stored_or_trained(stem, &config, &split)?,
            mean_norm: attack::mean_norm(&split.train)?,
            config,
            split,
        })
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
