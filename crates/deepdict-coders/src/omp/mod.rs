//! Orthogonal matching pursuit.

mod direct;
mod frame;
mod gram;
mod nonnegative;
mod pursuit;
mod route;
mod screened;
mod search;

use deepdict_core::{Result, check};

/// How pursuit picks its next atom. Neither rule depends on the atoms' lengths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rule {
    /// The atom at the smallest angle to the residual: textbook OMP.
    #[default]
    Correlation,
    /// The atom that lowers the error most after the refit: order-recursive pursuit (ORMP, or
    /// orthogonal least squares), which is what SPAMS calls OMP.
    ErrorReduction,
}

/// Orthogonal matching pursuit, a greedy solver for
///
/// `min ‖x − aD‖` with `‖a‖₀ ≤ nonzeros`, or `min ‖a‖₀` with `‖x − aD‖ ≤ max_residual`.
///
/// It adds one atom at a time and refits all chosen atoms by least squares (Pati, Rezaiifar and
/// Krishnaprasad, 1993; for batches, Rubinstein, Zibulevsky and Elad, 2008). It stops early when
/// no atom can lower the error. Of tied atoms it takes the first.
///
/// ```
/// use deepdict_coders::{Coder, Dictionary, Omp, Rule, random};
///
/// let dictionary = Dictionary::<f32>::random(64, 16, 0)?;
/// let signals = random::gaussian(100, 16, &mut random::stream(1, 0));
/// let coder = Omp::max_residual(0.5).at_most(12).rule(Rule::ErrorReduction);
/// let codes = coder.prepare(&dictionary)?.encode(&signals)?;
/// assert!((0..100).all(|signal| codes.row(signal).0.len() <= 12));
/// # Ok::<(), deepdict_coders::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Omp {
    nonzeros: Option<usize>,
    max_residual: Option<f64>,
    rule: Rule,
    pub(crate) nonnegative: bool,
    shortlist: bool,
}

impl Omp {
    /// Uses at most this many atoms for a signal.
    pub fn nonzeros(nonzeros: usize) -> Self {
        Self {
            nonzeros: Some(nonzeros),
            max_residual: None,
            rule: Rule::default(),
            nonnegative: false,
            shortlist: false,
        }
    }

    /// Adds atoms until the residual's norm (not its square) is at most this. A signal that the
    /// atoms cannot bring so close is reported as unconverged.
    pub fn max_residual(norm: f64) -> Self {
        Self { nonzeros: None, max_residual: Some(norm), ..Self::nonzeros(1) }
    }

    /// Also stops at this many atoms, which counts as converged.
    pub fn at_most(self, nonzeros: usize) -> Self {
        Self { nonzeros: Some(nonzeros), ..self }
    }

    /// The most atoms for a signal, if that is limited.
    pub fn most_nonzeros(&self) -> Option<usize> {
        self.nonzeros
    }

    /// Sets how the next atom is picked.
    pub fn rule(self, rule: Rule) -> Self {
        Self { rule, ..self }
    }

    /// Sets whether codes are held at zero or above. Only atoms at an acute angle to the residual
    /// are then picked, and one whose code the refit would make negative leaves again.
    pub fn nonnegative(self, nonnegative: bool) -> Self {
        Self { nonnegative, ..self }
    }

    /// Sets whether only likely atoms are searched, which is much faster on thousands of them and
    /// needs no Gram matrix. The codes are still the exact fit of the atoms picked, but those may
    /// leave a little more error. Up to 1,024 atoms, and with missing values, all are searched.
    pub fn shortlist(self, shortlist: bool) -> Self {
        Self { shortlist, ..self }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        check::that(self.nonzeros != Some(0), "nonzeros", 0, "at least 1")?;
        self.max_residual.map_or(Ok(()), |norm| check::non_negative("max_residual", norm))
    }
}
