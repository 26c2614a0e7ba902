//! The supervised paper's claim about transfer, which it does not test: from CIFAR-10 to CIFAR-100.

use crate::bench::Bench;
use crate::bundled::config;
use crate::data::{Split, Subject, of_each_class};
use crate::designs::convolutional;
use crate::output::{Measurement, Outcome, Unit, Verdict};
use crate::stored::ONLY_EVALUATES;
use anyhow::Result;
use deepdict_hierarchy::Config;
use deepdict_network::{Augment, Muon, Recipe, Shrink};

/// Each network from scratch, and then fine-tuned.
const ROWS: [&str; 4] =
    ["Hierarchy from scratch", "Hierarchy fine-tuned", "CNN from scratch", "CNN fine-tuned"];
/// Training images of each class, and the epochs over them.
const SIZES: [(usize, usize); 2] = [(10, 40), (100, 12)];
/// Images of each class that choose a cell's rate. They come after the largest training set.
const HELD_OUT: usize = 20;
/// The atoms' rates that every cell tries, from one that hardly moves them to a new network's.
const RATES: [f64; 3] = [0.002, 0.008, 0.03];

fn column(images: usize) -> String {
    format!("{images} images a class")
}

pub fn run(bench: &Bench) -> Result<Outcome> {
    let mut outcome = Outcome::new(Unit::Accuracy);
    let cells = ROWS.iter().flat_map(|row| SIZES.map(|(images, _)| (row, column(images))));
    let wanted = cells.into_iter().any(|(row, column)| bench.wants(&format!("{row} / {column}")));
    let study = (wanted && !bench.only_evaluates()).then(|| Study::new(bench)).transpose()?;
    for (images, epochs) in SIZES {
        let epochs = bench.epochs(bench.options.budget.pick(1, epochs, epochs));
        for (index, row) in ROWS.into_iter().enumerate() {
            let cell = format!("{row} / {}", column(images));
            let study = study.as_ref().filter(|_| bench.wants(&cell));
            let found = study.map(|it| it.measure(&cell, index, images, epochs)).transpose()?;
            let (found, rate) = found.unzip();
            outcome.table.add(row, &column(images), None, &[found]).epochs = found.map(|_| epochs);
            if let Some(rate) = rate {
                outcome.note(format!("{cell} chose the rate {rate}."));
            }
        }
    }
    match study {
        Some(Study { target, origins, .. }) => {
            outcome.used(format!("{target}, of which each cell trains on a few."));
            outcome.used(origins);
        }
        None if bench.only_evaluates() => outcome.note(ONLY_EVALUATES),
        None => {}
    }
    bench.consult_record("transfer", &mut outcome)?;
    outcome.list_trainings();
    outcome.note(format!(
        "The paper has no such experiment. The networks are Table 4's 15 layers. A fine-tuned one \
         starts from its model of CIFAR-10 with a new classifier, and all its layers train. Each \
         cell takes the best of the atoms' rates {RATES:?} on {HELD_OUT} other training images of \
         each class. One seed."
    ));
    judge(&mut outcome);
    Ok(outcome)
}

/// The data to transfer to, and what each of [`ROWS`] starts from.
struct Study<'a> {
    bench: &'a Bench,
    target: Split,
    starts: [Config; 4],
    /// How the fine-tuned models were first trained, in words.
    origins: String,
}

impl<'a> Study<'a> {
    fn new(bench: &'a Bench) -> Result<Self> {
        let (source, target) =
            (bench.subject(Subject::Cifar10)?, bench.subject(Subject::Cifar100)?);
        let [hierarchy, cnn] =
            bench.hierarchy_and_cnn(Subject::Cifar10, &bench.on_cifar10()?, &source)?;
        let origins = format!("First trained on {}: {hierarchy}; the CNN {cnn}.", source.name);
        let scratch = config!("cifar10")?;
        let from = |path| Config { start_from: Some(path), ..scratch.clone() };
        let starts = [
            scratch.clone(),
            from(hierarchy.path),
            convolutional(scratch.clone()),
            convolutional(from(cnn.path)),
        ];
        Ok(Self { bench, target, starts, origins })
    }

    /// A cell's result, and the rate that it chose.
    fn measure(
        &self,
        cell: &str,
        row: usize,
        images: usize,
        epochs: usize,
    ) -> Result<(Measurement, f64)> {
        let Self { bench, target, starts, .. } = self;
        // The stand-in data of a smoke run has eight images of a class.
        let scaled = |images: usize| bench.options.budget.pick(images.div_ceil(25), images, images);
        let train = of_each_class(&target.train, 0..scaled(images))?;
        let first_held = scaled(SIZES[1].0);
        let held = of_each_class(&target.train, first_held..first_held + scaled(HELD_OUT))?;
        let tuning = Split::new(target.name, train, held)?;
        let mut trials = Vec::new();
        for rate in RATES {
            let config = for_few_images(starts[row].clone(), epochs, rate);
            let trained = bench.train(&format!("{cell}, rate {rate}"), &config, &tuning)?;
            trials.push((bench.score(&trained, &tuning)?.accuracy, rate, trained));
        }
        trials.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (_, rate, best) = &trials[0];
        Ok((bench.score(best, target)?, *rate))
    }
}

/// Small batches give enough steps, and whole images suit a model that was last trained on them.
fn for_few_images(config: Config, epochs: usize, rate: f64) -> Config {
    let training = Recipe {
        epochs,
        batch: 64,
        muon: Some(Muon { rate, ..Muon::default() }),
        shrink: Shrink::default(),
        augment: Augment { cutout: 0, ..config.training.augment },
        ..config.training
    };
    Config { training, ..config }
}

fn judge(outcome: &mut Outcome) {
    let results = SIZES.iter().map(|&(images, _)| {
        let [scratch, tuned, cnn_scratch, cnn] =
            ROWS.map(|row| outcome.table.measured(row, &column(images)));
        let (scratch, tuned, cnn_scratch, cnn) = (scratch?, tuned?, cnn_scratch?, cnn?);
        let words = format!(
            "With {images} images a class, fine-tuning takes it from {scratch:.1} to {tuned:.1}%, \
             and the CNN from {cnn_scratch:.1} to {cnn:.1}%."
        );
        Some((tuned > scratch.max(cnn), words))
    });
    let judged = results
        .collect::<Option<(Vec<_>, Vec<_>)>>()
        .map(|(ahead, words)| (Verdict::of(ahead.into_iter().all(|ahead| ahead)), words.join(" ")));
    outcome.claim_if_run("The hierarchy is a better candidate for transfer than a CNN.", judged);
}
