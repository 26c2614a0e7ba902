//! A few steps of pursuit among the listed atoms, in bytes.

use super::gathered::Gathered;
use super::likely::Listed;
use super::refit::Fit;
use crate::bytes::ByteRows;
use crate::omp::Omp;
use crate::omp::frame::Frame;
use crate::scan::WIDEST;
use bytemuck::cast_slice;
use deepdict_core::simd::int8::{self, ByteKernel, ByteLanes};
use deepdict_core::{Real, View};

/// Rounding to bytes moves a product of two unit rows by about 0.001, and 0.003 at worst on
/// average. So a smaller correlation, or squared distance from the chosen atoms, may be nothing.
const LEAST_VISIBLE: f32 = 0.01;

/// A list is stale once its best atom takes a smaller share of the residual than this many times
/// what its weakest did at first. In a new list, that ratio is near 2.5. Chosen with the list's length.
const STALE_BELOW: f32 = 1.55;
/// With less of the energy left, the residual is mostly made of atoms that were too weak to be listed.
/// Planted codes are then found as by exact pursuit.
const LEAST_REMAINING: f32 = 0.3;
/// The last few atoms do not repay a new list as soon.
const LAST_FEW: usize = 2;

/// What one signal brings to a round.
pub(super) struct Round<'a, T> {
    pub coder: &'a Omp,
    /// The atoms in full precision, which are asked for here, ahead of the refit.
    pub given: View<'a, T>,
    pub atoms: &'a ByteRows,
    pub list: &'a [Listed],
    /// The next signal's list, whose atoms are asked for during this round.
    pub next_list: &'a [Listed],
    /// A row of unit length.
    pub residual: (&'a ByteRows, usize),
    pub fit: &'a Fit<T>,
    /// The atoms that the signal may still take.
    pub left: usize,
}

#[derive(Default)]
pub(super) struct Picker {
    frame: Frame<f32>,
    /// A few rows' products with the listed atoms.
    products: Vec<f32>,
    factor: Vec<f32>,
    picks: Vec<u32>,
}

impl Picker {
    /// The atoms that pursuit would take next, in order.
    pub fn pick<T: Real>(&mut self, round: Round<T>) -> &mut Vec<u32> {
        self.picks.clear();
        if !round.list.is_empty() {
            int8::dispatch(Call { picker: self, round });
        }
        &mut self.picks
    }
}

struct Call<'a, T> {
    picker: &'a mut Picker,
    round: Round<'a, T>,
}

impl<T: Real> ByteKernel for Call<'_, T> {
    #[inline(always)]
    fn run<L: ByteLanes>(self, lanes: L) {
        let Picker { frame, products, factor, picks } = self.picker;
        let Round { coder, given, atoms, list, next_list, residual, fit, left } = self.round;
        let (pursuit, chosen, wanted) = (&fit.pursuit, fit.pursuit.atoms(), left.min(WIDEST));
        let refitted = [cast_slice(fit.rows())].into_iter();
        let next = next_list.iter().map(|&(_, atom)| cast_slice(atoms.row(atom as usize)));
        let mut listed = Gathered::<L>::new(atoms, list, refitted.chain(next));
        let width = listed.width();
        // Row 0 is the residual, and the chosen atoms follow.
        let row = |at: usize| match at.min(chosen.len()).checked_sub(1) {
            Some(step) => (atoms, chosen[step] as usize),
            None => residual,
        };
        products.resize(4 * width, 0.0);
        for first in (0..=chosen.len()).step_by(4) {
            if first == chosen.len() {
                listed.multiply::<1, 8>(lanes, [row(first)], products);
            } else if L::REGISTERS >= 32 {
                listed.multiply::<4, 4>(lanes, [0, 1, 2, 3].map(|r| row(first + r)), products);
            } else {
                listed.multiply::<4, 2>(lanes, [0, 1, 2, 3].map(|r| row(first + r)), products);
            }
            for (at, products) in (first..=chosen.len()).zip(products.chunks_exact(width)) {
                let Some(step) = at.checked_sub(1) else {
                    frame.start(products, chosen.len() + wanted);
                    continue;
                };
                factor.clear();
                factor.extend(pursuit.step(step).0.iter().map(|entry| entry.wide() as f32));
                frame.add(lanes, products, factor, 0.0);
            }
        }
        let sizes = frame.correlations[..list.len()].iter().map(|correlation| correlation.abs());
        let (weakest, mut remaining) = (sizes.fold(1.0, f32::min), 1.0);
        while let Some(lane) = frame.best(lanes, coder, (LEAST_VISIBLE, LEAST_VISIBLE)) {
            let gain = frame.correlations[lane].powi(2) / frame.squares[lane];
            let ratio = if left - picks.len() > LAST_FEW { STALE_BELOW } else { 1.0 };
            if !picks.is_empty() && gain < ratio * weakest * weakest * remaining {
                break;
            }
            remaining -= gain;
            picks.push(list[lane].1);
            listed.ask_first_for(cast_slice(given.row(list[lane].1 as usize)));
            if picks.len() == wanted || remaining < LEAST_REMAINING {
                break;
            }
            let inverse = frame.squares[lane].sqrt().recip();
            factor.clear();
            factor.extend(frame.components(lane).chain([inverse]));
            listed.multiply::<1, 8>(lanes, [(atoms, list[lane].1 as usize)], products);
            frame.add(lanes, products, factor, frame.correlations[lane] * inverse);
        }
    }
}
