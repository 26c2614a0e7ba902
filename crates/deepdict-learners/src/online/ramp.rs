//! Pursuit on a large dictionary starts with few nonzeros.
//!
//! A signal's late, small codes fit what is left by chance, and blur the atoms that its first ones
//! would sharpen. With 4,096 atoms and 32 nonzeros, 60 batches on a ramp explained 0.864 of the
//! variance of held-out activations, in half the time in which they explained 0.854 without one.

use crate::Start;
use crate::learner::Settings;
use deepdict_coders::{AnyCoder, Omp};

/// The nonzeros at the ramp's foot. Two did worse.
const FIRST_NONZEROS: usize = 4;
/// With no end in sight, the ramp lasts for so many signals for each atom.
const SIGNALS_FOR_AN_ATOM: usize = 30;

/// The batches on the ramp, in a run of at least `end`, or of batches of `size` with no known end.
pub(super) fn length(settings: &Settings, size: usize, end: Option<usize>) -> usize {
    let has_room =
        matches!(settings.coder, AnyCoder::Omp(it) if it.most_nonzeros() > Some(FIRST_NONZEROS));
    // Given atoms may be far along already.
    let is_fresh = !matches!(settings.start, Start::Given(_));
    // Few atoms are learned in moments anyway, and keep to their objective throughout.
    let is_small = settings.atoms <= Omp::FEW_ATOMS;
    match end {
        _ if !has_room || !is_fresh || is_small || settings.missing => 0,
        Some(end) => end - end.div_ceil(10),
        None => SIGNALS_FOR_AN_ATOM * settings.atoms / size,
    }
}

/// The coder after so many batches of a ramp of this `length`. Its nonzeros grow geometrically.
pub(super) fn coder(coder: AnyCoder, batches: usize, length: usize) -> AnyCoder {
    let AnyCoder::Omp(pursuit) = coder else { return coder };
    let Some(most) = pursuit.most_nonzeros().filter(|_| batches < length) else { return coder };
    let growth = (most as f64 / FIRST_NONZEROS as f64).powf(batches as f64 / length as f64);
    pursuit.at_most(((FIRST_NONZEROS as f64 * growth).round() as usize).min(most)).into()
}
