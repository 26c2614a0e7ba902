//! What is done to every sample, in training and in prediction alike.

use crate::Result;
use crate::labelled::fold_samples;
use crate::patches::patches;
use deepdict_core::{Shape, Source, View, check};
use serde::{Deserialize, Serialize};
use std::ops::Deref;

/// Steps that run in the order of the fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Preprocess {
    /// Replaces each value v by `ln(max(v, 0) + log_offset)`, which turns lighting into an offset.
    pub log_offset: Option<f64>,
    /// Centres each square patch of this side, in a grid without overlap, and scales it to norm 1.
    pub unit_patches: Option<usize>,
    /// How the training set's mean and spread are removed.
    pub standardise: Standardise,
}

/// How the training set's mean and spread are removed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standardise {
    /// Each channel, or each feature of a flat signal, gets mean 0 and variance 1.
    #[default]
    Channels,
    /// Each channel gets mean 0, and all share one scale: for features in the same unit.
    Overall,
    /// Nothing is removed.
    None,
}

impl Preprocess {
    pub(crate) fn validate(&self) -> Result<()> {
        let offset = self.log_offset.unwrap_or(1.0);
        check::that((1e-30..=1e30).contains(&offset), "log_offset", offset, "from 1e-30 to 1e30")?;
        let side = self.unit_patches.unwrap_or(2);
        Ok(check::that(side >= 2, "unit_patches", side, "at least 2")?)
    }

    /// Measures the training set.
    pub(crate) fn fit(self, source: &dyn Source) -> Result<Preprocessor> {
        let shape = source.shape();
        let mut fitted = Preprocessor {
            steps: self,
            mean: vec![0.0; shape.channels],
            scale: vec![1.0; shape.channels],
        };
        if self.standardise == Standardise::None {
            return Ok(fitted);
        }
        let prepared = fitted.over(source);
        let mean = channel_means(&prepared, |_, value| value)?;
        let mut variance =
            channel_means(&prepared, |channel, value| (value - mean[channel]).powi(2))?;
        drop(prepared);
        if self.standardise == Standardise::Overall {
            variance = vec![variance.iter().sum::<f64>() / shape.channels as f64; shape.channels];
        }
        for (channel, (mean, variance)) in mean.into_iter().zip(variance).enumerate() {
            // A channel that never varies in training carries nothing that the model could use.
            let scale = variance.sqrt().recip() as f32;
            (fitted.mean[channel], fitted.scale[channel]) =
                (mean as f32, if scale.is_finite() { scale } else { 0.0 });
        }
        Ok(fitted)
    }
}

fn channel_means(source: &dyn Source, term: impl Fn(usize, f64) -> f64 + Sync) -> Result<Vec<f64>> {
    let Shape { channels, .. } = source.shape();
    let blocks = fold_samples(
        source,
        || vec![0.0; channels],
        |sums, sample| {
            for pixel in sample.chunks_exact(channels) {
                (0..channels)
                    .for_each(|channel| sums[channel] += term(channel, pixel[channel].into()));
            }
        },
    )?;
    let count = (source.count() * source.shape().positions()) as f64;
    Ok((0..channels)
        .map(|channel| blocks.iter().map(|sums| sums[channel]).sum::<f64>() / count)
        .collect())
}

/// [`Preprocess`] with what it measured on the training set.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Preprocessor {
    pub steps: Preprocess,
    pub mean: Vec<f32>,
    pub scale: Vec<f32>,
}

impl Preprocessor {
    /// The samples of `source`, preprocessed.
    pub fn over<'a>(&'a self, source: &'a dyn Source) -> impl Source + 'a {
        Preprocessed { preprocessor: self, source }
    }

    /// Like [`Self::over`], for a source that it keeps.
    pub fn taking<'a>(&'a self, source: impl Source + 'a) -> impl Source + 'a {
        Preprocessed { preprocessor: self, source: Box::new(source) }
    }

