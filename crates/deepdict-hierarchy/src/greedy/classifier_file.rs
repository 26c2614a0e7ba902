//! The place of a greedy hierarchy's classifier in the [`Container`].

use super::classifier::RowCoding;
use super::classifier_settings::MOST_NEIGHBOURS;
use super::layer::MOST_ATOMS;
use super::{Classifier, ClassifierKind};
use crate::Result;
use crate::container::Container;
use deepdict_classifiers::{Head, LinearModel, Loss, RepresentationModel};
use deepdict_coders::Omp;
use deepdict_core::{Dictionary, Matrix, View, check};
use deepdict_learners::DiscriminativeModel;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

const FEATURES: &str = "classifier.features";
const LABELS: &str = "classifier.labels";
const ATOMS: &str = "classifier.atoms";
const WEIGHTS: &str = "classifier.weights";
const BIAS: &str = "classifier.bias";

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case", deny_unknown_fields)]
enum Stored {
    Knn { neighbours: usize, rows: usize },
    Linear { loss: Loss, classes: usize },
    Representation { coding: RowCoding, rows: usize },
    Discriminative { consistent: bool, atoms: usize, nonzeros: usize, classes: usize },
}

impl Classifier {
    pub(crate) fn store(&self, container: &mut Container) -> Result<()> {
        let stored = match self {
            Self::Knn(knn) => {
                let rows = put_labelled(container, knn.search().train(), knn.labels());
                Stored::Knn { neighbours: knn.k(), rows }
            }
            Self::Linear(linear) => {
                let Head { features, classes, loss } = linear.head();
                let (weights, bias) = linear.parameters().split_at(linear.head().weights());
                container.put_tensor(WEIGHTS, &[classes, features], weights);
                container.put_tensor(BIAS, &[classes], bias);
                Stored::Linear { loss, classes }
            }
            Self::Representation(coding, model) => {
                let rows = put_labelled(container, model.rows(), model.labels());
                Stored::Representation { coding: *coding, rows }
            }
            &Self::Discriminative { kind, nonzeros, ref model } => {
                put_matrix(container, ATOMS, model.dictionary().atoms());
                put_matrix(container, WEIGHTS, model.weights().transposed().view());
                let (atoms, classes) = (model.weights().rows(), model.weights().columns());
                let consistent = kind == ClassifierKind::LcKsvd;
                Stored::Discriminative { consistent, atoms, nonzeros, classes }
            }
        };
        container.put_section("classifier", &stored)
    }

    /// The classifier in a container, if it holds one, for so many features and class names.
    pub(crate) fn restore(
        container: &Container,
        features: usize,
        names: usize,
    ) -> Result<Option<Self>> {
        let Some(stored) = container.section("classifier")? else { return Ok(None) };
        Ok(Some(match stored {
            Stored::Knn { neighbours, rows } => {
                check::count("neighbours", neighbours, rows.min(MOST_NEIGHBOURS))?;
                let labels = labels(container, rows, names)?;
                Self::knn(neighbours, matrix(container, FEATURES, rows, features)?, labels)?
            }
            Stored::Linear { loss, classes } => {
                check::count("the classifier's outputs", classes, names)?;
                let mut parameters = container.tensor(WEIGHTS, &[classes, features])?;
                parameters.extend(container.tensor(BIAS, &[classes])?);
                Self::Linear(LinearModel::new(Head { features, classes, loss }, parameters)?)
            }
            Stored::Representation { coding, rows } => {
                match coding {
                    RowCoding::Lasso { .. } => {}
                    RowCoding::Pursuit { nonzeros } => {
                        check::count("nonzeros", nonzeros, MOST_ATOMS)?
                    }
                    RowCoding::Local { neighbours, .. } => {
                        check::count("neighbours", neighbours, MOST_NEIGHBOURS)?;
                    }
                }
                let labels = labels(container, rows, names)?;
                let rows = matrix(container, FEATURES, rows, features)?;
                let model = RepresentationModel::new(coding.method(), rows, labels)?;
                Self::Representation(coding, Arc::new(model))
            }
            Stored::Discriminative { consistent, atoms, nonzeros, classes } => {
                check::count("the classifier's outputs", classes, names)?;
                check::count("atoms", atoms, MOST_ATOMS)?;
                check::count("nonzeros", nonzeros, atoms)?;
                let dictionary = Dictionary::new(matrix(container, ATOMS, atoms, features)?)?;
                let weights = matrix(container, WEIGHTS, classes, atoms)?.view().transposed();
                let model = DiscriminativeModel::new(dictionary, weights, Omp::nonzeros(nonzeros))?;
                let kind = if consistent { ClassifierKind::LcKsvd } else { ClassifierKind::DKsvd };
                Self::Discriminative { kind, nonzeros, model }
            }
        }))
    }
}

fn put_matrix(container: &mut Container, name: &str, matrix: View) {
    container.put_tensor(name, &[matrix.rows(), matrix.columns()], matrix.values());
}

/// Stores training rows with their labels, and gives their number.
fn put_labelled(container: &mut Container, features: View, labels: &[u32]) -> usize {
    put_matrix(container, FEATURES, features);
    let labels: Vec<f32> = labels.iter().map(|&label| label as f32).collect();
    container.put_tensor(LABELS, &[labels.len()], &labels);
    labels.len()
}

fn matrix(container: &Container, name: &str, rows: usize, columns: usize) -> Result<Matrix> {
    Ok(Matrix::new(rows, columns, container.tensor(name, &[rows, columns])?)?)
}

fn labels(container: &Container, rows: usize, names: usize) -> Result<Vec<u32>> {
    let labels = container.tensor(LABELS, &[rows])?.into_iter().map(|label| {
        let known = label.fract() == 0.0 && (0.0..names as f32).contains(&label);
        let range = format_args!("a whole number below {names}");
        check::that(known, "a label", label, range).map(|()| label as u32)
    });
    Ok(labels.collect::<Result<_, _>>()?)
}
