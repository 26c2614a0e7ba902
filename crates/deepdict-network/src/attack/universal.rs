//! One perturbation that fools most samples.

use super::{DeepFool, classes, confine, contrasts, rivals};
use crate::{Differentiable, batches};
use deepdict_core::{Matrix, Progress, Real, Result, Source, View, check, linalg, random};

/// The first step of an ascent, as a share of the radius. Later ones fall to zero.
const FIRST_STRIDE: f64 = 0.3;
const MOMENTUM: f64 = 0.5;
/// The width of the smoothed count of fooled samples, as a share of their mean clean margin.
const SOFTNESS: f64 = 0.25;

/// How a universal perturbation is sought.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Search {
    /// Projected gradient ascent on a smoothed count of the fooled samples.
    Ascent,
    /// Adds the DeepFool perturbations of samples that are not yet fooled, as in Moosavi-Dezfooli,
    /// Fawzi, Fawzi and Frossard, "Universal adversarial perturbations", 2017. They take one
    /// sample at a time; here a batch's samples all start from the same vector.
    DeepFool(DeepFool),
}

/// Seeks `argmax P(class(x + v) ≠ class(x))` over `‖v‖ ≤ radius`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Universal {
    /// The largest norm: ρ times [`mean_norm`](super::mean_norm).
    pub radius: f64,
    /// How it is sought.
    pub search: Search,
    /// Updates of the perturbation.
    pub steps: usize,
    /// Samples in an update.
    pub batch: usize,
    /// Orders the samples.
    pub seed: u64,
}

impl Universal {
    /// An ascent of 100 steps on 64 samples each.
    pub fn new(radius: f64) -> Self {
        Self { radius, search: Search::Ascent, steps: 100, batch: 64, seed: 0 }
    }

    /// Fits a perturbation to these samples. Score it on others.
    pub fn fit<T: Real>(
        &self,
        model: &mut dyn Differentiable<T>,
        source: &dyn Source,
        progress: &mut dyn Progress,
    ) -> Result<Vec<T>> {
        check::positive("radius", self.radius)?;
        check::count("steps", self.steps, usize::MAX)?;
        check::count("batch", self.batch, usize::MAX)?;
        check::that(source.count() > 0, "the number of samples", 0, "at least 1")?;
        let shuffle =
            |epoch| random::permutation(source.count(), &mut random::stream(self.seed, epoch));
        let mut order = (0..).flat_map(shuffle);
        let mut vector = vec![T::zero(); source.shape().size()];
        let mut velocity = vector.clone();
        for step in 0..self.steps {
            let indices = Vec::from_iter(order.by_ref().take(self.batch.min(source.count())));
            let clean = batches::read(source, &indices)?;
            let mut moved = clean.clone();
            (0..moved.rows())
                .for_each(|at| linalg::add_scaled(moved.row_mut(at), T::one(), &vector));
            match self.search {
                Search::Ascent => {
                    velocity.iter_mut().for_each(|value| *value *= T::of(MOMENTUM));
                    let uphill = uphill(model, clean.view(), moved.view())?;
                    linalg::add_scaled(&mut velocity, T::one(), &uphill);
                    let stride = FIRST_STRIDE * (1.0 - step as f64 / self.steps as f64);
                    linalg::add_scaled(&mut vector, T::of(stride * self.radius), &velocity);
                }
                Search::DeepFool(deepfool) => {
                    let own = classes(model, clean.view())?;
                    let fooled = deepfool.leave(model, moved.view(), &own)?;
                    for (row, changed) in fooled.perturbations.view().iter().zip(fooled.changed) {
                        linalg::add_scaled(&mut vector, T::of(changed.into()), row);
                    }
                }
            }
            confine(&mut vector, self.radius);
            progress.report("attacking", step + 1, self.steps, None)?;
        }
        Ok(vector)
    }
}

/// The unit direction that fools more samples: those near their boundary count most.
fn uphill<T: Real>(
    model: &mut dyn Differentiable<T>,
    clean: View<T>,
    moved: View<T>,
) -> Result<Vec<T>> {
    let before: Matrix<T> = model.outputs(clean)?;
    check::that(before.columns() > 1, "the number of classes", 1, "at least 2")?;
    let own = Vec::from_iter(before.view().iter().map(deepdict_classifiers::best_class));
    let contest = |outputs: &[T], own: usize| {
        let rival = rivals(outputs, own)[0];
        (rival, (outputs[own] - outputs[rival]).wide())
    };
    let margins = before.view().iter().zip(&own).map(|(outputs, &own)| contest(outputs, own).1);
    let width = (SOFTNESS * margins.sum::<f64>() / own.len() as f64).max(f64::MIN_POSITIVE);
    let after = model.outputs(moved)?;
    let pairs = Vec::from_iter(after.view().iter().zip(&own).map(|(outputs, &own)| {
        let (rival, margin) = contest(outputs, own);
        // The slope of a logistic step at the boundary.
        (own, rival, (0.5 * margin / width).cosh().powi(-2))
    }));
    let gradient = model.gradient(contrasts(after.columns(), &pairs).view())?;
    let mut direction = vec![T::zero(); gradient.columns()];
    gradient.view().iter().for_each(|row| linalg::add_scaled(&mut direction, T::one(), row));
    linalg::normalise(&mut direction);
    Ok(direction)
}
