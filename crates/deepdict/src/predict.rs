//! Classes by name, and their probabilities.

use crate::support::Tunnel;
use crate::{Dataset, Error, Matrix, Model, Progress, Result, Source};
use deepdict_core::check;

/// Predictions that are handed over together.
const BLOCK: usize = 1 << 16;

/// A class of a sample.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prediction<'a> {
    /// Its name.
    pub class: &'a str,
    /// Its place in [`Model::classes`].
    pub index: u32,
    /// From 0 to 1. In a [calibrated](Model::is_calibrated) model, the class's probability.
    pub score: f32,
}

impl Model {
    /// The best class of every sample.
    pub fn predict(
        &self,
        data: &Dataset,
        progress: &mut dyn Progress,
    ) -> Result<Vec<Prediction<'_>>> {
        let predictions = self.hierarchy.predict(&*self.conform(data)?, progress)?;
        Ok(predictions.iter().map(|found| self.prediction(found.class, found.score)).collect())
    }

    /// The `top` likeliest classes of every sample, best first, with their probabilities.
    pub fn rank(
        &self,
        data: &Dataset,
        top: usize,
        progress: &mut dyn Progress,
    ) -> Result<Vec<Vec<Prediction<'_>>>> {
        let mut all = Vec::new();
        self.predict_into(data, Some(top), progress, |_, samples| {
            all.extend(samples.map(<[_]>::to_vec));
            Ok::<_, Error>(())
        })?;
        Ok(all)
    }

    /// Samples × classes probabilities, in the order of [`Self::classes`]. Each row sums to 1.
    pub fn probabilities(&self, data: &Dataset, progress: &mut dyn Progress) -> Result<Matrix> {
        let mut all = Matrix::try_zeros("the probabilities", data.count(), self.classes().len())?;
        let mut sample = 0;
        self.hierarchy.probabilities_into(&*self.conform(data)?, progress, &mut |_, row| {
            all.row_mut(sample).copy_from_slice(row);
            sample += 1;
            Ok(())
        })?;
        Ok(all)
    }

    /// [`Self::predict`] or, given `top`, [`Self::rank`], in memory that does not grow with the data.
    ///
    /// `take` gets a block of samples at a time, with the number of the first.
    pub fn predict_into<'m, E: From<Error>>(
        &'m self,
        data: &Dataset,
        top: Option<usize>,
        progress: &mut dyn Progress,
        mut take: impl FnMut(usize, std::slice::Chunks<Prediction<'m>>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.hierarchy.check_classifier().map_err(Error::from)?;
        let width = top.unwrap_or(1).min(self.classes().len());
        check::that(width > 0, "top", width, "at least 1").map_err(Error::from)?;
        let (data, mut tunnel) = (self.conform(data)?, Tunnel::new());
        let (mut block, mut done) = (Vec::new(), 0);
        let mut push = |sample: &[Prediction<'m>]| {
            block.extend_from_slice(sample);
            done += 1;
            if block.len() >= BLOCK || done == data.count() {
                tunnel.enter(take(done - block.len() / width, block.chunks(width)))?;
                block.clear();
            }
            Ok(())
        };
        let outcome = match top {
            None => self.hierarchy.predict_into(&*data, progress, &mut |found| {
                push(&[self.prediction(found.class, found.score)])
            }),
            Some(_) => self.hierarchy.probabilities_into(&*data, progress, &mut |best, row| {
                push(&self.likeliest(width, best, row))
            }),
        };
        tunnel.leave(outcome)
    }

    fn likeliest(&self, count: usize, best: u32, probabilities: &[f32]) -> Vec<Prediction<'_>> {
        // The winner may be tied with others.
        let order = |&a: &u32, &b: &u32| {
            let by_probability = probabilities[b as usize].total_cmp(&probabilities[a as usize]);
            (b == best).cmp(&(a == best)).then(by_probability).then(a.cmp(&b))
        };
        let mut classes: Vec<u32> = (0..probabilities.len() as u32).collect();
        classes.select_nth_unstable_by(count - 1, order);
        classes[..count].sort_unstable_by(order);
        classes[..count].iter().map(|&at| self.prediction(at, probabilities[at as usize])).collect()
    }

    fn prediction(&self, index: u32, score: f32) -> Prediction<'_> {
        Prediction { class: &self.classes()[index as usize], index, score }
    }
}
