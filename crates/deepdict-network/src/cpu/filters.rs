//! A layer's atoms, prepared for correlating and solving.

use super::tiles::{TileWork, copy_rows, for_tiles};
use super::{Taps, Tensor};
use crate::{Kind, Layer};
use deepdict_coders::layer::{Effort, LaneSolver, Stop};
use deepdict_core::panels::{BLOCK, Panels, accumulate};
use deepdict_core::simd::{self, Lanes};
use deepdict_core::{Real, View};

/// A bank of filters, and the solver that follows it in a coding layer.
#[derive(Debug)]
pub(crate) struct Filters<T> {
    weights: Panels<T>,
    solver: Option<LaneSolver<T>>,
    sparsity: (f64, Option<usize>),
}

impl<T: Real> Filters<T> {
    /// From a layer's input to its codes.
    pub fn new(layer: &Layer, atoms: View<T>) -> Self {
        Self {
            weights: Panels::from_fn(atoms.rows(), atoms.columns(), |atom, at| atoms.row(atom)[at]),
            solver: (layer.kind == Kind::Coding).then(|| LaneSolver::new(atoms, layer.l2)),
            sparsity: (layer.l1, layer.max_nonzeros),
        }
    }

    /// From a value for each atom back to the input's `channels`.
    pub fn transposed(atoms: View<T>, channels: usize) -> Self {
        let (size, taps) = (atoms.rows(), atoms.columns() / channels);
        let entries =
            (0..taps).flat_map(|tap| atoms.iter().map(move |atom| &atom[tap * channels..]));
        let entries: Vec<&[T]> = entries.collect();
        let weights = Panels::from_fn(channels, taps * size, |channel, at| entries[at][channel]);
        Self { weights, solver: None, sparsity: (0.0, None) }
    }

    /// Correlates the windows of `input` with the filters and, given a solver, codes them.
    /// `output` must already have its size.
    pub fn apply(
        &self,
        taps: &Taps,
        stop: Stop,
        input: &Tensor<T>,
        output: &mut Tensor<T>,
    ) -> Effort {
        let channels = output.shape.channels;
        for_tiles(output, &Forward { filters: self, taps, stop, input, channels })
    }

    /// Turns the gradient g of a layer's output into that of its correlations: first
    /// `u·g + v·code + w` with each channel's coefficients, then back through any solver.
    pub fn adjoint(
        &self,
        coefficients: &[[T; 3]],
        stop: Stop,
        codes: &Tensor<T>,
        gradient: &mut Tensor<T>,
    ) -> Effort {
        let occupied = codes.occupied();
        for_tiles(gradient, &Backward { filters: self, coefficients, stop, codes, occupied })
    }
}

struct Forward<'a, T> {
    filters: &'a Filters<T>,
    taps: &'a Taps,
    stop: Stop,
    input: &'a Tensor<T>,
    channels: usize,
}

impl<T: Real> TileWork<T> for Forward<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<T>, const P: usize>(
        &self,
        lanes: L,
        first: usize,
        values: &mut [L::Vector],
    ) -> Effort {
        let Filters { weights, solver, sparsity } = self.filters;
        let (depth, padded) = (self.input.shape.channels, weights.padded_outputs());
        let input = L::vectors(self.input.values());
        let mut scratch = simd::zeros::<T>((2 * P * padded + depth) * L::WIDTH);
        let (correlations, rest) = L::vectors_mut(&mut scratch).split_at_mut(P * padded);
        let (codes, padding) = rest.split_at_mut(P * padded);
        let mut windows = Vec::with_capacity(self.taps.taps);
        let mut effort = Effort::default();
        for (index, tile) in values.chunks_mut(P * self.channels).enumerate() {
            windows.clear();
            windows.extend((0..self.taps.taps).map(|tap| (tap * depth, [&*padding; P], false)));
            for p in 0..tile.len() / self.channels {
                for ((_, rows, used), source) in
                    windows.iter_mut().zip(self.taps.of(first + index * P + p))
                {
                    if let Some(site) = source {
                        (rows[p], *used) = (&input[site * depth..][..depth], true);
                    }
                }
            }
            windows.retain(|&(_, _, used)| used);
            for (block, panel) in weights.iter().enumerate() {
                let mut sums = [[lanes.zero(); BLOCK]; P];
                for &(start, rows, _) in &windows {
                    accumulate(lanes, &mut sums, rows, &panel[start..][..depth]);
                }
                for p in 0..P {
                    correlations[p * padded + block * BLOCK..][..BLOCK].copy_from_slice(&sums[p]);
                }
            }
            if let Some(solver) = solver {
                effort += solver.encode::<L, P>(lanes, *sparsity, self.stop, correlations, codes);
            }
            copy_rows(
                tile,
                self.channels,
                if solver.is_some() { codes } else { correlations },
                padded,
            );
        }
        effort
    }
}

struct Backward<'a, T> {
    filters: &'a Filters<T>,
    coefficients: &'a [[T; 3]],
    stop: Stop,
    codes: &'a Tensor<T>,
    occupied: Vec<T>,
}

impl<T: Real> TileWork<T> for Backward<'_, T> {
    #[inline(always)]
    fn run<L: Lanes<T>, const P: usize>(
        &self,
        lanes: L,
        first: usize,
        values: &mut [L::Vector],
    ) -> Effort {
        let (atoms, padded) = (self.coefficients.len(), self.filters.weights.padded_outputs());
        let mut scratch = simd::zeros::<T>(3 * P * padded * L::WIDTH);
        let (upstream, rest) = L::vectors_mut(&mut scratch).split_at_mut(P * padded);
        let (support, beta) = rest.split_at_mut(P * padded);
        let all_codes = L::vectors(self.codes.values())[first * atoms..].chunks(P * atoms);
        let mut effort = Effort::default();
        for (index, (tile, codes)) in values.chunks_mut(P * atoms).zip(all_codes).enumerate() {
            let sites = tile.len() / atoms;
            support[sites * padded..].fill(lanes.zero());
            for p in 0..sites {
                let group = (first + index * P + p) / self.codes.shape.positions();
                let occupied = L::vectors(&self.occupied)[group];
                let from = tile[p * atoms..].iter().zip(&codes[p * atoms..]).zip(self.coefficients);
                let to = upstream[p * padded..].iter_mut().zip(&mut support[p * padded..]);
                for (((&slope, &code), &[u, v, w]), (upstream, support)) in from.zip(to) {
                    let rest = lanes.mul_add(lanes.splat(v), code, lanes.splat(w));
                    *upstream = lanes.mul(occupied, lanes.mul_add(lanes.splat(u), slope, rest));
                    *support = code;
                }
            }
            if let Some(solver) = &self.filters.solver {
                effort += solver.adjoint::<L, P>(lanes, self.stop, support, upstream, beta);
            }
            copy_rows(
                tile,
                atoms,
                if self.filters.solver.is_some() { beta } else { upstream },
                padded,
            );
        }
        effort
    }
}
