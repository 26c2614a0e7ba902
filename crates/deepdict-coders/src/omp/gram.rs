//! Batch-OMP: after one product with the dictionary, pursuit needs only rows of the Gram matrix.

use super::pursuit::Pursuit;
use super::{Omp, Rule};
use crate::atoms::Atoms;
use crate::scan::{blocks, blocks_mut, subtract};
use crate::tile::{Output, Tile, Worker};
use deepdict_core::simd::{self, Aligned, Kernel, Lanes};
use deepdict_core::{Real, Result};

/// A signal in progress.
struct Slot<T> {
    pursuit: Pursuit<T>,
    /// Every atom's component along each orthogonalised chosen atom: blocks × steps.
    components: Aligned<T>,
    /// Every atom's squared distance from the span of the chosen ones.
    squares: Aligned<T>,
    /// The correlations with the signal itself, if the pursuit may start again.
    first: Vec<T>,
}

pub(super) struct FromGram<'a, T> {
    coder: Omp,
    atoms: &'a Atoms<T>,
    gram: &'a [T],
    steps: usize,
    correlations: Aligned<T>,
    slots: Vec<Slot<T>>,
}

impl<'a, T: Real> FromGram<'a, T> {
    pub fn new(coder: Omp, atoms: &'a Atoms<T>, gram: &'a [T], steps: usize, rows: usize) -> Self {
        let stride = atoms.stride();
        let slot = |_| Slot {
            pursuit: Pursuit::default(),
            components: simd::zeros(steps * stride),
            squares: simd::zeros(stride),
            first: Vec::new(),
        };
        // Signals that fit in the first-level cache together take turns, to overlap their waits.
        let together = ((32 << 10) / ((steps + 2) * stride * size_of::<T>())).clamp(1, 4);
        let slots = (0..together).map(slot).collect();
        Self { coder, atoms, gram, steps, correlations: simd::zeros(rows * stride), slots }
    }
}

impl<T: Real> Worker<T> for FromGram<'_, T> {
    fn solve(&mut self, tile: &Tile<T>, output: &mut Output<T>) -> Result<()> {
        self.atoms.correlate(tile.signals(), &mut self.correlations);
        T::dispatch(Pursue { worker: self, tile, output });
        Ok(())
    }
}

struct Pursue<'a, 'b, 'c, T> {
    worker: &'a mut FromGram<'b, T>,
    tile: &'a Tile<'a, T>,
    output: &'a mut Output<'c, T>,
}

impl<T: Real> Kernel<T> for Pursue<'_, '_, '_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) {
        let Self { worker, tile, output } = self;
        let FromGram { coder, atoms, gram, steps, correlations, slots } = worker;
        let (stride, together) = (atoms.stride(), slots.len());
        let reduce = coder.rule == Rule::ErrorReduction;
        let groups = correlations[..tile.len() * stride].chunks_mut(together * stride);
        for (group, correlations) in groups.enumerate() {
            let slots = &mut slots[..together.min(tile.len() - group * together)];
            for (at, slot) in slots.iter_mut().enumerate() {
                if slot.pursuit.start(coder, *steps, tile, group * together + at) {
                    let correlations = &correlations[at * stride..][..stride];
                    slot.pursuit.pick_first(lanes, correlations, None);
                    slot.squares.fill(T::one());
                    if coder.nonnegative {
                        correlations.clone_into(&mut slot.first);
                    }
                }
            }
            let mut busy = true;
            while std::mem::take(&mut busy) {
                for (at, slot) in slots.iter_mut().enumerate() {
                    let Some(atom) = slot.pursuit.next else { continue };
                    let row = &gram[atom * stride..][..stride];
                    let correlations = &mut correlations[at * stride..][..stride];
                    if reduce {
                        slot.step::<L, true>(lanes, *steps, atom, row, correlations);
                    } else {
                        slot.step::<L, false>(lanes, *steps, atom, row, correlations);
                    }
                    busy = true;
                }
            }
            for slot in slots {
                slot.pursuit.finish(coder, (atoms, tile), output);
            }
        }
    }
}

impl<T: Real> Slot<T> {
    /// Adds `atom`, whose Gram row is `row`, and picks the next in the same pass.
    #[inline(always)]
    fn step<L: Lanes<T>, const REDUCE: bool>(
        &mut self,
        lanes: L,
        steps: usize,
        atom: usize,
        row: &[T],
        correlations: &mut [T],
    ) {
        let (pursuit, width) = (&mut self.pursuit, 4 * L::WIDTH);
        let (done, start) = (pursuit.len(), pursuit.factor.len());
        let own = &self.components[atom / width * steps * width..][..done * width];
        let mut pivot = row[atom];
        pursuit.factor.extend(own.chunks_exact(width).map(|block| {
            pivot -= block[atom % width] * block[atom % width];
            block[atom % width]
        }));
        let Some((inverse, coordinate)) = pursuit.add(atom, correlations[atom], pivot) else {
            if std::mem::take(&mut pursuit.restarted) {
                correlations.copy_from_slice(&self.first);
                self.squares.fill(T::one());
            }
            return;
        };
        let (weights, inverse) = (&pursuit.factor[start..][..done], lanes.splat(inverse));
        let mut search = pursuit.search(lanes);
        let mut components = blocks_mut::<T, L>(&mut self.components);
        let state =
            blocks_mut::<T, L>(correlations).iter_mut().zip(blocks_mut::<T, L>(&mut self.squares));
        for (block, (correlations, squares)) in blocks::<T, L>(row).iter().zip(state) {
            let history;
            (history, components) = components.split_at_mut(steps);
            let mut along = *block;
            for (&weight, earlier) in weights.iter().zip(&*history) {
                subtract(lanes, &mut along, weight, earlier);
            }
            for vector in &mut along {
                *vector = lanes.mul(*vector, inverse);
            }
            history[done] = along;
            search.deflate(&along, coordinate, correlations, REDUCE.then_some(squares));
        }
        pursuit.pick(search);
    }
}
