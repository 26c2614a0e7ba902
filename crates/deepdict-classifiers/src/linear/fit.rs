//! Fitting the linear classifier to fixed features.

use super::{Head, Loss, best_class};
use deepdict_core::optimise::{Method, Optimiser, Schedule};
use deepdict_core::{Error, Matrix, Real, Result, View, check, random};

const BATCH: usize = 128;
const RATE: f64 = 0.02;
/// Small sets need more passes than large ones to converge.
const LEAST_STEPS: usize = 1000;

/// Minimises `(Σᵢ loss(W·xᵢ + b, yᵢ) + penalty·‖W‖²) / n` by Adam.
///
/// With a ReLU loss this is Eq. 24 of Mahdizadehaghdam, Panahi, Krim and Dai, "Deep Dictionary
/// Learning: A PARametric NETwork Approach". The features may have any offset and overall scale.
///
/// ```
/// use deepdict_classifiers::Linear;
/// use deepdict_core::Matrix;
///
/// let features = Matrix::from_rows(&[[0.0f32, 1.0], [0.2, 0.9], [1.0, 0.1], [0.8, 0.0]])?;
/// let model = Linear::new().penalty(0.01).fit(&features, &[0, 0, 1, 1])?;
/// assert_eq!(model.predict(&features)?, [0, 0, 1, 1]);
/// # Ok::<(), deepdict_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Linear {
    loss: Loss,
    penalty: f64,
    epochs: usize,
    seed: u64,
}

impl Default for Linear {
    fn default() -> Self {
        Self { loss: Loss::Relu, penalty: 0.0, epochs: 30, seed: 0 }
    }
}

impl Linear {
    /// The ReLU loss, no penalty and 30 epochs.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the loss.
    pub fn loss(self, loss: Loss) -> Self {
        Self { loss, ..self }
    }

    /// Sets the weight of `‖W‖²`.
    pub fn penalty(self, penalty: f64) -> Self {
        Self { penalty, ..self }
    }

    /// Sets the passes over the data. A small set gets as many more as make 1,000 steps.
    pub fn epochs(self, epochs: usize) -> Self {
        Self { epochs, ..self }
    }

    /// Sets the seed of the order of the samples.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Fits to samples × features, with one label from 0 for each row.
    pub fn fit<'a, T: Real>(
        &self,
        features: impl Into<View<'a, T>>,
        labels: &[u32],
    ) -> Result<LinearModel<T>> {
        self.fit_weighted(features, labels, &[])
    }

    /// Like [`Self::fit`], with each sample's loss multiplied by its class's weight. With no
    /// `class_weights`, all are 1.
    pub fn fit_weighted<'a, T: Real>(
        &self,
        features: impl Into<View<'a, T>>,
        labels: &[u32],
        class_weights: &[f64],
    ) -> Result<LinearModel<T>> {
        let features = features.into();
        class_weights
            .iter()
            .try_for_each(|&weight| check::non_negative("a class's weight", weight))?;
        features.validate("features")?;
        check::non_negative("penalty", self.penalty)?;
        check::count("epochs", self.epochs, 1_000_000)?;
        let classes = check::labels(labels, features.rows())?.max(class_weights.len());
        let head = Head { features: features.columns(), classes, loss: self.loss };

        // Fitting on centred features of unit variance lets one learning rate suit all data.
        let (mean, spread) = mean_and_spread(features);
        let penalty = self.penalty / (spread * spread * labels.len() as f64);
        let mut parameters = head.start::<T>();
        let mut gradient = parameters.clone();
        let mut optimiser = Optimiser::new(Method::Adam, 0.9, parameters.len());
        let batches = labels.len().div_ceil(BATCH);
        let epochs = self.epochs.max(LEAST_STEPS.div_ceil(batches));
        for epoch in 0..epochs {
            let order =
                random::permutation(labels.len(), &mut random::stream(self.seed, epoch as u64));
            for (step, rows) in (epoch * batches..).zip(order.chunks(BATCH)) {
                let batch = Matrix::from_fn(rows.len(), head.features, |i, j| {
                    T::of((features.row(rows[i])[j].wide() - mean[j]) / spread)
                });
                let truth: Vec<u32> = rows.iter().map(|&row| labels[row]).collect();
                let (loss, _) = head.differentiate_weighted(
                    &parameters,
                    batch.view(),
                    &truth,
                    class_weights,
                    penalty,
                    &mut gradient,
                )?;
                if !loss.is_finite() {
                    return Err(Error::Diverged { step, cause: format!("the loss is {loss}") });
                }
                let rate = RATE * Schedule::Linear.factor(step, epochs * batches, 0.05);
                let rate = rate * head.rate_share(Method::Adam);
                optimiser.update(step, rate, 0..gradient.len(), &mut parameters, &gradient);
            }
        }
        let (weights, bias) = parameters.split_at_mut(head.weights());
        for (row, bias) in weights.chunks_mut(head.features).zip(bias) {
            row.iter_mut().for_each(|weight| *weight = T::of(weight.wide() / spread));
            *bias -= T::of(row.iter().zip(&mean).map(|(weight, mean)| weight.wide() * mean).sum());
        }
        LinearModel::new(head, parameters)
    }
}

