//! Table 3 of the supervised paper.

use crate::bench::Bench;
use crate::data::Subject;
use crate::designs::LONG;
use crate::method::Method;
use crate::options::Budget;
use crate::output::{Outcome, Unit, Verdict};
use crate::stored::Headline;
use anyhow::Result;
use deepdict_core::optimise;
use deepdict_hierarchy::Config;
use deepdict_network::{Augment, Loss, Pooling, Recipe};

const COLUMN: &str = "Error (%)";
const STORED: &str = "Stored DDL";
const PAPER_ERROR: f64 = 0.32;

pub fn run(bench: &Bench) -> Result<Outcome> {
    let budget = bench.options.budget;
    let split = bench.subject(Subject::Mnist)?;
    let mut outcome = Outcome::new(Unit::Error);
    outcome.used(format!("{split}."));
    let measure = |outcome: &mut Outcome, row, paper, method| -> Result<()> {
        outcome.table.add(row, COLUMN, paper, &[bench.measure(row, COLUMN, &method, &split)?]);
        Ok(())
    };

    let ksvd = |label_weight, consistency| Method::Ksvd {
        atoms: budget.pick(40, 1000, 1000),
        nonzeros: 5,
        label_weight,
        consistency,
    };
    measure(&mut outcome, "SRC", Some(4.31), Method::Src { l1: 0.05 })?;
    measure(&mut outcome, "LLC", None, Method::Llc { neighbours: 10, ridge: 1e-2 })?;
    measure(&mut outcome, "D-KSVD", Some(9.67), ksvd(1.0, None))?;
    measure(&mut outcome, "LC-KSVD", Some(7.42), ksvd(0.1, Some(0.001)))?;
    measure(&mut outcome, "Task-driven", Some(0.54), task_driven(budget))?;
    outcome.table.quote("Invariant scattering", COLUMN, 0.43);
    outcome.table.quote("CKN", COLUMN, 0.39);
    let network = |outcome: &mut Outcome, row, config: &Config, seeds| -> Result<()> {
        let cell = format!("{row} / {COLUMN}");
        let runs =
            (0..seeds).map(|seed| bench.reseeded(seed).measure_network(&cell, config, &split));
        outcome.table.add(row, COLUMN, Some(PAPER_ERROR), &runs.collect::<Result<Vec<_>>>()?);
        Ok(())
    };
    let (ours, seeds) = (bench.on_digits()?, budget.pick(1, 1, 3));
    network(&mut outcome, "DDL", &ours, seeds)?;
    let mut longest = ("DDL", ours.training.epochs);
    if budget == Budget::Quick
        && let Some(stored) = bench.stored(Headline::Mnist.name())?
    {
        outcome.table.add(
            STORED,
            COLUMN,
            Some(PAPER_ERROR),
            &[Some(bench.score(&stored, &split)?)],
        );
        outcome.used(format!("{STORED} is the model in `models/`: {stored}."));
        longest = (STORED, stored.history.epochs);
    }

    let Recipe { epochs, batch, augment, shrink, .. } = ours.training;
    outcome.note(format!(
        "DDL is the paper's 15 layers (`configs/mnist.toml`) under the loss of Eq. 24. \
         Epochs: {epochs}, of which {:.0}% see images of half the size; batch {batch}; shifts of {}, \
         rotation to {}° and scaling by {:.0}%. Settings were chosen without the test images, and the \
         model was then fitted to all the training images.",
        100.0 * shrink.half,
        augment.shift,
        augment.rotation,
        100.0 * augment.scale,
    ));
    outcome.note(
        "It departs from the paper in using Muon and Adam with a warm-up and linear decay, not \
         plain SGD; in averaging the last codes over positions, not concatenating them; in a \
         classifier bias; in keeping a gradient for the true class when its output is \
         negative; and in coordinate descent to within 1%, not FISTA. Stride 2 is in the \
         first layer of sections 3 and 4.",
    );
    if budget == Budget::Full {
        outcome.note(format!("DDL is the mean and standard deviation over {seeds} seeds."));
        network(&mut outcome, "DDL as published", &as_published(ours), 1)?;
        outcome.note(
            "DDL as published has plain SGD at a constant rate, concatenated codes, Eq. 24 as \
             printed and no augmentation. The paper gives no rate, penalties or epochs.",
        );
        outcome.note(
            "Task-driven learning has one dictionary of 400 non-negative atoms and 12 epochs, \
             with no search for larger settings.",
        );
    } else {
        outcome.note(
            "The paper does not say how long it trained. This budget trains DDL and task-driven \
             learning briefly, which leaves both short of it.",
        );
    }
    judge(&mut outcome, longest);
    Ok(outcome)
}

/// Judges by the given row of the hierarchy, which trained for so many epochs.
fn judge(outcome: &mut Outcome, (row, epochs): (&str, usize)) {
    let error = |row| outcome.table.measured(row, COLUMN);
    let rivals: Option<Vec<f64>> =
        ["SRC", "D-KSVD", "LC-KSVD", "Task-driven"].into_iter().map(error).collect();
    let Some((ours, rivals)) = error(row).zip(rivals) else { return };
    let (best, after) = (rivals.into_iter().fold(f64::MAX, f64::min), format!("Epochs: {epochs}."));
    outcome.claim(
        "The 15 layers have 0.32% error on MNIST.",
        Verdict::of_run(ours <= PAPER_ERROR, epochs >= LONG),
        format!("{ours:.2}%. {after}"),
    );
    outcome.claim(
        "On MNIST they beat the dictionaries that code whole images.",
        Verdict::of(ours < best),
        format!("{ours:.2}% against {best:.2}% for the best of those measured here."),
    );
}

fn as_published(mut config: Config) -> Config {
    (config.classifier.pooling, config.classifier.loss) = (Pooling::Flatten, Loss::StrictRelu);
    config.training = Recipe {
        epochs: config.training.epochs,
        optimiser: optimise::Method::Sgd,
        momentum: 0.0,
        rate: 0.1,
        warmup: 0.0,
        schedule: optimise::Schedule::Constant,
        ..Recipe::default()
    };
    config
}

fn task_driven(budget: Budget) -> Method {
    let augment = Augment { shift: 1, ..Augment::default() };
    let recipe = Recipe {
        epochs: budget.pick(2, 2, 12),
        batch: 128,
        rate: 0.003,
        augment,
        ..Recipe::default()
    };
    Method::TaskDriven { atoms: budget.pick(40, 400, 400), l1: 0.1, l2: 0.05, recipe }
}
