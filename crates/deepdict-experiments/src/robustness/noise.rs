//! Figs. 8 and 9: the fooling rate of one random vector, added to every image.

use super::{Arena, fooling_rates};
use crate::bench::Bench;
use crate::data::{Subject, first};
use crate::designs::CNN_UNTUNED;
use crate::output::{Outcome, Plot, Stroke, Unit, Verdict};
use anyhow::Result;
use deepdict_core::Source;

pub fn digits(bench: &Bench) -> Result<Outcome> {
    run(bench, Subject::Mnist, &[0.04, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0])
}

pub fn objects(bench: &Bench) -> Result<Outcome> {
    run(bench, Subject::Cifar10, &[0.02, 0.04, 0.07, 0.1, 0.15, 0.2, 0.3])
}

fn run(bench: &Bench, subject: Subject, sizes: &[f64]) -> Result<Outcome> {
    let (arena, seed) = (Arena::new(bench, subject)?, bench.options.seed);
    let (count, draws) = bench.options.budget.pick((8, 1), (600, 3), (usize::MAX, 5));
    let images = first(&arena.split.test, count)?;
    let vectors =
        sizes.iter().flat_map(|&size| (0..draws).map(move |draw| (size, seed.wrapping_add(draw))));
    let vectors = Vec::from_iter(vectors.map(|(size, seed)| arena.random_vector(size, seed)));
    let (name, count) = (arena.split.name, images.count());
    let budget = bench.caption(format_args!(
        "{name}, {}, mean of {draws} vectors on {count} images",
        arena.hierarchy
    ));
    let mut plot = Plot::new(
        "Fooling rate of one random vector",
        budget,
        ["ρ (norm of the vector / mean norm of an image)", "Fooling rate"],
    )
    .heights(0.0..1.0);
    let (mut outcome, mut curves) = (Outcome::new(Unit::Share), Vec::new());
    for (label, trained) in [("Hierarchy", &arena.hierarchy), ("Same-shape CNN", &arena.cnn)] {
        let settings = ("noise", &trained.digest, sizes, draws, count);
        let rates: Vec<f64> = bench.keep(label, &settings, &arena.split.fingerprint, || {
            fooling_rates(trained, &images, &vectors)
        })?;
        let means = Vec::from_iter(
            rates.chunks(draws as usize).map(|rates| rates.iter().sum::<f64>() / draws as f64),
        );
        plot.add(label, Stroke::Joined, sizes.iter().copied().zip(means.clone()));
        let accuracy = 100.0 * bench.score(trained, &arena.split)?.accuracy;
        outcome.used(format!("{label}: {trained}; {accuracy:.2}% right without noise."));
        curves.push(means);
    }
    outcome.plot(&plot)?;
    outcome.note("Pixels run from 0 to 1, and are not clipped after the vector is added. Each model is one seed.");
    outcome.note(CNN_UNTUNED);
    let behind = curves[0].iter().zip(&curves[1]).filter(|(ours, theirs)| ours > theirs).count();
    let [ours, theirs] = [0, 1].map(|model| curves[model].iter().sum::<f64>() / sizes.len() as f64);
    outcome.claim(
        &format!("Random noise fools the hierarchy less than a CNN on {}.", subject.name()),
        Verdict::of(ours < theirs && behind <= 1),
        format!("Over {} sizes the mean rates are {ours:.2} and the CNN's {theirs:.2}; the hierarchy is worse at {behind} of them. Trained for {}.", sizes.len(), arena.hierarchy),
    );
    Ok(outcome)
}
