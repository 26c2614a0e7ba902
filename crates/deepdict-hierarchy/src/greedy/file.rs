//! A greedy hierarchy's place in the [`Container`].

use super::classifier::MOST_NEIGHBOURS;
use super::plan::LayerPlan;
use super::{Classifier, Design, Fitted, Greedy};
use crate::Result;
use crate::container::Container;
use deepdict_classifiers::{Head, LinearModel, Loss};
use deepdict_core::{Dictionary, Matrix, check};
use serde::{Deserialize, Serialize};

const FEATURES: &str = "classifier.features";
const LABELS: &str = "classifier.labels";
const WEIGHTS: &str = "classifier.weights";
const BIAS: &str = "classifier.bias";

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case", deny_unknown_fields)]
enum Stored {
    Knn { neighbours: usize, rows: usize },
    Linear { loss: Loss, classes: usize },
}

/// The names and shapes of a layer's atoms, mean and scale. The last two may be absent.
fn tensors(index: usize, plan: &LayerPlan) -> [Option<(String, Vec<usize>)>; 3] {
    let (layer, atom) = (plan.layer, plan.atom);
    let named = |name, shape: &[usize]| (format!("layers.{index}.{name}"), shape.to_vec());
    let shape = [layer.atoms, atom.height, atom.width, atom.channels];
    [
        Some(named("atoms", &shape)),
        (layer.centre && layer.window.is_none()).then(|| named("mean", &shape[1..])),
        (layer.whiten > 0.0).then(|| named("scale", &shape[..1])),
    ]
}

impl Greedy {
    pub(crate) fn store(&self, container: &mut Container) -> Result<()> {
        container.put_section("greedy", &self.design())?;
        for (index, Fitted { plan, dictionary, mean, scale }) in self.layers.iter().enumerate() {
            let values = [dictionary.atoms().values(), mean, scale];
            for (tensor, values) in tensors(index, plan).into_iter().zip(values) {
                if let Some((name, shape)) = tensor {
                    container.put_tensor(&name, &shape, values);
                }
            }
        }
        Ok(())
    }

    /// The greedy hierarchy in a container, if it holds one.
    pub(crate) fn restore(container: &Container) -> Result<Option<Self>> {
        let Some(design) = container.section::<Option<Design>>("greedy")? else { return Ok(None) };
        let mut layers = Vec::new();
        for (index, plan) in design.plan()?.into_iter().enumerate() {
            let [atoms, mean, scale] = tensors(index, &plan).map(|tensor| {
                tensor.map_or(Ok(Vec::new()), |(name, shape)| container.tensor(&name, &shape))
            });
            let dictionary =
                Dictionary::new(Matrix::new(plan.layer.atoms, plan.atom.size(), atoms?)?)?;
            layers.push(Fitted { plan, dictionary, mean: mean?, scale: scale? });
        }
        Ok(Some(Self { input: design.input, tolerance: design.tolerance, layers }))
    }
}

impl Classifier {
    pub(crate) fn store(&self, container: &mut Container) -> Result<()> {
        let stored = match self {
            Self::Knn(knn) => {
                let (features, labels) = (knn.search().train(), knn.labels());
                let (rows, columns) = (features.rows(), features.columns());
                container.put_tensor(FEATURES, &[rows, columns], features.values());
                let labels: Vec<f32> = labels.iter().map(|&label| label as f32).collect();
                container.put_tensor(LABELS, &[rows], &labels);
                Stored::Knn { neighbours: knn.k(), rows }
            }
            Self::Linear(linear) => {
                let Head { features, classes, loss } = linear.head();
                let (weights, bias) = linear.parameters().split_at(linear.head().weights());
                container.put_tensor(WEIGHTS, &[classes, features], weights);
                container.put_tensor(BIAS, &[classes], bias);
                Stored::Linear { loss, classes }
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
        Ok(match container.section("classifier")? {
            None => None,
            Some(Stored::Knn { neighbours, rows }) => {
                check::count("neighbours", neighbours, rows.min(MOST_NEIGHBOURS))?;
                let labels = container.tensor(LABELS, &[rows])?.into_iter().map(|label| {
                    let known = label.fract() == 0.0 && (0.0..names as f32).contains(&label);
                    let range = format_args!("a whole number below {names}");
                    check::that(known, "a label", label, range).map(|()| label as u32)
                });
                let labels = labels.collect::<Result<_, _>>()?;
                let values = container.tensor(FEATURES, &[rows, features])?;
                Some(Self::knn(neighbours, Matrix::new(rows, features, values)?, labels)?)
            }
            Some(Stored::Linear { loss, classes }) => {
                check::count("the classifier's outputs", classes, names)?;
                let mut parameters = container.tensor(WEIGHTS, &[classes, features])?;
                parameters.extend(container.tensor(BIAS, &[classes])?);
                Some(Self::Linear(LinearModel::new(Head { features, classes, loss }, parameters)?))
            }
        })
    }
}
