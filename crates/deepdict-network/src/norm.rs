//! Batch norm, as per-channel coefficients for the tensor operations.

use crate::Kind;
use crate::cpu::ChannelMap;
use crate::plan::LayerPlan;
use deepdict_core::Real;

/// Added to a variance before its square root is taken.
pub const VARIANCE_EPSILON: f64 = 1e-5;

/// Each channel's mean and variance.
#[derive(Clone, Debug, Default)]
pub(crate) struct Moments(Vec<[f64; 2]>);

impl Moments {
    /// From each channel's `[Σa, Σa²]` over `count` values.
    pub fn from_sums(sums: &[[f64; 2]], count: usize) -> Self {
        let moments = sums.iter().map(|[sum, squares]| {
            let mean = sum / count as f64;
            [mean, (squares / count as f64 - mean * mean).max(0.0)]
        });
        Self(moments.collect())
    }

    /// From stored means, then variances.
    pub fn from_running<T: Real>(running: &[T]) -> Self {
        let (means, variances) = running.split_at(running.len() / 2);
        Self(means.iter().zip(variances).map(|(mean, var)| [mean.wide(), var.wide()]).collect())
    }

    /// Moves stored means, then variances, a `share` of the way to these.
    pub fn blend_into<T: Real>(&self, running: &mut [T], share: f64) {
        let new = (0..2).flat_map(|moment| self.0.iter().map(move |pair| pair[moment]));
        running
            .iter_mut()
            .zip(new)
            .for_each(|(old, new)| *old += T::of(share * (new - old.wide())));
    }

    /// The map from codes to outputs, given all the network's values.
    pub fn affine<T: Real>(&self, plan: &LayerPlan, values: &[T]) -> ChannelMap<T> {
        let relu = plan.layer.kind == Kind::Convolution;
        if !plan.layer.batch_norm {
            return ChannelMap {
                coefficients: vec![[T::one(), T::zero()]; plan.layer.atoms],
                relu,
            };
        }
        let (scales, shifts) = values[plan.norm.clone()].split_at(self.0.len());
        let coefficients =
            self.0.iter().zip(scales).zip(shifts).map(|(([mean, var], scale), shift)| {
                let factor = scale.wide() / (var + VARIANCE_EPSILON).sqrt();
                [T::of(factor), T::of(shift.wide() - factor * mean)]
            });
        ChannelMap { coefficients: coefficients.collect(), relu }
    }

    /// Writes the gradient of the scales and shifts, from each channel's `[Σg, Σg·a]` over `count`
    /// values, where g is the output's gradient. Returns `[u, v, w]` with `∂L/∂a = u·g + v·a + w`.
    pub fn backward<T: Real>(
        &self,
        norm: &[T],
        sums: &[[f64; 2]],
        count: usize,
        gradient: &mut [T],
    ) -> Vec<[T; 3]> {
        let channels = self.0.len();
        let coefficients = (0..channels).map(|channel| {
            let ([mean, variance], [sum, product]) = (self.0[channel], sums[channel]);
            let spread = (variance + VARIANCE_EPSILON).sqrt();
            let along = (product - mean * sum) / spread;
            (gradient[channel], gradient[channels + channel]) = (T::of(along), T::of(sum));
            let u = norm[channel].wide() / spread;
            let v = -u * along / (count as f64 * spread);
            [u, v, -u * sum / count as f64 - v * mean].map(T::of)
        });
        coefficients.collect()
    }
}
