//! Table 2 of the supervised paper.

use crate::bench::Bench;
use crate::bundled::config;
use crate::data::divide;
use crate::method::Method;
use crate::output::{Outcome, Unit, Verdict};
use anyhow::Result;
use deepdict_core::{Shape, Source};
use deepdict_data::Dataset;
use deepdict_network::Recipe;

const COLUMN: &str = "Accuracy (%)";
/// The rivals see images shrunk by this factor: 24 × 21, the 504 features usual for this set.
const SHRINK: usize = 8;
const LOG_OFFSET: f32 = 0.02;

pub fn run(bench: &Bench) -> Result<Outcome> {
    let budget = bench.options.budget;
    let (faces, name) = bench.faces()?;
    let small = shrunk(&faces)?;
    let ksvd = |atoms, consistency| Method::Ksvd {
        atoms: budget.pick(12, atoms, atoms),
        nonzeros: 60,
        label_weight: 0.01,
        consistency,
    };
    let recipe = Recipe { epochs: 20, ..Recipe::default() };
    let methods = [
        ("SRC", Some(97.2), Method::Src { l1: 0.001 }, &small),
        (
            "LLC",
            Some(90.7),
            Method::Llc { neighbours: budget.pick(5, 70, 70), ridge: 1e-4 },
            &small,
        ),
        ("D-KSVD", None, ksvd(570, None), &small),
        ("LC-KSVD", Some(96.7), ksvd(760, Some(1e-4)), &small),
        (
            "Task-driven",
            None,
            Method::TaskDriven { atoms: budget.pick(12, 300, 300), l1: 0.02, l2: 0.02, recipe },
            &small,
        ),
        ("DDL", Some(99.1), Method::Hierarchy(config!("faces")?), &faces),
    ];
    let (mut outcome, splits) = (Outcome::new(Unit::Accuracy), budget.pick(2, 5, 5));
    for (row, paper, method, images) in methods {
        let mut runs = Vec::new();
        for number in 0..splits {
            let split =
                bench.split(name, divide(images, 0.5, bench.options.seed.wrapping_add(number))?)?;
            runs.push(bench.measure(row, &format!("split {}", number + 1), &method, &split)?);
            if (row, number) == ("DDL", 0) {
                outcome.used(format!(
                    "{split}, in each of {splits} random halvings of each person's images."
                ));
            }
        }
        outcome.table.add(row, COLUMN, paper, &runs);
    }
    outcome.note(
        "Figures are the mean and standard deviation over the splits. Settings were chosen on \
         held-out images, but the set has no fixed test part, so some of those are also scored.",
    );
    outcome.note(
        "DDL is `configs/faces.toml`, with the paper's cap of 300 nonzeros. It departs from \
         the paper in using Adam, and in taking each pixel's logarithm and then centring and \
         normalising each 24×24 patch.",
    );
    outcome.note(format!(
        "The rivals see each image shrunk {SHRINK} times, to {} features, and also take its \
         logarithm and centre it.",
        small.shape().size()
    ));
    let figures: Option<Vec<f64>> =
        outcome.table.cells().iter().map(|cell| cell.measured).collect();
    if let Some((&ours, rivals)) = figures.as_ref().and_then(|figures| figures.split_last()) {
        let best = rivals.iter().copied().fold(0.0, f64::max);
        outcome.claim(
            "Two layers are 99.1% right on Extended Yale B, ahead of the other dictionary methods.",
            Verdict::of(ours >= 99.1 && ours > best),
            format!("{ours:.2}% against {best:.2}% for the best of them, with our preprocessing."),
        );
    }
    Ok(outcome)
}

/// The logarithm of the mean of each square of [`SHRINK`] pixels, as centred flat signals.
fn shrunk(images: &Dataset) -> Result<Dataset> {
    let Shape { height, width, channels } = images.shape();
    let (rows, columns) = (height.div_ceil(SHRINK), width.div_ceil(SHRINK));
    let (mut values, mut image) =
        (vec![0.0; images.count() * rows * columns], vec![0.0; images.shape().size()]);
    for (index, small) in values.chunks_exact_mut(rows * columns).enumerate() {
        images.read(index, &mut image)?;
        for (y, line) in image.chunks_exact(width * channels).enumerate() {
            for (mean, pixels) in
                small[y / SHRINK * columns..].iter_mut().zip(line.chunks(SHRINK * channels))
            {
                *mean += pixels.iter().sum::<f32>() / (SHRINK * SHRINK * channels) as f32;
            }
        }
        small.iter_mut().for_each(|value| *value = (*value + LOG_OFFSET).ln());
        let mean = small.iter().sum::<f32>() / small.len() as f32;
        small.iter_mut().for_each(|value| *value -= mean);
    }
    Ok(Dataset::new(Shape::flat(rows * columns), values, images.labels().cloned())?)
}
