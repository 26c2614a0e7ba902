//! How a layer's width sets its error: Theorem 1 of the supervised paper, corrected.
//!
//! It concerns `â = argmin ½‖x − aD‖² + l1·‖a‖₁` with signed codes, where x has independent
//! N(0, σ²) entries and D has independent N(0, 1/features) entries, as both sizes grow with
//! γ = features / atoms fixed. Learned atoms on structured data need less width.
//!
//! ```
//! use deepdict_network::width;
//!
//! let atoms = width::suggest_atoms(100, 1.0, 0.5, 0.2)?;
//! assert!(width::lasso(100.0 / atoms as f64, 1.0, 0.5)?.error <= 0.2);
//! # Ok::<(), deepdict_core::Error>(())
//! ```

use deepdict_core::{Result, check};
use std::f64::consts::{FRAC_1_SQRT_2, TAU};

const MOST_ATOMS: usize = 1 << 30;

/// What the theorem predicts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Asymptote {
    /// `E[â²]`, the mean square of a code.
    pub second_moment: f64,
    /// `β̂²`, the mean square of an entry of the residual.
    pub error: f64,
}

/// The theorem's prediction for γ = `ratio`, σ² = `variance` and λ = `l1`.
pub fn lasso(ratio: f64, variance: f64, l1: f64) -> Result<Asymptote> {
    check::positive("the ratio of features to atoms", ratio)?;
    check::positive("variance", variance)?;
    check::positive("l1", l1)?;
    // A code is distributed as p·soft(z, t) for standard normal z, with t = λ/β. The saddle point
    // of Eq. 22 has p²·(γ − E[soft²]) = γσ² and β = p·(1 − P(soft ≠ 0)/γ).
    let spread = |threshold: f64| (variance / (1.0 - soft_moment(threshold) / ratio)).sqrt();
    let too_low = |threshold: f64| {
        let free = 1.0 - 2.0 * tail(threshold) / ratio;
        free <= 0.0 || threshold * spread(threshold) * free < l1
    };
    let (mut low, mut high) = (0.0, 1.0);
    while too_low(high) {
        high *= 2.0;
    }
    for _ in 0..200 {
        let middle = 0.5 * (low + high);
        *(if too_low(middle) { &mut low } else { &mut high }) = middle;
    }
    let second_moment = spread(high).powi(2) * soft_moment(high);
    Ok(Asymptote { second_moment, error: (l1 / high).powi(2) })
}

/// The fewest atoms for which the mean squared residual per entry is at most `error`, given signals
/// of this many `features`, each of this `variance`.
pub fn suggest_atoms(features: usize, variance: f64, l1: f64, error: f64) -> Result<usize> {
    check::count("features", features, usize::MAX)?;
    check::positive("the target error", error)?;
    let error_with = |atoms| lasso(features as f64 / atoms as f64, variance, l1).map(|it| it.error);
    let least = error_with(MOST_ATOMS)?;
    let reachable = format_args!("at least {least:.3e} with this l1, even for {MOST_ATOMS} atoms");
    check::that(error >= least, "the target error", error, reachable)?;
    let (mut too_few, mut enough) = (0, MOST_ATOMS);
    while enough - too_few > 1 {
        let middle = usize::midpoint(too_few, enough);
        *(if error_with(middle)? > error { &mut too_few } else { &mut enough }) = middle;
    }
    Ok(enough)
}

/// Q(t), the chance that a standard normal number exceeds t.
fn tail(threshold: f64) -> f64 {
    0.5 * libm::erfc(threshold * FRAC_1_SQRT_2)
}

/// `E[soft(z, t)²]` for a standard normal z shrunk by the threshold t: Eq. 21 without its factor p̂².
pub fn soft_moment(threshold: f64) -> f64 {
    let (density, tail) = ((-0.5 * threshold * threshold).exp() / TAU.sqrt(), tail(threshold));
    (2.0 * (tail + threshold * (threshold * tail - density))).max(0.0)
}
