//! Losses on a linear classifier's outputs.

use deepdict_core::Real;

/// What training minimises for each sample, given outputs z and the one-hot label y.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case"))]
pub enum Loss {
    /// `‖y − max(z, 0)‖²`, except that the true class's output is not clipped. It has the minimum
    /// of [`Loss::StrictRelu`], but a class whose output went negative can recover.
    #[default]
    Relu,
    /// `‖y − max(z, 0)‖²`: Eq. 24 of Mahdizadehaghdam, Panahi, Krim and Dai, as printed.
    StrictRelu,
    /// Softmax cross-entropy with label smoothing 0.1.
    CrossEntropy,
}

impl Loss {
    /// The share of a label that [`Loss::CrossEntropy`] spreads over all classes.
    pub const LABEL_SMOOTHING: f64 = 0.1;

    /// Returns one sample's loss, and replaces its outputs by `weight` times their gradient.
    pub(super) fn differentiate<T: Real>(
        self,
        outputs: &mut [T],
        label: usize,
        weight: f64,
    ) -> f64 {
        let smoothing = Self::LABEL_SMOOTHING / outputs.len() as f64;
        let normaliser = if self == Self::CrossEntropy { log_sum_exp(outputs) } else { 0.0 };
        let mut loss = 0.0;
        for (class, output) in outputs.iter_mut().enumerate() {
            let (value, truth) = (output.wide(), f64::from(class == label));
            let slope = if self == Self::CrossEntropy {
                let target = truth * (1.0 - Self::LABEL_SMOOTHING) + smoothing;
                loss -= target * (value - normaliser);
                (value - normaliser).exp() - target
            } else if value <= 0.0 && (self == Self::StrictRelu || class != label) {
                loss += truth;
                0.0
            } else {
                loss += (value - truth).powi(2);
                2.0 * (value - truth)
            };
            *output = T::of(weight * slope);
        }
        loss
    }

    /// The confidence in `class`, from 0 to 1: its softmax probability, or its clipped output.
    pub fn score<T: Real>(self, outputs: &[T], class: usize) -> f64 {
        match self {
            Self::CrossEntropy => (outputs[class].wide() - log_sum_exp(outputs)).exp(),
            Self::Relu | Self::StrictRelu => outputs[class].wide().clamp(0.0, 1.0),
        }
    }

    /// The loss of a classifier that knows nothing.
    pub fn at_chance(self, classes: usize) -> f64 {
        self.differentiate(&mut vec![1.0 / classes as f64; classes], 0, 0.0)
    }
}

fn log_sum_exp<T: Real>(outputs: &[T]) -> f64 {
    let top = outputs[best_class(outputs)].wide();
    top + outputs.iter().map(|output| (output.wide() - top).exp()).sum::<f64>().ln()
}

/// The class with the largest output; the first of them in a tie.
pub fn best_class<T: Real>(outputs: &[T]) -> usize {
    (0..outputs.len()).fold(0, |best, at| if outputs[at] > outputs[best] { at } else { best })
}
