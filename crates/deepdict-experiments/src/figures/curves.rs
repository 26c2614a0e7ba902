//! Figs. 6 and 10 of the supervised paper: learning curves on CIFAR-10.

use crate::bench::Bench;
use crate::data::Subject;
use crate::designs::{BRIEF, CNN_UNTUNED, LONG, lasting, with_depth};
use crate::output::{Outcome, Plot, Stroke, Unit, Verdict};
use crate::stored::{Headline, ONLY_EVALUATES};
use crate::trained::Trained;
use anyhow::Result;

const AXES: [&str; 2] = ["Epochs", "Accuracy (%)"];
const DEPTHS: [usize; 4] = [11, 15, 19, 23];
/// The training images that the quick budget has time for on a CPU, at four depths.
const SUBSET: usize = 12_800;

pub fn longest(bench: &Bench) -> Result<Outcome> {
    let (mut outcome, mut models) = (Outcome::new(Unit::Accuracy), Vec::new());
    let designs = [("Hierarchy", Headline::Cifar10), ("Same-shape CNN", Headline::Cifar10Cnn)];
    if bench.only_evaluates() {
        outcome.note(ONLY_EVALUATES);
        for (label, headline) in designs {
            models.extend(bench.stored(headline.name())?.map(|stored| (label.to_string(), stored)));
        }
        if models.is_empty() {
            outcome.note("There is no stored CIFAR-10 model, so there is no curve.");
            return Ok(outcome);
        }
        outcome.note(
            "The curves were recorded in training; the accuracies beside them are measured now.",
        );
    }
    let split = bench.subject(Subject::Cifar10)?;
    for (label, headline) in designs.iter().filter(|_| !bench.only_evaluates()) {
        let trained = bench.train(headline.name(), &headline.config(bench)?, &split)?;
        models.push((label.to_string(), trained));
    }
    draw(bench, &mut outcome, "Learning curves of 15 layers", &models, &split)?;
    if models.len() > 1 {
        outcome.note(CNN_UNTUNED);
    }
    Ok(outcome)
}

pub fn by_depth(bench: &Bench) -> Result<Outcome> {
    let (mut outcome, budget) = (Outcome::new(Unit::Accuracy), bench.options.budget);
    let quick = if bench.device.is_accelerator() { (usize::MAX, LONG) } else { (SUBSET, 1) };
    let (images, epochs) = budget.pick((SUBSET, 1), quick, (usize::MAX, LONG));
    let (split, epochs) = (bench.subject_part(Subject::Cifar10, images)?, bench.epochs(epochs));
    let mut models = Vec::new();
    for depth in DEPTHS {
        let label = format!("{depth} layers");
        models.push((
            label.clone(),
            bench.train(&label, &lasting(with_depth(depth)?, epochs), &split)?,
        ));
    }
    let finals = draw(bench, &mut outcome, "Learning curves by depth", &models, &split)?;
    let rises = finals.is_sorted_by(|a, b| a < b);
    let figures = Vec::from_iter(finals.iter().map(|accuracy| format!("{accuracy:.1}")));
    outcome.claim(
        "Accuracy rises with depth, from 11 to 23 layers.",
        Verdict::of_run(rises, epochs >= LONG),
        format!("{}% at 11, 15, 19 and 23 layers, after {}.", figures.join(", "), models[0].1),
    );
    outcome.note("One seed. A short run favours shallow networks, which learn sooner.");
    Ok(outcome)
}

/// Plots the models' curves, and gives the percent that each gets right of all the scored images.
fn draw(
    bench: &Bench,
    outcome: &mut Outcome,
    title: &str,
    models: &[(String, Trained)],
    split: &crate::data::Split,
) -> Result<Vec<f64>> {
    let (first, mut finals) = (&models[0].1, Vec::new());
    let scored = first.history.curve_images;
    let budget = bench.caption(format_args!("{}, {first}, scored on {scored}", split.name));
    let mut plot = Plot::new(title, budget, AXES);
    for (label, trained) in models {
        let accuracy = 100.0 * bench.score(trained, split)?.accuracy;
        plot.add(
            format!("{label} ({accuracy:.1}%)"),
            Stroke::Joined,
            trained.history.curve.clone(),
        );
        outcome.table.put(label, "Final accuracy", None, Some(accuracy));
        finals.push(accuracy);
    }
    outcome.plot(&plot)?;
    if first.history.epochs > BRIEF {
        outcome.note(
            "Every point scores whole images. The first three quarters of a run train on smaller \
             ones, which holds its early points down.",
        );
    }
    outcome.used(format!("{split}. The legend gives the final accuracy on all of those scored."));
    Ok(finals)
}
