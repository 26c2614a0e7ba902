//! Table 4 of the supervised paper.

use crate::bench::Bench;
use crate::bundled::config;
use crate::data::{Split, Subject};
use crate::designs::{CNN_UNTUNED, LONG, convolutional, doubled, nine_layers};
use crate::options::Budget;
use crate::output::{Measurement, Outcome, Unit, Verdict};
use anyhow::Result;
use deepdict_hierarchy::Config;

const FIFTEEN: &str = "DDL 15 layers";
const NINE: &str = "DDL 9 layers";
const ALL_CNN: &str = "All-CNN";

/// Whether this run only evaluates stored models, as the table takes many hours on a CPU.
pub fn only_evaluates(bench: &Bench) -> bool {
    let options = &bench.options;
    options.budget == Budget::Quick && options.epochs.is_none() && !bench.device.is_accelerator()
}

/// Why a cell is blank or was not trained here.
pub const ONLY_EVALUATES: &str = "On a CPU the quick budget trains nothing here: it evaluates the \
    models in `models/`, and a cell without one is not run. `--budget full`, `--epochs N` or \
    `--device cuda` trains.";

pub fn run(bench: &Bench) -> Result<Outcome> {
    let mut outcome = Outcome::new(Unit::Accuracy);
    let (hierarchy, mut epochs) = (config!("cifar10")?, 0);
    for (index, (subject, classes)) in
        [(Subject::Cifar10, 10), (Subject::Cifar100, 100)].into_iter().enumerate()
    {
        let (column, stem) = (subject.name(), subject.stem());
        let mut data = Data { bench, subject, split: None };
        for (row, paper, config, stored) in [
            (FIFTEEN, Some([94.17, 80.62]), hierarchy.clone(), ""),
            ("CNN 15 layers", None, convolutional(hierarchy.clone()), "-cnn"),
            (NINE, Some([93.04, 68.76]), nine_layers(classes)?, "-9-layers"),
            (ALL_CNN, Some([92.75, 66.29]), convolutional(nine_layers(classes)?), "-all-cnn"),
            ("DDL 15 layers twice as wide", None, doubled()?, "-wide"),
        ] {
            let cell = format!("{row} / {column}");
            let found =
                data.measure(&cell, &format!("{stem}{stored}"), bench.on_objects(config))?;
            outcome.table.add(
                row,
                column,
                paper.map(|paper| paper[index]),
                &[found.map(|it| it.0)],
            );
            epochs = epochs.max(found.map_or(0, |it| it.1));
        }
        outcome.table.quote("ResNet", column, [93.59, 72.78][index]);
        if let Some(split) = data.split {
            outcome.used(format!("{split}."));
        }
    }
    outcome.table.quote("CKN", Subject::Cifar10.name(), 78.3);
    if only_evaluates(bench) {
        outcome.note(ONLY_EVALUATES);
    }
    if epochs > 0 {
        let short = if epochs < LONG { ", far too few to reach the paper's figures" } else { "" };
        outcome
            .note(format!("Epochs: {epochs}{short}. The paper does not say how long it trained."));
    }
    outcome.note(
        "The networks are `configs/cifar10.toml` and `configs/cifar10-9-layers.toml`. Each CNN has \
         the same layers and trainer, with a ReLU in place of the coding. They depart from the paper \
         in using Adam, cross-entropy, average pooling and, past two epochs, Muon, smaller early \
         images and augmentation.",
    );
    outcome.note(CNN_UNTUNED);
    judge(&mut outcome, epochs);
    Ok(outcome)
}

/// A data set that is read only once a cell needs it.
struct Data<'a> {
    bench: &'a Bench,
    subject: Subject,
    split: Option<Split>,
}

impl Data<'_> {
    /// A cell's result, and the epochs behind it.
    fn measure(
        &mut self,
        cell: &str,
        stored: &str,
        config: Config,
    ) -> Result<Option<(Measurement, usize)>> {
        let bench = self.bench;
        let stored = if only_evaluates(bench) { bench.stored(stored)? } else { None };
        let needed = if only_evaluates(bench) { stored.is_some() } else { bench.wants(cell) };
        if needed && self.split.is_none() {
            self.split = Some(bench.subject(self.subject)?);
        }
        Ok(match (&self.split, stored) {
            (Some(split), Some(stored)) => {
                Some((bench.score(&stored, split)?, stored.history.epochs))
            }
            (Some(split), None) if !only_evaluates(bench) => bench
                .measure_network(cell, &config, split)?
                .map(|found| (found, config.training.epochs)),
            _ => None,
        })
    }
}

fn judge(outcome: &mut Outcome, epochs: usize) {
    let after = format!("Epochs: {epochs}.");
    for (column, paper) in [("CIFAR-10", 94.17), ("CIFAR-100", 80.62)] {
        let (verdict, evidence) = match outcome.table.measured(FIFTEEN, column) {
            Some(ours) => {
                (Verdict::of_run(ours >= paper, epochs > LONG), format!("{ours:.2}%. {after}"))
            }
            None => (Verdict::NotTested, "Not run.".into()),
        };
        outcome.claim(&format!("The 15 layers are {paper}% right on {column}."), verdict, evidence);
    }
    let [nine, all_cnn] = [NINE, ALL_CNN].map(|row| outcome.table.measured(row, "CIFAR-10"));
    let (verdict, evidence) = match nine.zip(all_cnn) {
        Some((nine, all_cnn)) => (
            if epochs < LONG { Verdict::NotTested } else { Verdict::of(nine > all_cnn) },
            format!("{nine:.2}% against {all_cnn:.2}% on CIFAR-10. {after}"),
        ),
        None => (Verdict::NotTested, "Not run.".into()),
    };
    outcome.claim("With the same 9 layers, the hierarchy beats All-CNN.", verdict, evidence);
}
