//! A coding layer's solver over a whole tensor, and the way back from a layer's output.

use super::Tensor;
use super::tiles::{TileWork, copy_rows, for_tiles};
use crate::{Kind, Layer};
use bytemuck::Pod;
use deepdict_coders::layer::{Effort, LaneSolver, Stop};
use deepdict_core::simd::{self, Kernel, Lanes};
use deepdict_core::{Real, View};

/// What follows a layer's convolution: a solver in a coding layer, and else nothing.
#[derive(Debug)]
pub(crate) struct Solver<T> {
    solver: Option<LaneSolver<T>>,
    sparsity: (f64, Option<usize>),
    stop: Stop,
}

impl<T: Real> Solver<T> {
    pub fn new(layer: &Layer, atoms: View<T>, stop: Stop) -> Self {
        Self::with(layer, stop, || LaneSolver::for_layer(atoms, layer.l2, stop.tolerance()))
    }

    /// Neither over-relaxed nor in bf16. Those stop at another point within the tolerance.
    pub fn plain(layer: &Layer, atoms: View<T>, stop: Stop) -> Self {
        Self::with(layer, stop, || LaneSolver::new(atoms, layer.l2))
    }

    fn with(layer: &Layer, stop: Stop, solver: impl FnOnce() -> LaneSolver<T>) -> Self {
        let sparsity = (layer.l1, layer.max_nonzeros);
        Self { solver: (layer.kind == Kind::Coding).then(solver), sparsity, stop }
    }

    /// Turns correlations into codes.
    pub fn encode(&self, values: &mut Tensor<T>) -> Effort {
        let Self { solver: Some(solver), sparsity, stop } = self else { return Effort::default() };
        let atoms = values.shape.channels;
        for_tiles(values, &Encode { solver, sparsity: *sparsity, stop: *stop, atoms })
    }

    /// Turns the gradient g of a layer's output into that of its correlations: first
    /// `u·g + v·code + w` with each channel's coefficients, then back through any solver.
    pub fn adjoint(
        &self,
        coefficients: &[[T; 3]],
        codes: &Tensor<T>,
        gradient: &mut Tensor<T>,
    ) -> Effort {
        let solver = self.solver.as_ref();
        for_tiles(gradient, &Adjoint { solver, stop: self.stop, coefficients, codes })
    }
}

struct Encode<'a, T> {
    solver: &'a LaneSolver<T>,
    sparsity: (f64, Option<usize>),
    stop: Stop,
    atoms: usize,
}

impl<T: Real> TileWork<T> for Encode<'_, T> {
    fn dispatch<K: Kernel<T>>(kernel: K) -> K::Output {
        T::dispatch_bf16(kernel)
    }

    #[inline(always)]
    fn run<L: Lanes<T>, const P: usize>(
        &self,
        lanes: L,
        _: usize,
        values: &mut [L::Vector],
    ) -> Effort {
        let Self { solver, sparsity, stop, atoms } = *self;
        let padded = solver.padded_atoms();
        let mut scratch = simd::zeros::<T>(P * (padded + solver.result_room()) * L::WIDTH);
        let (correlations, codes) = L::vectors_mut(&mut scratch).split_at_mut(P * padded);
        let mut effort = Effort::default();
        let mut tiles = values.chunks_mut(P * atoms).peekable();
        while let Some(tile) = tiles.next() {
            // The next tile comes from memory while this one is swept.
            if let Some(next) = tiles.peek() {
                simd::prefetch_all(next);
            }
            let correlations = match tile.len() == P * padded {
                true => &mut *tile,
                false => copy_padded(correlations, padded, tile, atoms),
            };
            effort += solver.encode::<L, P>(lanes, sparsity, stop, correlations, codes);
            copy_rows(tile, atoms, codes, padded);
        }
        effort
    }
}

struct Adjoint<'a, T> {
    solver: Option<&'a LaneSolver<T>>,
    stop: Stop,
    coefficients: &'a [[T; 3]],
    codes: &'a Tensor<T>,
}

impl<T: Real> TileWork<T> for Adjoint<'_, T> {
    fn dispatch<K: Kernel<T>>(kernel: K) -> K::Output {
        T::dispatch_bf16(kernel)
    }

    #[inline(always)]
    fn run<L: Lanes<T>, const P: usize>(
        &self,
        lanes: L,
        first: usize,
        values: &mut [L::Vector],
    ) -> Effort {
        let atoms = self.coefficients.len();
        let padded = self.solver.map_or(0, LaneSolver::padded_atoms);
        let room = self.solver.map_or(0, LaneSolver::result_room);
        let mut scratch = simd::zeros::<T>(P * (2 * padded + room) * L::WIDTH);
        let (upstream, rest) = L::vectors_mut(&mut scratch).split_at_mut(P * padded);
        let (support, beta) = rest.split_at_mut(P * padded);
        let all_codes = L::vectors(self.codes.values())[first * atoms..].chunks(P * atoms);
        let mut effort = Effort::default();
        let mut tiles = values.chunks_mut(P * atoms).zip(all_codes).enumerate().peekable();
        while let Some((index, (tile, codes))) = tiles.next() {
            let sites = tile.chunks_exact_mut(atoms).zip(codes.chunks_exact(atoms));
            for (site, (slopes, codes)) in (first + index * P..).zip(sites) {
                let occupied = self.codes.occupied(lanes, site / self.codes.shape.positions());
                let entries = slopes.iter_mut().zip(codes).zip(self.coefficients);
                for ((slope, &code), &[u, v, w]) in entries {
                    let rest = lanes.mul_add(lanes.splat(v), code, lanes.splat(w));
                    *slope = lanes.mul(occupied, lanes.mul_add(lanes.splat(u), *slope, rest));
                }
            }
            let Some(solver) = self.solver else { continue };
            if let Some((_, (slopes, codes))) = tiles.peek() {
                simd::prefetch_all(slopes);
                simd::prefetch_all(codes);
            }
            let (support, upstream) = match tile.len() == P * padded {
                true => (codes, &mut *tile),
                false => (
                    &*copy_padded(support, padded, codes, atoms),
                    copy_padded(upstream, padded, tile, atoms),
                ),
            };
            effort += solver.adjoint::<L, P>(lanes, self.stop, support, upstream, beta);
            copy_rows(tile, atoms, beta, padded);
        }
        effort
    }
}

/// Copies a tile that is short of whole rows or blocks. All that it lacks becomes zeros.
#[inline(always)]
fn copy_padded<'a, V: Pod>(
    to: &'a mut [V],
    to_row: usize,
    from: &[V],
    from_row: usize,
) -> &'a mut [V] {
    to.fill(V::zeroed());
    copy_rows(to, to_row, from, from_row);
    to
}
