//! A linear classifier's arithmetic, on parameters that its caller owns.

use super::Loss;
use deepdict_core::optimise::Method;
use deepdict_core::{Matrix, Real, Result, View, check, linalg};

/// The shape and loss of a linear classifier.
///
/// Its parameters are one slice: classes × features weights, then a bias for each class.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Head {
    /// Inputs.
    pub features: usize,
    /// Outputs.
    pub classes: usize,
    /// What training minimises.
    pub loss: Loss,
}

impl Head {
    /// The number of weights.
    pub fn weights(self) -> usize {
        self.features * self.classes
    }

    /// Starting parameters, at which every output is positive and so has a gradient.
    pub fn start<T: Real>(self) -> Vec<T> {
        let mut parameters = vec![T::zero(); self.weights()];
        parameters.resize(self.weights() + self.classes, T::of(1.0 / self.classes as f64));
        parameters
    }

    /// The share of the learning rate that suits the weights.
    ///
    /// A step moves an output in proportion to the number of features, and a squared loss
    /// overshoots. Cross-entropy saturates, so it needs less damping.
    pub fn rate_share(self, method: Method) -> f64 {
        let undamped_width = if method == Method::Adam { 160.0 } else { 10.0 };
        let share = (undamped_width / self.features as f64).min(1.0);
        if self.loss == Loss::CrossEntropy { share.sqrt() } else { share }
    }

    /// Samples × classes outputs, before any ReLU or softmax. A row does not depend on the others.
    pub fn outputs<T: Real>(self, parameters: &[T], features: View<T>) -> Result<Matrix<T>> {
        let (weights, bias) = self.split(parameters, features)?;
        Ok(Matrix::from_fn(features.rows(), self.classes, |row, class| {
            linalg::dot(features.row(row), weights.row(class)) + bias[class]
        }))
    }

    /// The mean loss plus `penalty·‖W‖²`, and its gradient with respect to the features.
    /// Its gradient with respect to the parameters is written to `gradient`.
    pub fn differentiate<T: Real>(
        self,
        parameters: &[T],
        features: View<T>,
        labels: &[u32],
        penalty: f64,
        gradient: &mut [T],
    ) -> Result<(f64, Matrix<T>)> {
        self.differentiate_weighted(parameters, features, labels, &[], penalty, gradient)
    }

    /// Like [`Self::differentiate`], with each sample's loss multiplied by its class's weight.
    /// With no `class_weights`, all are 1.
    pub fn differentiate_weighted<T: Real>(
        self,
        parameters: &[T],
        features: View<T>,
        labels: &[u32],
        class_weights: &[f64],
        penalty: f64,
        gradient: &mut [T],
    ) -> Result<(f64, Matrix<T>)> {
        if !class_weights.is_empty() {
            check::size("class weights", self.classes, class_weights.len())?;
        }
        check::count("the labels' classes", check::labels(labels, features.rows())?, self.classes)?;
        check::size("values in the gradient", parameters.len(), gradient.len())?;
        let (weights, _) = self.split(parameters, features)?;
        let mut slopes = self.outputs(parameters, features)?;
        let mut loss = penalty * linalg::dot(weights.values(), weights.values()).wide();
        for (row, &label) in labels.iter().enumerate() {
            let share = class_weights.get(label as usize).unwrap_or(&1.0) / labels.len() as f64;
            loss += share * self.loss.differentiate(slopes.row_mut(row), label as usize, share);
        }
        let (weight_gradient, bias_gradient) = gradient.split_at_mut(self.weights());
        linalg::multiply_into(weight_gradient, slopes.view().t(), features);
        linalg::add_scaled(weight_gradient, T::of(2.0 * penalty), weights.values());
        bias_gradient.fill(T::zero());
        slopes.view().iter().for_each(|row| linalg::add_scaled(bias_gradient, T::one(), row));
        Ok((loss, linalg::product(&slopes, weights)))
    }

    fn split<'a, T: Real>(
        self,
        parameters: &'a [T],
        features: View<T>,
    ) -> Result<(View<'a, T>, &'a [T])> {
        check::size("features", self.features, features.columns())?;
        check::size("classifier parameters", self.weights() + self.classes, parameters.len())?;
        let (weights, bias) = parameters.split_at(self.weights());
        Ok((View::new(self.classes, self.features, weights)?, bias))
    }
}
