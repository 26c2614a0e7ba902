//! Codes that are non-negative and add up to 1, by an active set in the manner of Wolfe's method
//! for the nearest point of a polytope.
//!
//! The *pull* on an atom is minus the objective's gradient, and the *level* is the mean pull,
//! weighted by the codes. The most by which a pull exceeds the level bounds how far the objective
//! is above its minimum, and that atom enters.

mod face;
mod unmixer;

use crate::atoms::Atoms;
use crate::batch::{Batch, is_single};
use crate::plan::Plan;
use crate::scan::Best;
use deepdict_core::simd::{self, Aligned, Lanes};
use deepdict_core::{Dictionary, Real, Result, View, linalg};
use face::Face;
use unmixer::Unmixer;

/// The steps of a typical signal, for the choice of the Gram matrix.
const LIKELY_STEPS: usize = 8;
/// A pull is off by up to so many roundings of the lengths of the signal and an atom.
const NOISE_EPSILONS: f64 = 4.0;
/// Rounding in the Gram matrix can leave the active atoms' pulls this much further apart.
const IMBALANCE_ALLOWED: f64 = 16.0;
/// With a smaller pivot, `f32` keeps under three digits of the codes.
const LEAST_PIVOT_F32: f64 = 1e-4;

/// The dictionary, moved and scaled as a whole, which changes no codes that add up to 1.
///
/// Spectra and images share most of their shape. Without it, `f32` can tell them apart.
pub(crate) struct Simplex<T> {
    /// The mean atom.
    centre: Vec<T>,
    /// What scales the centred atoms to lengths of at most 1, ridge included.
    scale: f64,
    atoms: Atoms<T>,
    /// `2·l2` for those atoms.
    ridge: f64,
    /// What turns each of the unit atoms in `atoms` back into its centred atom, then zeros.
    lengths: Aligned<T>,
    /// Zero for each atom, and minus infinity in the padding.
    barriers: Aligned<T>,
    tolerance: f64,
}

impl<T: Real> Simplex<T> {
    pub fn new(given: View<T>, l2: f64, tolerance: f64) -> Result<Self> {
        let (count, mut centred) = (given.rows(), given.cast::<f64>());
        let mut mean = vec![0.0; given.columns()];
        centred
            .view()
            .iter()
            .for_each(|atom| linalg::add_scaled(&mut mean, 1.0 / count as f64, atom));
        let centre: Vec<T> = mean.iter().map(|&value| T::of(value)).collect();
        let rounded: Vec<f64> = centre.iter().map(|value| value.wide()).collect();
        (0..count).for_each(|atom| linalg::add_scaled(centred.row_mut(atom), -1.0, &rounded));
        let root = l2.sqrt() * 2f64.sqrt();
        let longest = centred.view().iter().map(linalg::norm).fold(0.0, f64::max).hypot(root);
        let scale = if longest.is_normal() { longest.recip() } else { 1.0 };
        centred.values_mut().iter_mut().for_each(|value| *value *= scale);
        let ridge = (root * scale).powi(2);
        let atoms = Atoms::new(Dictionary::new(centred.view().cast())?, ridge / 2.0)?;
        let (mut lengths, mut barriers) =
            (simd::zeros(atoms.stride()), simd::zeros(atoms.stride()));
        lengths.iter_mut().zip(&atoms.scales).for_each(|(to, scale)| *to = T::of(scale.recip()));
        barriers[count..].fill(T::neg_infinity());
        Ok(Self { centre, scale, atoms, ridge, lengths, barriers, tolerance })
    }

    pub fn plan(&self, batch: Batch<T>) -> Plan<'_, T> {
        let (atoms, gram) = (&self.atoms, batch.gram(&self.atoms, LIKELY_STEPS));
        let rows = batch.tile_rows(((32 << 20) / (size_of::<T>() * atoms.stride())).min(96), 4);
        atoms.expect_tiles(rows);
        Plan::new(rows, move || Unmixer::new(self, gram, rows))
    }

    /// The next atom for a signal, given the pulls on the unit atoms, or none if it is finished.
    #[inline(always)]
    fn pick<L: Lanes<T>>(&self, lanes: L, search: &mut Search, pulls: &[T]) -> Option<usize> {
        let face = &search.face;
        let pull = |atom: usize| (pulls[atom] * self.lengths[atom]).wide();
        let (mut level, mut explained) = (0.0, 0.0);
        for ((&atom, code), correlation) in
            face.atoms.iter().zip(&face.codes).zip(&face.correlations)
        {
            level += code * pull(atom as usize);
            explained += code * correlation;
        }
        if face.atoms.is_empty() {
            // Any atom can be the first, and none has a pull below minus the signal's length.
            level = -1.0 - 2.0 * search.norm;
        }
        let (mut best, shift) = (Best::new(lanes), lanes.splat(T::of(level)));
        let sizes = L::vectors(&self.lengths).iter().zip(L::vectors(&self.barriers));
        let filled = self.atoms.count().div_ceil(L::WIDTH);
        for (&pull, (&length, &barrier)) in L::vectors(pulls).iter().zip(sizes).take(filled) {
            best.offer(lanes.mul_add(pull, length, lanes.sub(barrier, shift)));
        }
        let best = best.finish().filter(|&(atom, _)| atom < self.atoms.count());
        if face.atoms.is_empty() {
            return Some(best.map_or(0, |(atom, _)| atom));
        }
        let (atom, excess) = best.map_or((0, 0.0), |(atom, excess)| (atom, excess.wide()));
        let objective = 0.5 * (search.norm.powi(2) - explained - level);
        let noise = NOISE_EPSILONS * T::epsilon().wide() * (1.0 + search.norm);
        // For a signal far from the atoms, the codes decide only a small part of the objective.
        let allowed = noise.max(self.tolerance * objective.min(1.0));
        search.steps += 1;
        let stuck =
            face.atoms.contains(&(atom as u32)) || search.steps > 100 + 20 * self.atoms.count();
        if excess > allowed && !stuck {
            return Some(atom);
        }
        let precise = !is_single::<T>() || face.smallest_pivot() >= LEAST_PIVOT_F32;
        search.settled =
            precise && level.is_finite() && excess <= allowed.max(IMBALANCE_ALLOWED * noise);
        None
    }
}

/// One signal in progress.
#[derive(Clone, Default)]
struct Search {
    face: Face,
    /// The length of the centred signal.
    norm: f64,
    steps: usize,
    settled: bool,
}
