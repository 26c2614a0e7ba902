//! The estimate of missing values from sparse codes.

use super::Inpainter;
use crate::Ksvd;
use crate::image::{self, Patches, cosines};
use crate::residual::add_reconstruction;
use deepdict_coders::{Coder, Omp, Rule};
use deepdict_core::{Dictionary, Matrix, Progress, Result, View};

const TRAINING_PATCHES: usize = 16_384;
/// A patch gets an atom for every so many pixels that a typical one has kept, and up to the most.
/// More atoms fit the known pixels better, and the missing ones worse.
const PIXELS_FOR_AN_ATOM: usize = 3;
const MOST_NONZEROS: usize = 10;
/// In an image from −1 to 1, a patch this close to its mean has only rounding to learn from.
const FLAT: f64 = 1e-4;

/// An image whose values are right only where `holed` has NaN. `smooth` has those filled in.
pub(super) fn estimate(
    settings: &Inpainter,
    holed: &[f32],
    smooth: Patches<f32>,
    progress: &mut dyn Progress,
) -> Result<Vec<f32>> {
    let (holed, features) = (Patches { pixels: holed, ..smooth }, smooth.features());
    let sample = smooth.sample(TRAINING_PATCHES, settings.seed);
    let known: usize = known_values(holed, sample.iter().copied()).sum();
    let typical = known / sample.len() / smooth.shape.channels;
    let nonzeros = (typical / PIXELS_FOR_AN_ATOM).clamp(1, MOST_NONZEROS);
    let enough = 2 * nonzeros * smooth.shape.channels;
    let coder = |nonzeros| Omp::nonzeros(nonzeros).rule(Rule::ErrorReduction);

    let counts = sample.iter().zip(known_values(holed, sample.iter().copied()));
    let usable: Vec<usize> =
        counts.filter(|&(_, known)| known >= enough).map(|(&at, _)| at).collect();
    let training = smooth.gather(&usable, FLAT);
    let cosines = cosines::dictionary(settings.atoms, smooth.size, smooth.shape.channels)?;
    let dictionary = if training.kept.is_empty() {
        Dictionary::new(cosines.atoms().cast())?
    } else {
        let listed = training.kept.iter().map(|&place| usable[place]);
        // Fewer atoms a patch make each of them more of a shape of its own.
        let learner = Ksvd::new(settings.atoms, coder(nonzeros.div_ceil(2))).missing(true);
        let learner = learner.start(&cosines).replace_atoms(false).iterations(settings.iterations);
        learner.fit_with(&with_gaps(training.details(), holed, listed), progress)?.dictionary
    };

    let encoder = coder(nonzeros).prepare(&dictionary)?;
    smooth.average(("inpainting", progress), |listed, canvas| {
        let counts = listed.clone().zip(known_values(holed, listed));
        let (gapped, counts): (Vec<_>, Vec<_>) =
            counts.filter(|&(_, known)| known < features).unzip();
        if gapped.is_empty() {
            return Ok(());
        }
        let gathered = smooth.gather(&gapped, 0.0);
        let codes = encoder.encode_missing(&with_gaps(
            gathered.details(),
            holed,
            gapped.iter().copied(),
        ))?;
        let mut detail = vec![0.0; features];
        for (row, (&patch, known)) in gapped.iter().zip(counts).enumerate() {
            let smooth = gathered.details().row(row);
            detail.copy_from_slice(smooth);
            if known >= enough {
                detail.fill(0.0);
                add_reconstruction(&mut detail, 1.0, codes.row(row), dictionary.atoms());
                // An atom that lies mostly in the gaps can take a wild code.
                let (low, high) = image::range(smooth.iter().copied());
                let margin = (high - low) / 2.0;
                detail.iter_mut().for_each(|x| *x = x.max(low - margin).min(high + margin));
            }
            canvas.add(patch, &mut detail, gathered.means.row(row));
        }
        Ok(())
    })
}

/// How many values of each listed patch are not NaN.
fn known_values(
    holed: Patches<f32>,
    listed: impl Iterator<Item = usize>,
) -> impl Iterator<Item = usize> {
    let mut values = vec![0.0; holed.features()];
    listed.map(move |patch| {
        holed.copy(patch, &mut values);
        values.iter().filter(|x| !x.is_nan()).count()
    })
}

/// The `details` of the listed patches, with NaN where `holed` has it.
fn with_gaps(
    details: View<f32>,
    holed: Patches<f32>,
    listed: impl Iterator<Item = usize>,
) -> Matrix {
    let mut gapped = Matrix::zeros(details.rows(), details.columns());
    for (row, patch) in listed.enumerate() {
        let out = gapped.row_mut(row);
        holed.copy(patch, out);
        out.iter_mut()
            .zip(details.row(row))
            .for_each(|(x, &detail)| *x = if x.is_nan() { *x } else { detail });
    }
    gapped
}