    pub fn apply(&self, sample: &mut [f32], shape: Shape) {
        self.take_logarithms(sample);
        patches(self.steps.unit_patches, shape).for_each(|patch| patch.normalise(sample));
        if let ([mean], [scale]) = (&self.mean[..], &self.scale[..]) {
            // The loop below does not vectorise over a single channel.
            return sample.iter_mut().for_each(|value| *value = (*value - mean) * scale);
        }
        for pixel in sample.chunks_exact_mut(shape.channels) {
            for ((value, mean), scale) in pixel.iter_mut().zip(&self.mean).zip(&self.scale) {
                *value = (*value - mean) * scale;
            }
        }
    }

    /// Turns a gradient with respect to a preprocessed `sample` into one with respect to `sample`.
    pub fn backward(&self, sample: &[f32], shape: Shape, gradient: &mut [f32]) {
        gradient.iter_mut().zip(self.scale.iter().cycle()).for_each(|(slope, by)| *slope *= by);
        let mut values = sample.to_vec();
        self.take_logarithms(&mut values);
        patches(self.steps.unit_patches, shape).for_each(|patch| patch.backward(&values, gradient));
        if let Some(offset) = self.steps.log_offset {
            for (slope, &value) in gradient.iter_mut().zip(sample) {
                *slope = if value < 0.0 { 0.0 } else { *slope / (value + offset as f32) };
            }
        }
    }

    /// Puts back the mean and spread of whole samples.
    pub fn unstandardise(&self, samples: &mut [f32]) {
        for (value, (mean, &scale)) in
            samples.iter_mut().zip(self.mean.iter().zip(&self.scale).cycle())
        {
            *value = mean + if scale == 0.0 { 0.0 } else { *value / scale };
        }
    }

    fn take_logarithms(&self, sample: &mut [f32]) {
        if let Some(offset) = self.steps.log_offset {
            sample.iter_mut().for_each(|value| *value = (value.max(0.0) + offset as f32).ln());
        }
    }
}

struct Preprocessed<'a, S> {
    preprocessor: &'a Preprocessor,
    source: S,
}

impl<S: Deref<Target: Source> + Sync> Source for Preprocessed<'_, S> {
    fn count(&self) -> usize {
        self.source.count()
    }

    fn shape(&self) -> Shape {
        self.source.shape()
    }

    fn read(&self, index: usize, out: &mut [f32]) -> deepdict_core::Result<()> {
        self.source.read(index, out)?;
        if let Err(deepdict_core::Error::NotFinite { what, column, value, .. }) =
            View::new(1, out.len(), out)?.validate("samples")
        {
            return Err(deepdict_core::Error::NotFinite { what, row: index, column, value });
        }
        self.preprocessor.apply(out, self.shape());
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use deepdict_core::{Images, Matrix};

    fn first_sample(steps: Preprocess, rows: &[[f32; 4]], shape: Shape) -> [f32; 4] {
        let matrix = Matrix::from_rows(rows).unwrap();
        let (source, mut out) = (Images::new(&matrix, shape).unwrap(), [0.0; 4]);
        steps.fit(&source).unwrap().over(&source).read(0, &mut out).unwrap();
        out
    }

    #[test]
    fn standardising_survives_large_offsets_and_constant_features() {
        let rows = [[1e7, 5.0, -2e-9, 0.0], [1e7 + 2.0, 5.0, 2e-9, 0.0]];
        let found = first_sample(Preprocess::default(), &rows, Shape::flat(4));
        assert!(
            found
                .iter()
                .zip([-1.0, 0.0, -1.0, 0.0])
                .all(|(found, expected)| (found - expected).abs() < 1e-6)
        );
    }

    #[test]
    fn logarithms_and_unit_patches_undo_a_change_of_lighting() {
        let steps = Preprocess {
            log_offset: Some(1e-9),
            unit_patches: Some(2),
            standardise: Standardise::None,
        };
        for light in [0.1, 1.0] {
            let found = first_sample(
                steps,
                &[[0.2, 0.8, 0.8, 0.2].map(|value| light * value)],
                Shape::new(2, 2, 1),
            );
            assert!(
                found
                    .iter()
                    .zip([-0.5, 0.5, 0.5, -0.5])
                    .all(|(found, expected)| (found - expected).abs() < 1e-5)
            );
        }
    }
}
