//! Fig. 3 of the supervised paper.

use super::kraskov::{self, Distances};
use crate::bench::Bench;
use crate::data::{Split, Subject, first, labelled};
use crate::designs::{convolutional, nine_layers, passes};
use crate::output::{Outcome, Plot, Stroke, Unit, Verdict};
use anyhow::Result;
use deepdict_classifiers::best_class;
use deepdict_core::{Progress, Source};
use deepdict_data::Dataset;
use deepdict_hierarchy::{Config, Run};
use deepdict_network::{Differentiable, Muon, Probe, Recipe};
use serde::{Deserialize, Serialize};

const NEIGHBOURS: usize = 3;
const INFORMATION: &str = "Mutual information (nats)";
/// Images whose layers are computed at a time.
const CHUNK: usize = 64;

#[derive(Serialize, Deserialize)]
struct Snapshot {
    step: usize,
    accuracy: f64,
    /// For each layer, in nats.
    information: Vec<f64>,
}

pub fn run(bench: &Bench) -> Result<Outcome> {
    let budget = bench.options.budget;
    let split = bench.subject_part(Subject::Mnist, budget.pick(16, 6400, usize::MAX))?;
    let sample = first(&split.test, budget.pick(16, 400, 1000))?;
    let (stages, epochs) = (budget.pick(1, 4, 10), bench.epochs(budget.pick(1, 1, 2)));
    // With Adam alone, All-CNN learns too slowly for so few steps.
    let mut hierarchy = nine_layers(10)?;
    hierarchy.training =
        Recipe { epochs, batch: 32, rate: 0.01, muon: Some(Muon::default()), ..Recipe::default() };
    let (training, count) = (passes(epochs, split.train.count()), sample.count());
    let caption =
        || bench.caption(format_args!("{}, {training}, estimated on {count}", split.name));
    let ceiling = kraskov::ceiling(count, NEIGHBOURS);

    let mut outcome = Outcome::new(Unit::Named("mutual information in nats"));
    let mut ends =
        Plot::new("Information about the input, after training", caption(), ["Layer", INFORMATION])
            .heights(0.0..ceiling);
    let (mut finals, mut plots) = (Vec::new(), Vec::new());
    for (label, config) in
        [("9-layer hierarchy", hierarchy.clone()), ("All-CNN", convolutional(hierarchy))]
    {
        let settings = ("information", &config, stages, count, NEIGHBOURS);
        let mut snapshots = bench.keep(label, &settings, &split.fingerprint, || {
            watch(bench, &config, &split, &sample, stages)
        })?;
        let title = format!("{label}: information about the input, over training");
        let plot = plots.push_mut(
            Plot::new(title, caption(), ["Training step", INFORMATION]).heights(0.0..ceiling),
        );
        for layer in 0..config.layers.len() {
            let points = snapshots.iter().map(|it| (it.step as f64, it.information[layer]));
            plot.add(format!("Layer {}", layer + 1), Stroke::Joined, points);
        }
        let last = snapshots.swap_remove(snapshots.len() - 1);
        ends.add(label, Stroke::Joined, (1..).map(f64::from).zip(last.information.clone()));
        outcome.used(format!(
            "{label}: {:.1}% right on the {count} images, after training.",
            100.0 * last.accuracy
        ));
        finals.push(last.information);
    }
    [&ends].into_iter().chain(&plots).try_for_each(|plot| outcome.plot(plot))?;
    outcome.note(format!(
        "The estimator is Kraskov's first, with {NEIGHBOURS} neighbours and Euclidean distances within \
         each variable, between the pixels and a layer's codes. It cannot pass {ceiling:.2} nats here."
    ));
    outcome.note(
        "A deterministic layer's true information about its input is unbounded. What the estimate \
         measures is how far a layer keeps each image's nearest neighbours.",
    );
    let ahead = finals[0].iter().zip(&finals[1]).filter(|(ours, theirs)| ours > theirs).count();
    let [ours, theirs] =
        [0, 1].map(|model| finals[model].iter().sum::<f64>() / finals[model].len() as f64);
    outcome.claim(
        "The hierarchy keeps more information about its input than All-CNN.",
        Verdict::of(ahead + 1 >= finals[0].len() && ours > theirs),
        format!("It is ahead in {ahead} of 9 layers, with a mean of {ours:.2} nats against {theirs:.2}, after {training}. Confirming takes 8 layers."),
    );
    Ok(outcome)
}

/// Trains a network, and measures it after its first step and after each stage.
fn watch(
    bench: &Bench,
    config: &Config,
    split: &Split,
    sample: &Dataset,
    stages: usize,
) -> Result<Vec<Snapshot>> {
    let (pixels, mut snapshots) = (sample.matrix::<f32>()?, Vec::new());
    let (input, labels) = (Distances::new(pixels.view()), labelled(sample)?.labels);
    let mut look = |run: &Run| -> Result<()> {
        let model = run.model();
        let (network, prepared) = (model.network()?, model.preprocess(sample)?);
        let (mut probe, mut codes) =
            (Probe::new(&*bench.device, network)?, vec![Vec::new(); model.depth()]);
        let mut right = 0;
        for start in (0..sample.count()).step_by(CHUNK) {
            let outputs = probe.outputs(prepared.view().slice(start..start + CHUNK))?;
            let guesses = outputs.view().iter().map(best_class).zip(&labels[start..]);
            right += guesses.filter(|&(guess, &label)| guess == label as usize).count();
            for (layer, codes) in codes.iter_mut().enumerate() {
                codes.extend_from_slice(probe.codes(layer)?.values());
            }
        }
        let information = codes.iter().map(|codes| {
            let codes =
                deepdict_core::View::new(sample.count(), codes.len() / sample.count(), codes)?;
            Ok(input.information(&Distances::new(codes), NEIGHBOURS))
        });
        snapshots.push(Snapshot {
            step: run.trainer().steps_done(),
            accuracy: right as f64 / labels.len() as f64,
            information: information.collect::<Result<_>>()?,
        });
        Ok(())
    };
    let run = Run::new(config, labelled(&split.train)?, bench.options.seed)?;
    let (mut run, bar) = (run.on(bench.device.clone())?, &mut bench.progress());
    let steps = run.trainer().total_steps();
    let stages = stages.min(steps);
    // Before the first step, batch norm has no statistics to predict with.
    for end in [1].into_iter().chain((1..=stages).map(|stage| steps * stage / stages)) {
        for done in run.trainer().steps_done()..end {
            run.step()?;
            bar.report("training", done + 1, steps, Some(run.trainer().loss()))?;
        }
        look(&run)?;
    }
    Ok(snapshots)
}
