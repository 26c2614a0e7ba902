//! The greedy paper's two rivals: stacks of sigmoid layers, trained one by one without labels.

use deepdict_core::optimise::{Method, Optimiser, Schedule};
use deepdict_core::random::{self, Generator};
use deepdict_core::{Matrix, Progress, Result, View, linalg};
use rand::RngExt;
use rayon::prelude::*;
use serde::Serialize;

const BATCH: usize = 128;

/// How a layer learns.
#[derive(Clone, Copy, Debug, Serialize)]
pub enum Rule {
    /// A restricted Boltzmann machine, by one step of contrastive divergence: a deep belief network.
    Boltzmann,
    /// An autoencoder with tied weights and a cross-entropy loss.
    Autoencoder,
}

/// The settings of a stack.
#[derive(Clone, Debug, Serialize)]
pub struct Stack {
    pub rule: Rule,
    pub widths: Vec<usize>,
    /// Adam steps for each layer.
    pub steps: usize,
    pub rate: f64,
    /// The weight of `½‖W‖²`.
    pub decay: f32,
}

impl Stack {
    /// Learns from the first matrix, and gives the top layer's input for both. Nearest neighbours do
    /// better on it than on the layer's output, which saturates.
    pub fn features(
        &self,
        mut parts: [Matrix; 2],
        seed: u64,
        progress: &mut dyn Progress,
    ) -> Result<[Matrix; 2]> {
        // A sigmoid cannot follow noise past these bounds, and its loss would have no minimum.
        parts
            .iter_mut()
            .flat_map(Matrix::values_mut)
            .for_each(|value| *value = value.clamp(0.0, 1.0));
        for (index, &width) in self.widths.iter().enumerate() {
            let layer = self.learn(
                parts[0].view(),
                width,
                &mut random::stream(seed, index as u64),
                progress,
            )?;
            let is_top = index + 1 == self.widths.len();
            parts = parts
                .map(|part| if is_top { layer.drive(part.view()) } else { layer.up(part.view()) });
        }
        Ok(parts)
    }

    fn learn(
        &self,
        data: View,
        width: usize,
        generator: &mut Generator,
        progress: &mut dyn Progress,
    ) -> Result<Layer> {
        let mut layer = Layer::start(data, width, generator);
        let size = layer.parameters.len();
        let (mut optimiser, mut order) = (Optimiser::new(Method::Adam, 0.9, size), Vec::new());
        for step in 0..self.steps {
            if order.len() < BATCH {
                order = random::permutation(data.rows(), generator);
            }
            let batch = data.select(&order.split_off(order.len().saturating_sub(BATCH)));
            let mut gradient = layer.gradient(self.rule, batch.view(), generator);
            linalg::add_scaled(&mut gradient, self.decay, layer.weights().values());
            let rate = self.rate * Schedule::Linear.factor(step, self.steps, 0.02);
            optimiser.update(step, rate, 0..size, &mut layer.parameters, &gradient);
            progress.report("training a layer", step + 1, self.steps, None)?;
        }
        Ok(layer)
    }
}

#[derive(Clone)]
struct Layer {
    hidden: usize,
    visible: usize,
    /// Hidden × visible weights, hidden biases, then visible biases.
    parameters: Vec<f32>,
}

impl Layer {
    /// Small weights, and visible biases that already give each input's mean.
    fn start(data: View, hidden: usize, generator: &mut Generator) -> Self {
        let visible = data.columns();
        let mut parameters: Vec<f32> =
            (0..hidden * visible).map(|_| 0.01 * random::normal(generator) as f32).collect();
        parameters.resize(hidden * (visible + 1), 0.0);
        let mut means = vec![0.0; visible];
        data.iter().for_each(|row| linalg::add_scaled(&mut means, 1.0 / data.rows() as f32, row));
        parameters.extend(means.iter().map(|mean| ((mean + 1e-3) / (1.001 - mean)).ln()));
        Self { hidden, visible, parameters }
    }

