//! Every classifier that a table measures, with all of its settings.

use crate::bench::Bench;
use crate::data::{Split, labelled};
use crate::output::Measurement;
use crate::sigmoid_stack::Stack;
use anyhow::Result;
use deepdict_classifiers::{Knn, Llc, Src};
use deepdict_coders::{ElasticNet, Omp};
use deepdict_core::{Matrix, Source, linalg};
use deepdict_hierarchy::{Config, train, train_on};
use deepdict_learners::{Discriminative, Online, TaskDriven};
use deepdict_network::Recipe;
use serde::Serialize;
use std::time::Instant;

/// A way to learn from a training set and label a test set.
#[derive(Clone, Debug, Serialize)]
pub enum Method {
    /// A hierarchy with its own classifier.
    Hierarchy(Config),
    /// 1-NN on the features of a hierarchy.
    Features(Config),
    /// 1-NN on the pixels.
    Pixels,
    /// 1-NN on the top layer of a deep belief network or a stacked autoencoder.
    Stack(Stack),
    Src {
        l1: f64,
    },
    Llc {
        neighbours: usize,
        ridge: f64,
    },
    /// LC-KSVD if it has a `consistency`, and else D-KSVD.
    Ksvd {
        atoms: usize,
        nonzeros: usize,
        label_weight: f64,
        consistency: Option<f64>,
    },
    /// Starts from online learning, on centred signals of unit length.
    TaskDriven {
        atoms: usize,
        l1: f64,
        l2: f64,
        recipe: Recipe,
    },
}

impl Bench {
    /// Trains and scores a method, as the cell at this row and column.
    pub fn measure(
        &self,
        row: &str,
        column: &str,
        method: &Method,
        split: &Split,
    ) -> Result<Option<Measurement>> {
        self.cell(&format!("{row} / {column}"), method, split, || {
            let start = Instant::now();
            let accuracy = method.accuracy(split, self)?;
            Ok(Measurement { accuracy, seconds: start.elapsed().as_secs_f64() })
        })
    }
}

impl Method {
    /// Trains on one part of the split, and gives the share of the other that is labelled right.
    fn accuracy(&self, split: &Split, bench: &Bench) -> Result<f64> {
        let (seed, progress) = (bench.options.seed, &mut bench.progress());
        let (training, truth) = (labelled(&split.train)?, labelled(&split.test)?.labels);
        let labels = training.labels;
        let rows = || -> Result<[Matrix; 2]> { Ok([split.train.matrix()?, split.test.matrix()?]) };
        let nearest = |[train, test]: [Matrix; 2]| Knn::new(1).fit(&train, labels)?.predict(&test);
        let mut train = |config: &Config| match config.method {
            deepdict_hierarchy::Method::Greedy => train(config, training, seed, progress),
            _ => train_on(bench.device.clone(), config, training, seed, progress),
        };
        let predictions = match self {
            Self::Hierarchy(config) => {
                return Ok(train(config)?.accuracy(&split.test, truth, progress)?);
            }
            Self::Features(config) => {
                let model = train(config)?;
                let train = model.transform(&split.train, None, progress)?;
                nearest([train, model.transform(&split.test, None, progress)?])?
            }
            Self::Pixels => nearest(rows()?)?,
            Self::Stack(stack) => nearest(stack.features(rows()?, seed, progress)?)?,
            &Self::Src { l1 } => {
                let [train, test] = rows()?;
                Src::new(ElasticNet::new(l1)).fit(&train, labels)?.predict_with(&test, progress)?
            }
            &Self::Llc { neighbours, ridge } => {
                let [train, test] = rows()?;
                Llc::new(neighbours)
                    .ridge(ridge)
                    .fit(&train, labels)?
                    .predict_with(&test, progress)?
            }
            &Self::Ksvd { atoms, nonzeros, label_weight, consistency } => {
                let [train, test] = rows()?;
                let plain = Discriminative::d_ksvd(atoms, Omp::nonzeros(nonzeros))
                    .label_weight(label_weight)
                    .seed(seed);
                let learner = consistency.map_or(plain, |weight| plain.consistency(weight));
                learner.fit_with(&train, labels, progress)?.predict(&test)?
            }
            &Self::TaskDriven { atoms, l1, l2, recipe } => {
                let [train, test] = rows()?.map(centred_unit_rows);
                let coder = ElasticNet::new(l1).l2(l2).nonnegative(true);
                let start = Online::new(atoms, coder)
                    .iterations(30)
                    .seed(seed)
                    .fit_with(&train, progress)?;
                let mut learner = TaskDriven::new(atoms, l1)
                    .l2(l2)
                    .start(&start.dictionary)
                    .recipe(recipe)
                    .seed(seed);
                let shape = split.train.shape();
                if shape.height == shape.width {
                    learner = learner.images(shape.height, shape.channels);
                }
                learner.fit_with(&train, labels, progress)?.predict(&test)?
            }
        };
        let right = predictions.iter().zip(truth).filter(|(found, truth)| found == truth);
        Ok(right.count() as f64 / truth.len() as f64)
    }
}

fn centred_unit_rows(mut signals: Matrix) -> Matrix {
    let columns = signals.columns();
    for row in signals.values_mut().chunks_exact_mut(columns) {
        let mean = row.iter().sum::<f32>() / columns as f32;
        row.iter_mut().for_each(|value| *value -= mean);
        linalg::normalise(row);
    }
    signals
}