/// Each column's mean, and one root mean square deviation for them all.
fn mean_and_spread<T: Real>(features: View<T>) -> (Vec<f64>, f64) {
    let mut mean = vec![0.0; features.columns()];
    for row in features.iter() {
        mean.iter_mut().zip(row).for_each(|(sum, value)| *sum += value.wide());
    }
    mean.iter_mut().for_each(|sum| *sum /= features.rows() as f64);
    let deviations = features.values().iter().zip(mean.iter().cycle());
    let square: f64 = deviations.map(|(value, mean)| (value.wide() - mean).powi(2)).sum();
    let spread = (square / features.values().len() as f64).sqrt();
    (mean, if spread > 0.0 { spread } else { 1.0 })
}

/// A fitted [`Linear`] classifier.
#[derive(Clone, Debug, PartialEq)]
pub struct LinearModel<T = f32> {
    head: Head,
    parameters: Vec<T>,
}

impl<T: Real> LinearModel<T> {
    /// Rebuilds a model from its [`Self::head`] and [`Self::parameters`].
    pub fn new(head: Head, parameters: Vec<T>) -> Result<Self> {
        let columns = head.features.saturating_add(1);
        View::new(head.classes, columns, &parameters)?.validate("classifier parameters")?;
        Ok(Self { head, parameters })
    }

    /// Its shape and loss.
    pub fn head(&self) -> Head {
        self.head
    }

    /// Classes × features weights, then a bias for each class.
    pub fn parameters(&self) -> &[T] {
        &self.parameters
    }

    /// Samples × classes outputs, before any ReLU or softmax.
    pub fn outputs<'a>(&self, features: impl Into<View<'a, T>>) -> Result<Matrix<T>> {
        let features = features.into();
        features.validate("features")?;
        self.head.outputs(&self.parameters, features)
    }

    /// The class of each row of samples × features.
    pub fn predict<'a>(&self, features: impl Into<View<'a, T>>) -> Result<Vec<u32>> {
        Ok(self.outputs(features)?.view().iter().map(|row| best_class(row) as u32).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use deepdict_core::linalg;

    /// Three classes around different corners, far from the origin.
    fn blobs() -> (Matrix<f64>, Vec<u32>) {
        let mut generator = random::stream(3, 0);
        let corner = |row: usize, column| 100.0 * f64::from(row % 3 == column);
        let features = Matrix::from_fn(90, 4, |row, column| {
            5000.0 + corner(row, column) + 10.0 * random::normal(&mut generator)
        });
        (features, (0..90).map(|row| row % 3).collect())
    }

    #[test]
    fn every_loss_separates_planted_classes() {
        let (features, labels) = blobs();
        for loss in [Loss::Relu, Loss::StrictRelu, Loss::CrossEntropy] {
            let model = Linear::new().loss(loss).fit(&features, &labels).unwrap();
            assert_eq!(model.predict(&features).unwrap(), labels, "{loss:?}");
        }
    }

    #[test]
    fn weights_act_as_repeated_samples() {
        // Identical samples, so the best output is the weighted share of the class: 3·1 / (3·1 + 1·9).
        let (features, labels) = (Matrix::<f64>::zeros(4, 1), [0, 0, 0, 1]);
        let model = Linear::new().fit_weighted(&features, &labels, &[1.0, 9.0]).unwrap();
        assert!((model.outputs(&features).unwrap().row(0)[0] - 0.25).abs() < 1e-3);
    }

    #[test]
    fn the_fit_minimises_equation_24_with_its_penalty() {
        let (features, labels) = blobs();
        let model = Linear::new().penalty(1e5).fit(&features, &labels).unwrap();
        let objective = |parameters: &[f64]| {
            let outputs = model.head().outputs(parameters, features.view()).unwrap();
            let miss = |(at, output): (usize, &f64)| {
                f64::from(labels[at / 3] as usize == at % 3) - output.max(0.0)
            };
            let misses: f64 =
                outputs.values().iter().enumerate().map(|entry| miss(entry).powi(2)).sum();
            misses + 1e5 * linalg::dot(&parameters[..12], &parameters[..12])
        };
        for other in [5e4, 2e5] {
            let rival = Linear::new().penalty(other).fit(&features, &labels).unwrap();
            assert!(objective(model.parameters()) < objective(rival.parameters()));
        }
    }
}
