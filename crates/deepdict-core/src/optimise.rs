//! First-order optimisers over one flat buffer of parameters, and learning-rate schedules.

use crate::Real;
use std::ops::Range;

/// Adam's β₂.
pub const ADAM_SQUARE_DECAY: f64 = 0.99;
/// Added to the root of Adam's running square.
pub const ADAM_EPSILON: f64 = 1e-8;
/// A moment smaller than this becomes zero.
pub const LEAST_MOMENT: f64 = 1e-30;

/// How a gradient becomes a step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case"))]
pub enum Method {
    /// Adam, with β₁ the momentum and β₂ = 0.99.
    #[default]
    Adam,
    /// Gradient descent with Nesterov's momentum; plain when the momentum is 0.
    Sgd,
}

/// How the rate falls after its warm-up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case"))]
pub enum Schedule {
    /// In a straight line to zero.
    #[default]
    Linear,
    /// Along half a cosine to zero.
    Cosine,
    /// Not at all.
    Constant,
}

impl Schedule {
    /// The share of the full rate at `step` (from 0) of `steps`, of which a share `warmup` ramp up.
    pub fn factor(self, step: usize, steps: usize, warmup: f64) -> f64 {
        let time = (step as f64 + 0.5) / steps as f64;
        if time < warmup {
            return time / warmup;
        }
        let fallen = (time - warmup) / (1.0 - warmup);
        match self {
            Self::Linear => 1.0 - fallen,
            Self::Cosine => 0.5 + 0.5 * (std::f64::consts::PI * fallen).cos(),
            Self::Constant => 1.0,
        }
    }
}

/// An optimiser and what it remembers of past gradients.
#[derive(Clone, Debug)]
pub struct Optimiser<T> {
    method: Method,
    momentum: f64,
    /// For each parameter its running gradient, then (Adam only) its running square.
    moments: Vec<T>,
}

impl<T: Real> Optimiser<T> {
    /// A fresh optimiser for this many parameters.
    pub fn new(method: Method, momentum: f64, parameters: usize) -> Self {
        let kept = if method == Method::Adam { 2 } else { 1 };
        Self { method, momentum, moments: vec![T::zero(); kept * parameters] }
    }

    /// How it steps.
    pub fn method(&self) -> Method {
        self.method
    }

    /// Its memory, for a checkpoint.
    pub fn moments(&self) -> &[T] {
        &self.moments
    }

    /// Its memory, to restore from a checkpoint.
    pub fn moments_mut(&mut self) -> &mut [T] {
        &mut self.moments
    }

    /// Takes step number `step` (from 0) on one `part` of the parameters.
    pub fn update(
        &mut self,
        step: usize,
        rate: f64,
        part: Range<usize>,
        parameters: &mut [T],
        gradient: &[T],
    ) {
        let (means, squares) = self.moments.split_at_mut(parameters.len());
        let entries = parameters[part.clone()].iter_mut().zip(&gradient[part.clone()]);
        let entries = entries.zip(&mut means[part.clone()]);
        let momentum = T::of(self.momentum);
        match self.method {
            Method::Sgd => {
                for ((value, &slope), mean) in entries {
                    *mean = flushed(momentum * *mean + slope);
                    *value -= T::of(rate) * (slope + momentum * *mean);
                }
            }
            Method::Adam => {
                let unbias = |decay| adam_correction(decay, step);
                let rate = T::of(rate * unbias(self.momentum));
                let (decay, scale) = (T::of(ADAM_SQUARE_DECAY), T::of(unbias(ADAM_SQUARE_DECAY)));
                for (((value, &slope), mean), square) in entries.zip(&mut squares[part]) {
                    *mean = flushed(momentum * *mean + (T::one() - momentum) * slope);
                    *square = flushed(decay * *square + (T::one() - decay) * slope * slope);
                    *value -= rate * *mean / ((scale * *square).sqrt() + T::of(ADAM_EPSILON));
                }
            }
        }
    }
}

/// The factor that undoes the pull of Adam's zero start on a running mean, at a step from 0.
pub fn adam_correction(decay: f64, step: usize) -> f64 {
    1.0 / (1.0 - decay.powf(step as f64 + 1.0))
}

/// An unused atom's moments decay into subnormal numbers, which are slow on many processors.
#[inline(always)]
pub fn flushed<T: Real>(value: T) -> T {
    if value.abs() < T::of(LEAST_MOMENT) { T::zero() } else { value }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_methods_find_the_minimum_of_a_quadratic_under_every_schedule() {
        for method in [Method::Adam, Method::Sgd] {
            for schedule in [Schedule::Linear, Schedule::Cosine, Schedule::Constant] {
                let mut optimiser = Optimiser::new(method, 0.9, 2);
                let mut point = [0.0f64; 2];
                for step in 0..600 {
                    let gradient = [point[0] - 1.0, 4.0 * (point[1] + 2.0)];
                    let rate = 0.05 * schedule.factor(step, 600, 0.1);
                    optimiser.update(step, rate, 0..2, &mut point, &gradient);
                }
                assert!((point[0] - 1.0).abs() + (point[1] + 2.0).abs() < 1e-2, "{point:?}");
            }
        }
    }

    #[test]
    fn adams_first_step_has_the_length_of_the_rate() {
        let mut point = [0.0f64];
        Optimiser::new(Method::Adam, 0.9, 1).update(0, 0.1, 0..1, &mut point, &[37.0]);
        assert!((point[0] + 0.1).abs() < 1e-9);
    }
}
