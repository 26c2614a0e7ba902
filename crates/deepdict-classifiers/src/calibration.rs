//! From a classifier's outputs to probabilities.

use crate::best_class;
use deepdict_core::{Real, Result, View, check};

/// The temperature is sought from 2⁻¹² to 2¹² times the outputs' usual spread...
const OCTAVES: f64 = 12.0;
/// ...and this many halvings find it to 0.03%.
const HALVINGS: usize = 16;

/// Temperature scaling (Guo, Pleiss, Sun and Weinberger, 2017): the probabilities are
/// `softmax(outputs / temperature)`. It never changes which class is best.
///
/// ```
/// use deepdict_classifiers::{Calibration, Matrix};
///
/// // A classifier that always names class 0, and is right three times in four.
/// let outputs = Matrix::from_fn(1000, 2, |_, class| if class == 0 { 9.0f32 } else { 0.0 });
/// let labels: Vec<u32> = (0..1000).map(|sample| u32::from(sample % 4 == 0)).collect();
/// let mut row = [9.0f32, 0.0];
/// Calibration::fit(&outputs, &labels)?.apply(&mut row);
/// assert!((row[0] - 0.75).abs() < 0.002);
/// # Ok::<(), deepdict_classifiers::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Calibration {
    temperature: f64,
}

impl Calibration {
    /// The plain softmax.
    pub const SOFTMAX: Self = Self { temperature: 1.0 };

    /// Takes a temperature above 0.
    pub fn new(temperature: f64) -> Result<Self> {
        check::positive("the temperature", temperature).map(|()| Self { temperature })
    }

    /// Finds the temperature at which `labels` are likeliest, given samples × classes `outputs` for
    /// samples that the classifier was not trained on.
    ///
    /// As in Platt scaling, each of n labels counts as wrong with probability 1 / (n + 2), here in
    /// favour of its strongest rival. A few samples without a mistake thus do not give certainty.
    pub fn fit<'a, T: Real>(outputs: impl Into<View<'a, T>>, labels: &[u32]) -> Result<Self> {
        let outputs = outputs.into();
        outputs.validate("outputs")?;
        let classes = check::labels(labels, outputs.rows())?;
        check::count("the labels' classes", classes, outputs.columns())?;
        let doubt = 1.0 / (labels.len() + 2) as f64;
        let (mut target, mut spread) = (0.0, 0.0);
        for (row, &label) in outputs.iter().zip(labels) {
            let others = (0..).zip(row).filter(|&(class, _)| class != label);
            let truth = row[label as usize].wide();
            let rival = others.map(|(_, output)| output.wide()).reduce(f64::max).unwrap_or(truth);
            target += truth + doubt * (rival - truth);
            spread += (truth - rival).abs() / labels.len() as f64;
        }
        if spread == 0.0 {
            return Ok(Self::SOFTMAX);
        }
        // The likelihood peaks where the outputs' expected sum, which falls with the temperature,
        // equals that of the labels' outputs.
        let (mut cold, mut hot) = (-OCTAVES, OCTAVES);
        for _ in 0..HALVINGS {
            let middle = (cold + hot) / 2.0;
            let trial = Self { temperature: spread * middle.exp2() };
            let expected: f64 = outputs.iter().map(|row| trial.expected_output(row)).sum();
            if expected > target { cold = middle } else { hot = middle }
        }
        Self::new(spread * ((cold + hot) / 2.0).exp2())
    }

    /// What the outputs are divided by.
    pub fn temperature(self) -> f64 {
        self.temperature
    }

    /// Replaces one sample's outputs by probabilities.
    pub fn apply<T: Real>(self, outputs: &mut [T]) {
        let Some(&top) = outputs.get(best_class(outputs)) else { return };
        outputs.iter_mut().for_each(|output| *output = T::of(self.odds(*output, top)));
        let total: f64 = outputs.iter().map(|odds| odds.wide()).sum();
        outputs.iter_mut().for_each(|odds| *odds = T::of(odds.wide() / total));
    }

    fn expected_output<T: Real>(self, outputs: &[T]) -> f64 {
        let top = outputs[best_class(outputs)];
        let (mut sum, mut total) = (0.0, 0.0);
        for &output in outputs {
            let odds = self.odds(output, top);
            (sum, total) = (sum + odds * output.wide(), total + odds);
        }
        sum / total
    }

    fn odds<T: Real>(self, output: T, top: T) -> f64 {
        ((output.wide() - top.wide()) / self.temperature).exp()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use deepdict_core::{Matrix, random};

    #[test]
    fn a_planted_temperature_is_found() {
        let generator = &mut random::stream(0, 0);
        let outputs: Matrix<f64> = random::gaussian(20_000, 5, generator);
        // The best output after Gumbel noise is a draw from the softmax. Half the sum of two squared
        // normals is exponential, and the negated logarithm of that is Gumbel.
        let mut gumbel =
            || -(random::normal(generator).hypot(random::normal(generator)).powi(2) / 2.0).ln();
        let mut draw =
            |row: &[f64]| best_class(&Vec::from_iter(row.iter().map(|z| z / 0.4 + gumbel())));
        let labels: Vec<u32> = outputs.view().iter().map(|row| draw(row) as u32).collect();
        let found = Calibration::fit(&outputs, &labels).unwrap().temperature();
        assert!((found - 0.4).abs() < 0.015, "{found}");
    }

    #[test]
    fn eight_right_answers_give_the_rule_of_succession() {
        let outputs = Matrix::from_fn(8, 2, |_, class| class as f32);
        let mut row = [0.0f32, 1.0];
        Calibration::fit(&outputs, &[1; 8]).unwrap().apply(&mut row);
        assert!((row[1] - 0.9).abs() < 1e-3, "{row:?}");
    }
}
