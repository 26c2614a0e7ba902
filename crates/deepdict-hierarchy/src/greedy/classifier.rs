//! The classifier after a greedy hierarchy: the only part that sees labels.

use super::rotate::Rotated;
use super::{ClassifierKind, ClassifierSettings, Greedy};
use crate::Result;
use crate::predict::Outputs;
use deepdict_classifiers::{
    Knn, KnnModel, Linear, LinearModel, Llc, Loss, Representation, RepresentationModel, Src,
};
use deepdict_coders::{ElasticNet, Omp};
use deepdict_core::{Matrix, Progress, Source, Subset, View};
use deepdict_learners::{Discriminative, DiscriminativeModel};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// Values in the features, or the neighbours, of the samples that are classified together.
const QUERY_VALUES: usize = 1 << 24;
/// What a sample's list of votes takes, in values, however short it is.
const LEAST_VOTE_VALUES: usize = 16;

#[derive(Clone, Debug)]
pub(crate) enum Classifier {
    Knn(Arc<KnnModel<'static, f32, u32>>),
    Linear(LinearModel),
    /// SRC or LLC.
    Representation(RowCoding, Arc<RepresentationModel>),
    /// D-KSVD or LC-KSVD, and the nonzeros of its pursuit.
    Discriminative {
        kind: ClassifierKind,
        nonzeros: usize,
        model: DiscriminativeModel,
    },
}

/// How SRC or LLC codes a query on the training rows.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) enum RowCoding {
    Lasso { l1: f64 },
    Pursuit { nonzeros: usize },
    Local { neighbours: usize, ridge: f64 },
}

impl RowCoding {
    pub fn method(self) -> Representation {
        match self {
            Self::Lasso { l1 } => Representation::Src(Src::new(ElasticNet::new(l1))),
            Self::Pursuit { nonzeros } => Representation::Src(Src::new(Omp::nonzeros(nonzeros))),
            Self::Local { neighbours, ridge } => {
                Representation::Llc(Llc::new(neighbours).ridge(ridge))
            }
        }
    }
}

impl ClassifierSettings {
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
        let (rows, columns) = (features.rows(), features.columns());
        let on_rows = |coding: RowCoding| -> Result<_> {
            let model = coding.method().fit(&features, &labels)?;
            Ok(Classifier::Representation(coding, Arc::new(model)))
        };
        match self.kind {
            ClassifierKind::Knn => Classifier::knn(self.neighbours_among(rows), features, labels),
            ClassifierKind::Linear => {
                let linear = Linear::new().loss(self.loss).penalty(self.penalty).seed(seed);
                Ok(Classifier::Linear(linear.fit_weighted(&features, &labels, class_weights)?))
            }
            ClassifierKind::Src => on_rows(match self.nonzeros {
                Some(nonzeros) => RowCoding::Pursuit { nonzeros },
                None => RowCoding::Lasso { l1: self.l1 },
            }),
            ClassifierKind::Llc => on_rows(RowCoding::Local {
                neighbours: self.neighbours_among(rows),
                ridge: self.ridge,
            }),
            kind @ (ClassifierKind::DKsvd | ClassifierKind::LcKsvd) => {
                let (atoms, nonzeros) = self.atoms_and_nonzeros(columns);
                let plain = Discriminative::d_ksvd(atoms, Omp::nonzeros(nonzeros))
                    .label_weight(self.label_weight)
                    .iterations(self.iterations)
                    .seed(seed);
                let consistent = kind == ClassifierKind::LcKsvd;
                let learner = if consistent { plain.consistency(self.consistency) } else { plain };
                let model = learner.fit_with(&features, &labels, progress)?;
                Ok(Classifier::Discriminative { kind, nonzeros, model })
            }
        }
    }
}

impl Classifier {
    pub fn knn(neighbours: usize, features: Matrix, labels: Vec<u32>) -> Result<Self> {
        Ok(Self::Knn(Arc::new(Knn::new(neighbours).fit_owned(features, labels)?)))
    }

    pub fn kind(&self) -> ClassifierKind {
        match self {
            Self::Knn(_) => ClassifierKind::Knn,
            Self::Linear(_) => ClassifierKind::Linear,
            Self::Representation(RowCoding::Local { .. }, _) => ClassifierKind::Llc,
            Self::Representation(..) => ClassifierKind::Src,
            Self::Discriminative { kind, .. } => *kind,
        }
    }

    /// The rows with which it compares a sample's features.
    pub fn atoms(&self) -> Result<View<'_>> {
        Ok(match self {
            Self::Knn(knn) => knn.search().train(),
            Self::Linear(linear) => {
                let head = linear.head();
                View::new(head.classes, head.features, &linear.parameters()[..head.weights()])?
            }
            Self::Representation(_, model) => model.rows(),
            Self::Discriminative { model, .. } => model.dictionary().atoms(),
        })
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
            // A score takes four values with its class.
            Self::Representation(..) => (4 * classes).max(LEAST_VOTE_VALUES),
            Self::Discriminative { .. } => classes,
        };
        let block = QUERY_VALUES.div_ceil(greedy.output_shape().size().max(width));
        for first in (0..source.count()).step_by(block) {
            let part: Vec<usize> = (first..source.count()).take(block).collect();
            let queries = greedy.outputs(&Subset::new(source, part)?, "coding", progress)?;
            match self {
                Self::Knn(knn) => {
                    let share = |count: usize| count as f32 / knn.k() as f32;
                    take_listed(&knn.votes(&queries, progress)?, share, classes, take)?;
                }
                Self::Representation(_, model) => {
                    let scores = model.scores(&queries, progress)?;
                    take_listed(&scores, |score| score as f32, classes, take)?;
                }
                Self::Discriminative { model, .. } => {
                    // Its outputs are fitted to one-hot labels, as they are under this loss.
                    let outputs = model.outputs(&queries)?;
                    outputs
                        .view()
                        .iter()
                        .try_for_each(|row| take(Outputs::linear(row, Loss::Relu)))?;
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

/// Passes `take` the outputs of samples that list only some classes, with the winner first.
fn take_listed<S: Copy>(
    samples: &[Vec<(u32, S)>],
    value: impl Fn(S) -> f32,
    classes: usize,
    take: &mut dyn FnMut(Outputs) -> Result<()>,
) -> Result<()> {
    let mut values = vec![0.0; classes];
    for listed in samples {
        listed.iter().for_each(|&(class, score)| values[class as usize] = value(score));
        take(Outputs { values: &values, best: listed[0].0 as usize, loss: None })?;
        listed.iter().for_each(|&(class, _)| values[class as usize] = 0.0);
    }
    Ok(())
}
