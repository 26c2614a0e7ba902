//! Chooses among pursuit's workers.

use super::direct::Direct;
use super::gram::FromGram;
use super::screened::{self, Certain, Shortlist};
use super::{Omp, Rule};
use crate::atoms::Atoms;
use crate::batch::Batch;
use crate::plan::Plan;
use deepdict_core::Real;
use deepdict_core::simd::int8;

/// The steps that a residual bound is taken to need, when costs are compared.
const LIKELY_STEPS: usize = 16;
/// Exact screening needs enough signals to fill the lanes of two tiles...
const SCREENED_SIGNALS: usize = 32;
/// ...and products that outweigh its bounds, and its measuring of the contenders.
const SCREENED_FEATURES: usize = 128;
const SCREENED_VALUES: usize = 1 << 21;
/// A screened step for each of its products in bytes, over a product in `f32`, as timed on 24,576 atoms.
const SCREENED_COST: f64 = 0.375;
/// What the signals of a tile may hold.
const TILE_BYTES: usize = 128 << 20;

impl Omp {
    /// Up to this many atoms, exact pursuit is as fast as a [shortlist](Self::shortlist), and its
    /// Gram matrix is small.
    pub const FEW_ATOMS: usize = 1024;

    pub(crate) fn plan<'a, T: Real>(self, atoms: &'a Atoms<T>, batch: Batch<T>) -> Plan<'a, T> {
        let steps = self.nonzeros.unwrap_or(usize::MAX).min(atoms.count()).min(atoms.features());
        let likely_steps =
            if self.max_residual.is_some() { steps.min(LIKELY_STEPS) } else { steps };
        let shortlist = self.shortlist && atoms.count() > Self::FEW_ATOMS;
        let may_screen = batch.may_screen && batch.observed.is_none() && screened::suits(atoms);
        if shortlist && may_screen {
            let rows = batch.tile_rows(96, 2);
            // Made here on all threads, and not once on each.
            atoms.bytes();
            return Plan::new(rows, move || Shortlist::new(self, atoms, steps, rows)).screened();
        }
        let screening = self.screening_cost(atoms, batch).filter(|_| may_screen);
        let passes = ((likely_steps - 1) as f64 * screening.unwrap_or(1.0)).ceil() as usize;
        if !shortlist && let Some(gram) = batch.gram(atoms, passes) {
            let rows = batch.tile_rows(96, 4);
            return Plan::new(rows, move || FromGram::new(self, atoms, gram, steps, rows));
        }
        if screening.is_some() {
            let rows =
                batch.tile_rows((TILE_BYTES / (size_of::<f32>() * atoms.count())).min(48), 2);
            atoms.bytes();
            return Plan::new(rows, move || Certain::new(self, atoms, steps, rows)).screened();
        }
        let values = (3 + 2 * usize::from(self.nonnegative)) * atoms.stride()
            + likely_steps * atoms.features();
        let rows = batch.tile_rows((TILE_BYTES / (size_of::<T>() * values)).min(96), 2);
        atoms.expect_tiles(rows);
        Plan::new(rows, move || Direct::new(self, atoms, steps, rows))
    }

    /// The cost of a step of [`Certain`] over that of [`Direct`], where it applies.
    fn screening_cost<T: Real>(&self, atoms: &Atoms<T>, batch: Batch<T>) -> Option<f64> {
        // Under a residual bound, the lanes of the signals that end early would be wasted.
        let applies = int8::is_fast()
            && !self.nonnegative
            && self.max_residual.is_none()
            && batch.place.among >= SCREENED_SIGNALS
            && atoms.features() >= SCREENED_FEATURES
            && atoms.count() * atoms.features() >= SCREENED_VALUES;
        let products = if self.rule == Rule::ErrorReduction { 2.0 } else { 1.0 };
        applies
            .then_some(products * SCREENED_COST * size_of::<f32>() as f64 / size_of::<T>() as f64)
    }
}
