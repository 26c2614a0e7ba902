//! Table 4 of the supervised paper.

use crate::bench::Bench;
use crate::bundled::config;
use crate::data::{Split, Subject};
use crate::designs::{CNN_UNTUNED, LONG, convolutional, nine_layers};
use crate::output::{Cell, Measurement, Outcome, Unit, Verdict};
use crate::stored::{Headline, ONLY_EVALUATES};
use anyhow::Result;
use deepdict_hierarchy::Config;

const FIFTEEN: &str = "DDL 15 layers";
const CNN: &str = "CNN 15 layers";
const NINE: &str = "DDL 9 layers";
const ALL_CNN: &str = "All-CNN";

/// A cell of the table.
struct Entry {
    row: &'static str,
    paper: Option<f64>,
    config: Config,
    stored: Option<Headline>,
}

fn entries(bench: &Bench, subject: Subject) -> Result<Vec<Entry>> {
    let entry = |row, paper, config| Entry {
        row,
        paper: Some(paper),
        config: bench.on_objects(config),
        stored: None,
    };
    if subject == Subject::Cifar100 {
        return Ok(vec![
            entry(FIFTEEN, 80.62, config!("cifar10")?),
            entry(NINE, 68.76, nine_layers(100)?),
            entry(ALL_CNN, 66.29, convolutional(nine_layers(100)?)),
        ]);
    }
    let headline = |row, paper, model: Headline| {
        model.config(bench).map(|config| Entry { row, paper, config, stored: Some(model) })
    };
    Ok(vec![
        headline(FIFTEEN, Some(94.17), Headline::Cifar10)?,
        headline(CNN, None, Headline::Cifar10Cnn)?,
        entry(NINE, 93.04, nine_layers(10)?),
        entry(ALL_CNN, 92.75, convolutional(nine_layers(10)?)),
    ])
}

pub fn run(bench: &Bench) -> Result<Outcome> {
    let mut outcome = Outcome::new(Unit::Accuracy);
    for (subject, resnet) in [(Subject::Cifar10, 93.59), (Subject::Cifar100, 72.78)] {
        let (column, mut data) = (subject.name(), Data { bench, subject, split: None });
        for entry in entries(bench, subject)? {
            let (found, epochs) = data.measure(&entry)?.unzip();
            outcome.table.add(entry.row, column, entry.paper, &[found]).epochs = epochs;
        }
        outcome.table.quote("ResNet", column, resnet);
        if let Some(split) = data.split {
            outcome.used(format!("{split}."));
        }
    }
    outcome.table.quote("CKN", Subject::Cifar10.name(), 78.3);
    if bench.only_evaluates() {
        outcome.note(ONLY_EVALUATES);
    }
    bench.consult_record("table4", &mut outcome)?;
    outcome.list_trainings();
    outcome.note(
        "The networks are `configs/cifar10.toml` and `configs/cifar10-9-layers.toml`. At full length \
         the 15 layers have the recipe of `configs/cifar10-long.toml` on CIFAR-10. Each CNN has the \
         same layers and trainer, with a ReLU in place of the coding. They depart from the paper in \
         using Adam, cross-entropy, average pooling and, past two epochs, Muon, smaller early images \
         and augmentation. The paper does not say how long it trained.",
    );
    outcome.note("Each figure is one seed, without test-time augmentation.");
    outcome.note(CNN_UNTUNED);
    judge(&mut outcome);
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
    fn measure(&mut self, entry: &Entry) -> Result<Option<(Measurement, usize)>> {
        let (bench, cell) = (self.bench, format!("{} / {}", entry.row, self.subject.name()));
        if bench.only_evaluates() {
            let stored = entry.stored.map(|it| bench.stored(it.name())).transpose()?;
            let Some(stored) = stored.flatten() else { return Ok(None) };
            return Ok(Some((bench.score(&stored, self.split()?)?, stored.history.epochs)));
        }
        if self.split.is_none() && !bench.wants(&cell) {
            return Ok(None);
        }
        let found = bench.measure_network(&cell, &entry.config, self.split()?)?;
        Ok(found.map(|found| (found, entry.config.training.epochs)))
    }

    fn split(&mut self) -> Result<&Split> {
        Ok(match &mut self.split {
            Some(split) => split,
            unread => unread.insert(self.bench.subject(self.subject)?),
        })
    }
}

fn judge(outcome: &mut Outcome) {
    let result = |outcome: &Outcome, row, column| {
        let Cell { measured, epochs, .. } = *outcome.table.cell(row, column)?;
        measured.zip(epochs)
    };
    for (column, paper) in [("CIFAR-10", 94.17), ("CIFAR-100", 80.62)] {
        let judged = result(outcome, FIFTEEN, column).map(|(ours, epochs)| {
            let verdict = Verdict::of_run(ours >= paper, epochs >= LONG);
            (verdict, format!("{ours:.2}%. Epochs: {epochs}."))
        });
        outcome.claim_if_run(&format!("The 15 layers are {paper}% right on {column}."), judged);
    }
    let [nine, all_cnn] = [NINE, ALL_CNN].map(|row| result(outcome, row, "CIFAR-10"));
    let judged = nine.zip(all_cnn).map(|((nine, epochs), (all_cnn, _))| {
        let verdict = if epochs < LONG { Verdict::NotTested } else { Verdict::of(nine > all_cnn) };
        (verdict, format!("{nine:.2}% against {all_cnn:.2}% on CIFAR-10. Epochs: {epochs}."))
    });
    outcome.claim_if_run("With the same 9 layers, the hierarchy beats All-CNN.", judged);
}