    fn weights(&self) -> View<'_> {
        View::new(self.hidden, self.visible, &self.parameters[..self.hidden * self.visible])
            .expect("the weights come first")
    }

    fn drive(&self, visible: View) -> Matrix {
        linalg::product(visible, self.weights().t())
    }

    fn up(&self, visible: View) -> Matrix {
        sigmoid(self.drive(visible), &self.parameters[self.hidden * self.visible..])
    }

    fn down(&self, hidden: &Matrix) -> Matrix {
        sigmoid(
            linalg::product(hidden, self.weights()),
            &self.parameters[self.hidden * (self.visible + 1)..],
        )
    }

    /// The mean gradient over a batch. Both rules make it `pᵀq + rᵀs` for the weights.
    fn gradient(&self, rule: Rule, batch: View, generator: &mut Generator) -> Vec<f32> {
        let hidden = self.up(batch);
        let mapped = |a: &Matrix, f: &mut dyn FnMut(usize, f32) -> f32| {
            Matrix::from_fn(a.rows(), a.columns(), |i, j| f(i * a.columns() + j, a.row(i)[j]))
        };
        let minus_batch =
            |image: &Matrix| mapped(image, &mut |at, value| value - batch.values()[at]);
        let (p, q, r, hidden_slopes, visible_slopes) = match rule {
            Rule::Boltzmann => {
                let image = self.down(&mapped(&hidden, &mut |_, chance| {
                    f32::from(generator.random::<f32>() < chance)
                }));
                let (echo, miss) = (self.up(image.view()), minus_batch(&image));
                let change = mapped(&echo, &mut |at, value| value - hidden.values()[at]);
                (echo, image, mapped(&hidden, &mut |_, value| -value), change, miss)
            }
            Rule::Autoencoder => {
                let miss = minus_batch(&self.down(&hidden));
                let pull = linalg::product(&miss, self.weights().t());
                let slopes =
                    mapped(&hidden, &mut |at, value| pull.values()[at] * value * (1.0 - value));
                (hidden, miss.clone(), slopes.clone(), slopes, miss)
            }
        };
        let share = 1.0 / batch.rows() as f32;
        let mut gradient = vec![0.0; self.parameters.len()];
        let (weights, biases) = gradient.split_at_mut(self.hidden * self.visible);
        linalg::multiply_add(weights, share, p.view().t(), &q);
        linalg::multiply_add(weights, share, r.view().t(), batch);
        hidden_slopes.view().iter().for_each(|row| linalg::add_scaled(biases, share, row));
        visible_slopes
            .view()
            .iter()
            .for_each(|row| linalg::add_scaled(&mut biases[self.hidden..], share, row));
        gradient
    }
}

fn sigmoid(mut sums: Matrix, biases: &[f32]) -> Matrix {
    let columns = sums.columns();
    sums.values_mut().par_chunks_mut(columns).with_min_len(BATCH / 2).for_each(|row| {
        row.iter_mut()
            .zip(biases)
            .for_each(|(sum, bias)| *sum = 1.0 / (1.0 + (-*sum - bias).min(30.0).exp()));
    });
    sums
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Blurred copies of two complementary patterns, alternating.
    fn patterns(generator: &mut Generator) -> Matrix {
        Matrix::from_fn(200, 12, |row, at| {
            0.7 * f32::from(row % 2 == at % 2) + 0.3 * generator.random::<f32>()
        })
    }

    #[test]
    fn the_autoencoders_gradient_matches_finite_differences() {
        let generator = &mut random::stream(0, 0);
        let data = patterns(generator);
        let mut layer = Layer::start(data.view(), 3, generator);
        layer
            .parameters
            .iter_mut()
            .for_each(|value| *value += 0.5 * random::normal(generator) as f32);
        let loss = |at: usize, change: f32| {
            let mut moved = layer.clone();
            moved.parameters[at] += change;
            let image = moved.down(&moved.up(data.view()));
            let terms = image
                .values()
                .iter()
                .zip(data.values())
                .map(|(r, x)| f64::from(x * r.ln() + (1.0 - x) * (1.0 - r).ln()));
            -terms.sum::<f64>() / 200.0
        };
        for (at, &slope) in
            layer.gradient(Rule::Autoencoder, data.view(), generator).iter().enumerate()
        {
            assert!((f64::from(slope) - (loss(at, 0.01) - loss(at, -0.01)) / 0.02).abs() < 1e-3);
        }
    }

    #[test]
    fn both_rules_learn_to_reconstruct_planted_patterns() {
        for rule in [Rule::Boltzmann, Rule::Autoencoder] {
            let generator = &mut random::stream(0, 0);
            let (data, stack) = (
                patterns(generator),
                Stack { rule, widths: Vec::new(), steps: 300, rate: 0.03, decay: 0.0 },
            );
            let layer = stack.learn(data.view(), 4, generator, &mut deepdict_core::Silent).unwrap();
            let image = layer.down(&layer.up(data.view()));
            assert!(
                image
                    .values()
                    .iter()
                    .zip(data.values())
                    .all(|(found, truth)| (found - truth).abs() < 0.25),
                "{rule:?}"
            );
        }
    }
}
