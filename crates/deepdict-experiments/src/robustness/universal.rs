//! Table 5: the fooling rates of universal perturbations.

use super::attacks::{Attacker, LEVEL, runs_until_level, searches};
use super::{Arena, fooling_rates};
use crate::bench::Bench;
use crate::bundled::config;
use crate::data::{Subject, first};
use crate::designs::CNN_UNTUNED;
use crate::output::{Outcome, Unit, Verdict};
use crate::trained::Trained;
use anyhow::Result;
use deepdict_core::Source;
use deepdict_hierarchy::Config;

const PAPER_SIZE: f64 = 0.04;
const PAPER_RATE: f64 = 0.09;
const ROWS: [&str; 3] = ["Same-shape CNN", "DDL", "DDL hardened"];
const COLUMNS: [&str; 6] = ["Clean accuracy", "Random", "DeepFool", "Ascent", "Others'", "Worst"];
/// A hundred times tighter than the solver's default.
const TIGHT_TOLERANCE: f64 = 1e-4;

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
    let [deepfool, ascent] = searches(bench, 1.0);
    outcome.note(format!(
        "Each model gets the same two attacks, fitted on training images: the paper's, built on DeepFool \
         ({} batches of {}), and a gradient ascent ({} batches of {}). Others' is the best of the four \
         perturbations found on the other two models, and Worst is the largest of all. Random is one \
         vector of the same norm. Pixels are not clipped.",
        deepfool.steps, deepfool.batch, ascent.steps, ascent.batch
    ));
    outcome.note(match runs_until_level(bench) {
        true => format!(
            "Each attack is run again with twice the batches, until its rate on other training \
             images rises by less than {LEVEL}. Another kind of attack may still fool more."
        ),
        false => "Every rate is a lower bound, as a longer attack can fool more.".into(),
    });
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

fn measure(bench: &Bench, subject: Subject, outcome: &mut Outcome) -> Result<Found> {
    let arena = Arena::new(bench, subject)?;
    let (split, training) = (&arena.split, arena.hierarchy.to_string());
    let attacker = Attacker::new(bench, &arena)?;
    let ((size, why), config) = match subject {
        Subject::Mnist => (attacker.half_fooling_size()?, bench.on_attacked_digits()?),
        _ => ((PAPER_SIZE, "as in the paper"), bench.on_objects(config!("cifar10")?)),
    };
    let config = Config { harden: Some(size), ..config };
    let hardened = bench.train(&format!("{}-hardened", subject.stem()), &config, split)?;
    let models = [&arena.cnn, &arena.hierarchy, &hardened];

    let searches = searches(bench, size * arena.mean_norm);
    let (mut vectors, mut steps) =
        (vec![arena.random_vector(size, bench.options.seed)], Vec::new());
    for trained in models {
        for search in searches {
            let attack = attacker.attack(trained, search)?;
            vectors.push(attack.vector);
            steps.push(attack.steps);
        }
    }
    let images = first(&split.test, bench.options.budget.pick(8, 2000, usize::MAX))?;
    let rates_on = |trained: &Trained, vectors: &[Vec<f32>]| -> Result<Vec<f64>> {
        let settings = ("fooling", &trained.digest, vectors, images.count());
        bench.keep("fooling rates", &settings, &split.fingerprint, || {
            fooling_rates(trained, &images, vectors)
        })
    };
    let mut rows = Vec::new();
    for (index, trained) in models.into_iter().enumerate() {
        let mut rates = rates_on(trained, &vectors)?;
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
    if runs_until_level(bench) {
        let lengths = ROWS.iter().zip(steps.chunks(2));
        let lengths = lengths.map(|(row, steps)| format!("{row} {} and {}", steps[0], steps[1]));
        let lengths = Vec::from_iter(lengths).join("; ");
        outcome.used(format!(
            "{}, batches in the longest DeepFool and ascent: {lengths}.",
            split.name
        ));
    }
    // Loose codes could blur the gradients, and so pass for robustness.
    if runs_until_level(bench) && subject == Subject::Cifar10 {
        let tight = arena.hierarchy.with_tolerance(TIGHT_TOLERANCE)?;
        let rate = rates_on(&tight, &[attacker.attack(&tight, searches[1])?.vector])?[0];
        outcome.used(format!(
            "{}: at a solver tolerance of {TIGHT_TOLERANCE}, the ascent fools DDL on {rate:.3}.",
            split.name
        ));
    }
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
        return outcome.claim_if_run(claim, None);
    };
    let [cnn, plain, hardened] = [0, 1, 2].map(|row| rows[row][COLUMNS.len() - 1]);
    let holds = if subject == Subject::Mnist { plain < cnn / 2.0 } else { plain <= PAPER_RATE };
    outcome.claim(
        claim,
        Verdict::of(holds),
        format!("At ρ = {size} it is fooled on {plain:.2} and the CNN on {cnn:.2}, after {training}. Hardened, it is fooled on {hardened:.2}."),
    );
}
