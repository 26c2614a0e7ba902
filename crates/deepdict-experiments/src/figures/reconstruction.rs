//! Fig. 7 of the supervised paper.

use crate::bench::Bench;
use crate::bundled::{self, config};
use crate::data::{Subject, first};
use crate::output::{Outcome, Plot, Sheet, Stroke, Unit, Verdict};
use crate::trained::Trained;
use anyhow::Result;
use deepdict_core::{Matrix, Silent, Source, linalg};
use deepdict_data::Dataset;

const WEIGHT: f64 = 1.0;
/// A reconstruction this close, in decibels, counts as very similar.
const SIMILAR: f64 = 20.0;

pub fn run(bench: &Bench) -> Result<Outcome> {
    let split = bench.subject(Subject::Cifar10)?;
    let (plain, mut with_term) = (bench.on_cifar10()?, bench.on_objects(config!("cifar10")?));
    with_term.training.reconstruction = WEIGHT;
    let [alone, both] =
        bench.pair([("cifar10", &plain), ("cifar10-reconstruction", &with_term)], &split)?;
    let models = [("Classification alone", alone), ("With reconstruction", both)];
    let sample = first(&split.test, bench.options.budget.pick(4, 64, 1000))?;
    let caption = || bench.caption(format_args!("{}, {}", split.name, models[0].1));
    let mut outcome = Outcome::new(Unit::Named("decibels, and shares of energy"));

    let photos = bundled::thumbnails(sample.shape())?;
    for (what, images, restricted) in
        [("test images", first(&sample, 4)?, true), ("grey public-domain photos", photos, false)]
    {
        let blocks = models
            .iter()
            .map(|(label, trained)| Ok((label.to_string(), descend(trained, &images)?)));
        let sheet = Sheet {
            title: format!("Reconstructions of {what} from each layer"),
            budget: caption(),
            shape: images.shape(),
            headings: ["Input".into()]
                .into_iter()
                .chain((1..=plain.layers.len()).map(|n| n.to_string()))
                .collect(),
            blocks: blocks.collect::<Result<_>>()?,
        };
        outcome.sheet(&sheet, restricted)?;
    }

    let mut quality = Plot::new(
        "Quality of the reconstruction from each layer",
        caption(),
        ["Layer", "PSNR (dB)"],
    );
    let mut energy = Plot::new(
        "Energy that each layer keeps of its own input",
        caption(),
        ["Layer", "Share kept"],
    )
    .heights(0.0..1.0);
    let mut deepest = Vec::new();
    for (label, trained) in &models {
        let images = descend(trained, &sample)?;
        let decibels = Vec::from_iter(images[1..].iter().map(|rebuilt| psnr(rebuilt, &images[0])));
        deepest.push(decibels[decibels.len() - 1]);
        quality.add(*label, Stroke::Joined, (1..).map(f64::from).zip(decibels));
        let health = trained.model.health(&sample, &mut Silent)?;
        let kept = health.iter().map(|layer| layer.energy_kept.unwrap_or(0.0));
        energy.add(*label, Stroke::Joined, (1..).map(f64::from).zip(kept));
        let accuracy = 100.0 * bench.score(trained, &split)?.accuracy;
        outcome.used(format!("{label}: {trained}; {accuracy:.2}% right."));
    }
    [quality, energy].iter().try_for_each(|plot| outcome.plot(plot))?;
    outcome.note(format!(
        "The second model has `reconstruction = {WEIGHT}`. Going down a layer multiplies its codes by \
         the atoms, averages the overlapping windows and undoes the batch norm below. The plots are \
         over {} scored images. Pictures of those images are only in the HTML report.",
        sample.count()
    ));
    outcome.claim(
        "Images rebuilt from the features are very similar to the originals.",
        Verdict::of(deepest[0] >= SIMILAR),
        format!(
            "From layer 15 they reach {:.1} dB after {}, and with a reconstruction term {:.1} dB after {}. Confirming takes {SIMILAR} dB.",
            deepest[0], models[0].1, deepest[1], models[1].1
        ),
    );
    Ok(outcome)
}

/// The images, then their reconstructions from each layer, with pixels from 0 to 1.
fn descend(Trained { model, .. }: &Trained, images: &Dataset) -> Result<Vec<Matrix>> {
    let mut all = vec![images.matrix()?];
    for layer in 0..model.depth() {
        let codes = model.transform(images, Some(layer), &mut Silent)?;
        let rebuilt = all.push_mut(model.reconstruct(codes.view(), layer)?);
        rebuilt.values_mut().iter_mut().for_each(|value| *value = value.clamp(0.0, 1.0));
    }
    Ok(all)
}

fn psnr(rebuilt: &Matrix, images: &Matrix) -> f64 {
    let mut errors = rebuilt.values().to_vec();
    linalg::add_scaled(&mut errors, -1.0, images.values());
    -10.0 * (linalg::norm(&errors).powi(2) / errors.len() as f64).log10()
}
