//! Figs. 4 and 5 of the supervised paper: Theorem 1, corrected, over simulated points.

use crate::bench::Bench;
use crate::output::{Outcome, Plot, Stroke, Unit, Verdict};
use anyhow::Result;
use deepdict_coders::{Coder, ElasticNet};
use deepdict_core::{Dictionary, Matrix, linalg, random};
use deepdict_network::width;
use rayon::prelude::*;

const L1: f64 = 0.5;
const VARIANCES: [f64; 3] = [1.0, 2.0, 3.0];
/// γ is simulated at each tenth, up to 1.
const TENTHS: usize = 10;
/// Signals of each variance on each dictionary.
const SIGNALS: usize = 4;
/// The share by which theory and simulation may differ, at a finite size, and still agree.
const AGREEMENT: f64 = 0.05;

/// `E[â²]`, then the mean squared residual.
type Moments = [f64; 2];

pub fn second_moment(bench: &Bench) -> Result<Outcome> {
    let (mut outcome, simulated) = draw(bench, 0, "Second moment of the codes", "E[â²]")?;
    let corrected = worst_gap(&simulated, 0, |ratio, variance| Ok(theory(ratio, variance)?[0]))?;
    let printed = worst_gap(&simulated, 0, |ratio, variance| Ok(as_printed(ratio, variance)))?;
    outcome.claim(
        "Theorem 1, as printed, gives the codes' second moment.",
        Verdict::of(printed < AGREEMENT),
        format!("It differs from simulation by up to {:.0}%.", 100.0 * printed),
    );
    outcome.claim(
        "Theorem 1 does so with two misprints corrected.",
        Verdict::of(corrected < AGREEMENT),
        format!(
            "It is within {:.1}% of all {} simulated points.",
            100.0 * corrected,
            simulated.len() * VARIANCES.len()
        ),
    );
    Ok(outcome)
}

pub fn error(bench: &Bench) -> Result<Outcome> {
    let (mut outcome, simulated) =
        draw(bench, 1, "Reconstruction error", "Mean squared residual per entry")?;
    let gap = worst_gap(&simulated, 1, |ratio, variance| Ok(theory(ratio, variance)?[1]))?;
    let with_variance = simulated.iter().all(|row| row.is_sorted_by(|a, b| a[1] < b[1]));
    let with_ratio =
        (0..VARIANCES.len()).all(|at| simulated.is_sorted_by(|a, b| a[at][1] < b[at][1]));
    outcome.claim(
        "An input of larger variance needs more atoms for the same error.",
        Verdict::of(with_variance && with_ratio),
        format!(
            "The simulated error {} with both σ² and γ, and the corrected theorem is within {:.1}% of it.",
            if with_variance && with_ratio { "rises" } else { "does not always rise" },
            100.0 * gap
        ),
    );
    Ok(outcome)
}

fn ratio(index: usize) -> f64 {
    (index + 1) as f64 / TENTHS as f64
}

fn theory(ratio: f64, variance: f64) -> Result<Moments> {
    let found = width::lasso(ratio, variance, L1)?;
    Ok([found.second_moment, found.error])
}

/// Plots one of the [`Moments`], and gives the simulated ones for each γ and σ².
fn draw(
    bench: &Bench,
    which: usize,
    title: &str,
    axis: &'static str,
) -> Result<(Outcome, Vec<Vec<Moments>>)> {
    let (atoms, draws) = bench.options.budget.pick((40, 2), (400, 50), (1000, 100));
    let simulated: Vec<Vec<Moments>> =
        bench.keep("simulation", &("lasso", atoms, draws, SIGNALS), "", || {
            (0..TENTHS)
                .map(|index| {
                    simulate(atoms * (index + 1) / TENTHS, atoms, draws, bench.options.seed)
                })
                .collect()
        })?;
    let budget = bench.caption(format_args!(
        "λ = {L1}, {draws} random dictionaries of {atoms} atoms for each point"
    ));
    let mut plot = Plot::new(title, budget, ["γ (features / atoms)", axis]);
    for (at, variance) in VARIANCES.into_iter().enumerate() {
        let curve = (2..=50)
            .map(|step| f64::from(step) / 50.0)
            .map(|x| Ok((x, theory(x, variance)?[which])));
        plot.add(
            format!("σ² = {variance}, theorem"),
            Stroke::Curve,
            curve.collect::<Result<Vec<_>>>()?,
        );
        let points =
            simulated.iter().enumerate().map(|(index, row)| (ratio(index), row[at][which]));
        plot.add(format!("σ² = {variance}, simulated"), Stroke::Points, points);
    }
    let mut outcome = Outcome::new(Unit::Named("mean squares per entry"));
    outcome.plot(&plot)?;
    outcome.used(format!("Gaussian dictionaries with entries of variance 1/features, each with {SIGNALS} Gaussian signals, coded by the exact lasso."));
    Ok((outcome, simulated))
}

/// The mean [`Moments`] for each of [`VARIANCES`].
fn simulate(features: usize, atoms: usize, draws: u64, seed: u64) -> Result<Vec<Moments>> {
    let mean_square = |values: &[f64]| linalg::dot(values, values) / values.len() as f64;
    let each = (0..draws).into_par_iter().map(|draw| {
        let mut generator = random::stream(seed, draws * features as u64 + draw);
        let mut normal = |variance: f64| variance.sqrt() * random::normal(&mut generator);
        let dictionary = Dictionary::new(Matrix::from_fn(atoms, features, |_, _| {
            normal(1.0 / features as f64)
        }))?;
        let coder = ElasticNet::new(L1).prepare(&dictionary)?;
        VARIANCES
            .into_iter()
            .map(|variance| {
                let mut signals = Matrix::from_fn(SIGNALS, features, |_, _| normal(variance));
                let codes = coder.encode(&signals)?.to_dense();
                linalg::multiply_add(signals.values_mut(), -1.0, &codes, dictionary.atoms());
                Ok([mean_square(codes.values()), mean_square(signals.values())])
            })
            .collect()
    });
    let each: Vec<Vec<Moments>> = each.collect::<Result<_>>()?;
    let mean = |at: usize, which: usize| {
        each.iter().map(|draw| draw[at][which]).sum::<f64>() / draws as f64
    };
    Ok((0..VARIANCES.len()).map(|at| [mean(at, 0), mean(at, 1)]).collect())
}

/// The largest share by which a formula misses the simulation.
fn worst_gap(
    simulated: &[Vec<Moments>],
    which: usize,
    formula: impl Fn(f64, f64) -> Result<f64>,
) -> Result<f64> {
    let mut worst = 0.0f64;
    for (index, row) in simulated.iter().enumerate() {
        for (moments, variance) in row.iter().zip(VARIANCES) {
            worst = worst.max((formula(ratio(index), variance)? / moments[which] - 1.0).abs());
        }
    }
    Ok(worst)
}

/// `E[â²]` by Eqs. 21 to 23 with their misprints. For each β the objective is `a·p + b/p`.
fn as_printed(ratio: f64, variance: f64) -> f64 {
    let saddles = (1..=4000).map(|step| f64::from(step) / 2000.0).filter_map(|beta| {
        let soft = width::soft_moment(L1 / beta);
        let a = beta * (ratio - 1.0) / 2.0 + beta * (1.0 - soft) / 4.0;
        let b = ratio * beta * (variance / 2.0 - beta);
        (a > 0.0 && b > 0.0).then_some((a * b, b / a * soft))
    });
    // Where no β has a minimum over p, the saddle point is at β = 0, and the moment vanishes.
    saddles.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0.0, |(_, moment)| moment)
}
