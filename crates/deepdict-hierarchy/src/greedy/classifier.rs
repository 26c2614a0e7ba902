//! The classifier after a greedy hierarchy: the only part that sees labels.

use super::Greedy;
use super::rotate::Rotated;
use crate::Result;
use crate::predict::Outputs;
use deepdict_classifiers::{Knn, KnnModel, Linear, LinearModel, Loss};
use deepdict_core::{Matrix, Progress, Shape, Source, Subset, check};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

pub(super) const MOST_NEIGHBOURS: usize = 1024;
const MOST_ROTATIONS: usize = 360;
/// Values in the features of all training samples and their copies: 4 GiB.
const MOST_FEATURE_VALUES: usize = 1 << 30;
/// Values in the features, or the neighbours, of the samples that are classified together.
const QUERY_VALUES: usize = 1 << 24;
/// What a sample's list of votes takes, in values, however short it is.
const LEAST_VOTE_VALUES: usize = 16;

/// The classifier after a greedy hierarchy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ClassifierKind {
    /// A vote of the nearest training samples.
    #[default]
    Knn,
    /// The linear classifier.
    Linear,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ClassifierSettings {
    pub kind: ClassifierKind,
    pub neighbours: usize,
    pub rotations: usize,
    pub rotation_step: f64,
    pub loss: Loss,
    pub penalty: f64,
}

#[derive(Clone, Debug)]
pub(crate) enum Classifier {
    Knn(Arc<KnnModel<'static, f32, u32>>),
    Linear(LinearModel),
}

impl ClassifierSettings {
    /// Checks all that does not depend on the data.
    pub fn validate(&self) -> Result<()> {
        check::count("neighbours", self.neighbours, MOST_NEIGHBOURS)?;
        check::count("rotations", self.rotations, MOST_ROTATIONS)?;
        let step = self.rotation_step;
        check::that(step > 0.0 && step <= 360.0, "rotation_step", step, "above 0 and at most 360")?;
        Ok(check::non_negative("penalty", self.penalty)?)
    }

    /// Checks against the training data, so that a long run does not fail at its end.
    pub fn check_data(&self, source: &dyn Source, features: usize, classes: usize) -> Result<()> {
        let Shape { height, width, .. } = source.shape();
        let turnable = self.rotations == 1 || height.min(width) > 1;
        check::that(turnable, "rotations", self.rotations, "1 for samples that are not images")?;
        check::count("the number of classes", classes, check::MOST_CLASSES)?;
        let rows = source.count().saturating_mul(self.rotations);
        check::count("neighbours", self.neighbours, rows)?;
        let name = "the size of the features of all training samples";
        Ok(check::count(name, rows.max(classes).saturating_mul(features), MOST_FEATURE_VALUES)?)
    }

    /// Fits to preprocessed samples.
    pub fn fit(
        &self,
        greedy: &Greedy,
        (source, labels): (&dyn Source, &[u32]),
        class_weights: &[f64],
        seed: u64,
        progress: &mut dyn Progress,
    ) -> Result<Classifier> {
        let copies = Rotated { source, angles: self.rotations, step: self.rotation_step };
        let features = greedy.outputs(&copies, "coding", progress)?;
        let labels: Vec<u32> =
            labels.iter().flat_map(|&label| std::iter::repeat_n(label, self.rotations)).collect();
        Ok(match self.kind {
            ClassifierKind::Knn => Classifier::knn(self.neighbours, features, labels)?,
            ClassifierKind::Linear => {
                let linear = Linear::new().loss(self.loss).penalty(self.penalty).seed(seed);
                Classifier::Linear(linear.fit_weighted(&features, &labels, class_weights)?)
            }
        })
    }
}

impl Classifier {
    pub fn knn(neighbours: usize, features: Matrix, labels: Vec<u32>) -> Result<Self> {
        Ok(Self::Knn(Arc::new(Knn::new(neighbours).fit_owned(features, labels)?)))
    }

    /// Passes `take` the outputs for each preprocessed sample.
    pub fn outputs_into(
        &self,
        greedy: &Greedy,
        source: &dyn Source,
        classes: usize,
        progress: &mut dyn Progress,
        take: &mut dyn FnMut(Outputs) -> Result<()>,
    ) -> Result<()> {
        let width = match self {
            Self::Knn(knn) => knn.k().max(LEAST_VOTE_VALUES),
            Self::Linear(linear) => linear.head().classes,
        };
        let block = QUERY_VALUES.div_ceil(greedy.output_shape().size().max(width));
        for first in (0..source.count()).step_by(block) {
            let part: Vec<usize> = (first..source.count()).take(block).collect();
            let queries = greedy.outputs(&Subset::new(source, part)?, "coding", progress)?;
            match self {
                Self::Knn(knn) => {
                    let mut shares = vec![0.0; classes];
                    for votes in knn.votes(&queries, progress)? {
                        for &(class, count) in &votes {
                            shares[class as usize] = count as f32 / knn.k() as f32;
                        }
                        take(Outputs { values: &shares, best: votes[0].0 as usize, loss: None })?;
                        votes.iter().for_each(|&(class, _)| shares[class as usize] = 0.0);
                    }
                }
                Self::Linear(linear) => {
                    let (outputs, loss) = (linear.outputs(&queries)?, linear.head().loss);
                    outputs.view().iter().try_for_each(|row| take(Outputs::linear(row, loss)))?;
                }
            }
        }
        Ok(())
    }
}
