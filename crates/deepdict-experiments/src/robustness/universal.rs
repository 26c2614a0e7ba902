//! Table 5: the fooling rates of universal perturbations.

use super::{Arena, fooling_rates};
use crate::bench::Bench;
use crate::data::{Subject, first};
use crate::designs::CNN_UNTUNED;
use crate::output::{Outcome, Unit, Verdict};
use crate::trained::Trained;
use anyhow::Result;
use deepdict_core::Source;
use deepdict_hierarchy::Config;
use deepdict_network::attack::{DeepFool, Search, Universal};

const PAPER_SIZE: f64 = 0.04;
const PAPER_RATE: f64 = 0.09;
const ROWS: [&str; 3] = ["Same-shape CNN", "DDL", "DDL hardened"];
const COLUMNS: [&str; 6] = ["Clean accuracy", "Random", "DeepFool", "Ascent", "Others'", "Worst"];
/// On MNIST, ρ is sought among this many multiples of one hundredth.
const HUNDREDTHS: u32 = 64;

pub fn run(bench: &Bench) -> Result<Outcome> {
    let mut outcome = Outcome::new(Unit::Share);
    for subject in [Subject::Cifar10, Subject::Mnist] {
        let (name, paper) = (subject.name(), subject == Subject::Cifar10);
        let wanted = ROWS
            .iter()
            .any(|row| COLUMNS.iter().any(|it| bench.wants(&format!("{row} / {it}, {name}"))));
        let found = wanted.then(|| measure(bench, subject, &mut outcome)).transpose()?;
        for (index, row) in ROWS.into_iter().enumerate() {
            for (at, column) in COLUMNS.into_iter().enumerate() {
                let quoted = (paper && (row, column) == ("DDL", "Worst")).then_some(PAPER_RATE);
                let measured = found.as_ref().map(|found| found.rows[index][at]);
                outcome.table.put(row, &format!("{column}, {name}"), quoted, measured);
            }
        }
        if paper {
            for (row, rate) in [("VGG-19", 0.67), ("ResNet-101", 0.84), ("DenseNet", 0.77)] {
                outcome.table.quote(row, &format!("Worst, {name}"), rate);
            }
        }
        judge(&mut outcome, subject, found);
    }
    let [deepfool, ascent] = attacks(bench, 1.0);
    outcome.note(format!(
        "Each model gets the same two attacks, fitted on training images: the paper's, built on DeepFool \
         ({} batches of {}), and a gradient ascent ({} batches of {}). Others' is the best of the four \
         perturbations found on the other two models, and Worst is the largest of all. Random is one \
         vector of the same norm. Pixels are not clipped. Every rate is a lower bound, as a longer \
         attack can fool more.",
        deepfool.steps, deepfool.batch, ascent.steps, ascent.batch
    ));
    outcome.note("DDL hardened is DDL with `harden` set to the same ρ. The paper's heading says percent, but its figures read as shares.");
    outcome.note(CNN_UNTUNED);
    Ok(outcome)
}

/// The figures of one data set.
struct Found {
    /// ρ.
    size: f64,
    /// For each of [`ROWS`], each of [`COLUMNS`].
    rows: Vec<[f64; 6]>,
    training: String,
}

fn attacks(bench: &Bench, radius: f64) -> [Universal; 2] {
    let (budget, base) =
        (bench.options.budget, Universal { seed: bench.options.seed, ..Universal::new(radius) });
    let search = Search::DeepFool(DeepFool {
        rivals: 3,
        steps: budget.pick(1, 5, 10),
        ..DeepFool::default()
    });
    [
        Universal { search, steps: budget.pick(1, 24, 1000), batch: 16, ..base },
        Universal { steps: budget.pick(1, 100, 1000), batch: budget.pick(16, 64, 256), ..base },
    ]
}

fn fit(bench: &Bench, arena: &Arena, trained: &Trained, attack: Universal) -> Result<Vec<f32>> {
    let settings = ("universal", &trained.digest, format!("{attack:?}"));
    bench.keep("an attack", &settings, &arena.split.fingerprint, || {
        Ok(attack.fit(&mut trained.model.probe()?, &arena.split.train, &mut bench.progress())?)
    })
}

