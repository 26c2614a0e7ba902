//! Seeded noise on every sample of a data set.

use crate::dataset::Dataset;
use crate::error::Result;
use crate::part::Part;
use crate::stored::Stored;
use crate::values::Values;
use deepdict_core::{check, random};
use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;

/// A kind of noise, for pixels from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Noise {
    /// Adds normal numbers with this standard deviation, and does not clip.
    Gaussian(f64),
    /// Sets this share of each sample's values to 0 or 1, with equal chances.
    Impulse(f64),
}

impl Noise {
    /// A noisy copy of `data`. With one seed, a training and a test part get different noise.
    pub fn apply(self, data: &Dataset, seed: u64) -> Result<Dataset> {
        match self {
            Self::Gaussian(sigma) => check::non_negative("the noise's sigma", sigma)?,
            Self::Impulse(share) => {
                check::that(
                    (0.0..=1.0).contains(&share),
                    "the noise's share",
                    share,
                    "from 0 to 1",
                )?;
            }
        }
        let mut values = data.matrix::<f32>()?.into_values();
        // The high streams are not those that made a regenerated set from the same seed.
        let first_stream = if data.part() == Some(Part::Test) { 3 << 62 } else { 2 << 62 };
        values.par_chunks_mut(data.shape.size()).enumerate().for_each(|(at, sample)| {
            let generator = &mut random::stream(seed, first_stream + data.row(at) as u64);
            match self {
                Self::Gaussian(sigma) => {
                    sample
                        .iter_mut()
                        .for_each(|x| *x += (sigma * random::normal(generator)) as f32);
                }
                Self::Impulse(share) => {
                    let mut places: Vec<usize> = (0..sample.len()).collect();
                    let count = (share * sample.len() as f64).round() as usize;
                    for &mut place in places.partial_shuffle(generator, count).0 {
                        sample[place] = f32::from(generator.random::<bool>());
                    }
                }
            }
        });
        Ok(Dataset { is_altered: true, ..data.with(Stored::Memory(Values::Floats(values))) })
    }
}
