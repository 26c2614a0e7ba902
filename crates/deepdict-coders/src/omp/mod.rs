//! Orthogonal matching pursuit.

mod direct;
mod gram;
mod nonnegative;
mod pursuit;
mod search;

use crate::atoms::Atoms;
use crate::batch::Batch;
use crate::plan::Plan;
use deepdict_core::{Real, Result, check};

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
}

impl Omp {
    /// Uses at most this many atoms for a signal.
    pub fn nonzeros(nonzeros: usize) -> Self {
        Self {
            nonzeros: Some(nonzeros),
            max_residual: None,
            rule: Rule::default(),
            nonnegative: false,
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

    /// Sets how the next atom is picked.
    pub fn rule(self, rule: Rule) -> Self {
        Self { rule, ..self }
    }

    /// Sets whether codes are held at zero or above. Only atoms at an acute angle to the residual
    /// are then picked, and one whose code the refit would make negative leaves again.
    pub fn nonnegative(self, nonnegative: bool) -> Self {
        Self { nonnegative, ..self }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        check::that(self.nonzeros != Some(0), "nonzeros", 0, "at least 1")?;
        self.max_residual.map_or(Ok(()), |norm| check::non_negative("max_residual", norm))
    }

    pub(crate) fn plan<'a, T: Real>(self, atoms: &'a Atoms<T>, batch: Batch<T>) -> Plan<'a, T> {
        let steps = self.nonzeros.unwrap_or(usize::MAX).min(atoms.count()).min(atoms.features());
        let likely_steps = if self.max_residual.is_some() { steps.min(16) } else { steps };
        if let Some(gram) = batch.gram(atoms, likely_steps - 1) {
            let rows = batch.tile_rows(96, 4);
            return Plan::new(rows, move || gram::FromGram::new(self, atoms, gram, steps, rows));
        }
        let bytes = size_of::<T>()
            * ((3 + 2 * usize::from(self.nonnegative)) * atoms.stride()
                + likely_steps * atoms.features());
        let rows = batch.tile_rows(((128 << 20) / bytes).min(96), 2);
        atoms.expect_tiles(rows);
        Plan::new(rows, move || direct::Direct::new(self, atoms, steps, rows))
    }
}
