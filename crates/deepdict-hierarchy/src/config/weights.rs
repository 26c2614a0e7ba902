//! How much each class counts in the loss.

use crate::Result;
use deepdict_core::check;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// How much each class counts in the loss. Weights are scaled to a mean of 1 over the samples.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[serde(expecting = "expected \"balanced\", or a table of class names and weights")]
pub enum ClassWeights {
    /// Every class counts alike, however many samples it has.
    Balanced,
    /// The weight of each sample of the named classes. That of the others is 1.
    #[serde(untagged)]
    Named(BTreeMap<String, f64>),
}

impl ClassWeights {
    pub(super) fn validate(&self) -> Result<()> {
        let Self::Named(weights) = self else { return Ok(()) };
        let in_range = |&weight: &f64| {
            check::that(
                (1e-6..=1e6).contains(&weight),
                "a class's weight",
                weight,
                "from 1e-6 to 1e6",
            )
        };
        Ok(weights.values().try_for_each(in_range)?)
    }

    /// One weight for each of `classes`, given the training labels.
    pub(crate) fn resolve(&self, labels: &[u32], classes: &[String]) -> Result<Vec<f64>> {
        let mut counts = vec![0.0; classes.len()];
        labels.iter().for_each(|&label| counts[label as usize] += 1.0);
        let weights: Vec<f64> = match self {
            Self::Balanced => counts.iter().map(|&count| 1.0 / f64::max(count, 1.0)).collect(),
            Self::Named(named) => {
                let mut unknown = named.clone();
                let weights = classes.iter().map(|name| unknown.remove(name).unwrap_or(1.0));
                let weights = weights.collect();
                if let Some(name) = unknown.keys().next() {
                    let known = format_args!("one of the data's, such as {:?}", classes[0]);
                    check::that(
                        false,
                        "a class in class_weights",
                        format_args!("{name:?}"),
                        known,
                    )?;
                }
                weights
            }
        };
        let total: f64 = weights.iter().zip(&counts).map(|(weight, count)| weight * count).sum();
        Ok(weights.iter().map(|weight| weight * labels.len() as f64 / total).collect())
    }
}