/// The smallest ρ, found by bisection, at which the ascent fools the CNN on half of some training
/// images, and words that say so.
fn half_fooling_size(bench: &Bench, arena: &Arena) -> Result<(f64, &'static str)> {
    let images = first(&arena.split.train, bench.options.budget.pick(16, 1000, 10_000))?;
    let (mut too_small, mut enough) = (0, HUNDREDTHS);
    while enough - too_small > 1 {
        let middle = u32::midpoint(too_small, enough);
        let [_, ascent] = attacks(bench, f64::from(middle) / 100.0 * arena.mean_norm);
        let rate =
            fooling_rates(&arena.cnn, &images, &[fit(bench, arena, &arena.cnn, ascent)?])?[0];
        *(if rate > 0.5 { &mut enough } else { &mut too_small }) = middle;
    }
    let why = match enough < HUNDREDTHS {
        true => "the least at which the CNN is half fooled on training images",
        false => "the limit of the search, below which the CNN was never half fooled",
    };
    Ok((f64::from(enough) / 100.0, why))
}

fn measure(bench: &Bench, subject: Subject, outcome: &mut Outcome) -> Result<Found> {
    let arena = Arena::new(bench, subject)?;
    let (split, training) = (&arena.split, arena.hierarchy.to_string());
    let (size, why) = match subject {
        Subject::Mnist => half_fooling_size(bench, &arena)?,
        _ => (PAPER_SIZE, "as in the paper"),
    };
    let config = Config { harden: Some(size), ..arena.config.clone() };
    let hardened = bench.train(&format!("{}-hardened", subject.stem()), &config, split)?;
    let models = [&arena.cnn, &arena.hierarchy, &hardened];

    let mut vectors = vec![arena.random_vector(size, bench.options.seed)];
    for trained in models {
        for attack in attacks(bench, size * arena.mean_norm) {
            vectors.push(fit(bench, &arena, trained, attack)?);
        }
    }
    let images = first(&split.test, bench.options.budget.pick(8, 2000, usize::MAX))?;
    let mut rows = Vec::new();
    for (index, trained) in models.into_iter().enumerate() {
        let settings = ("fooling", &trained.digest, &vectors, images.count());
        let mut rates: Vec<f64> = bench.keep(ROWS[index], &settings, &split.fingerprint, || {
            fooling_rates(trained, &images, &vectors)
        })?;
        let largest = |rates: &[f64]| rates.iter().copied().fold(0.0, f64::max);
        let worst = largest(&rates);
        let own = Vec::from_iter(rates.drain(1 + 2 * index..3 + 2 * index));
        rows.push([
            bench.score(trained, split)?.accuracy,
            rates[0],
            own[0],
            own[1],
            largest(&rates[1..]),
            worst,
        ]);
    }
    let each =
        Vec::from_iter(ROWS.iter().zip(models).map(|(row, trained)| format!("{row}: {trained}")));
    let trainings = if models.iter().all(|it| it.to_string() == training) {
        format!("Each model: {training}")
    } else {
        each.join("; ")
    };
    outcome.used(format!(
        "{}: ρ = {size}, {why}. {trainings}. Accuracy is on {} images, and fooling rates on the first {}.",
        split.name,
        split.test.count(),
        images.count()
    ));
    Ok(Found { size, rows, training })
}

fn judge(outcome: &mut Outcome, subject: Subject, found: Option<Found>) {
    let claim = match subject {
        Subject::Mnist => {
            "A universal perturbation fools the hierarchy far less than a CNN (tried on MNIST)."
        }
        _ => {
            "On CIFAR-10 a universal perturbation at ρ = 0.04 fools the hierarchy on only 0.09 of the images."
        }
    };
    let Some(Found { size, rows, training }) = found else {
        return outcome.claim(claim, Verdict::NotTested, "Not run.");
    };
    let [cnn, plain, hardened] = [0, 1, 2].map(|row| rows[row][COLUMNS.len() - 1]);
    let holds = if subject == Subject::Mnist { plain < cnn / 2.0 } else { plain <= PAPER_RATE };
    outcome.claim(
        claim,
        Verdict::of(holds),
        format!("At ρ = {size} it is fooled on {plain:.2} and the CNN on {cnn:.2}, after {training}. Hardened, it is fooled on {hardened:.2}."),
    );
}
