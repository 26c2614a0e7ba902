//! A layer's forward and backward passes.

use super::Resident;
use super::products::{Factor, Update, correlate, product};
use crate::buffers::{Convolution, Solver, Tensor};
use crate::kernels::*;
use crate::launch::{Queue, launch, threads, warps};
use crate::tiles::{MOST_SLABS, SOLVER_SITES, slabs, solver_settings};
use deepdict_network::Kind;

impl Resident {
    fn is_coding(&self, layer: usize) -> bool {
        self.plan(layer).layer.kind == Kind::Coding
    }

    fn uses_batch_statistics(&self, layer: usize) -> bool {
        self.training() && self.plan(layer).layer.batch_norm
    }

    fn dictionary(&self, layer: usize) -> Factor {
        Factor::new(self.atoms(layer), self.plan(layer).layer.atoms, self.plan(layer).features())
    }

    /// What `l2` adds to the Gram matrix's diagonal.
    fn ridge(&self, layer: usize) -> f32 {
        (2.0 * self.plan(layer).layer.l2) as f32
    }

    pub fn prepare(&self, queue: &mut Queue) {
        queue.branches(self.buffers.layers.iter().enumerate(), |queue, (layer, buffers)| {
            let (plan, taps) = (self.plan(layer), buffers.forward.table.taps);
            // How many there are, and how far apart they lie in the dictionary.
            let (atoms, channels) =
                ((plan.layer.atoms, plan.features()), (plan.input.channels, 1usize));
            for (Convolution { filters, tile, .. }, (outputs, output_step), (inputs, input_step)) in
                [(buffers.forward, atoms, channels), (buffers.backward, channels, atoms)]
            {
                launch!(queue, PACK_FILTERS, threads(filters.words / 4);
                    filters, filters.words, tile.outputs, tile.depth,
                    self.atoms(layer), outputs, taps, inputs,
                    output_step, plan.input.channels, input_step);
            }
            if self.is_coding(layer) {
                let atoms = self.dictionary(layer);
                product(queue, buffers.gram, Update::Replace, atoms, atoms.t());
            }
            if let Solver::TensorCores { coupling, scales } = buffers.solver {
                launch!(queue, PACK_COUPLING, threads(coupling.words);
                    coupling, scales,
                    buffers.gram, plan.layer.atoms, self.ridge(layer));
            }
        });
    }

    pub fn encode(&self, queue: &mut Queue, layer: usize) {
        correlate(queue, self.codes(layer), self.input(layer), self.buffers.layers[layer].forward);
        self.solve(queue, layer, false);
    }

    /// Turns correlations into codes or, if `backward`, the output's gradient into B.
    fn solve(&self, queue: &mut Queue, layer: usize, backward: bool) {
        let (settings, buffers, codes) =
            (self.plan(layer).layer, &self.buffers.layers[layer], self.codes(layer));
        let tensor = if backward { self.slopes(layer + 1) } else { codes };
        let (l1, tolerance) = (settings.l1 as f32, self.network.architecture().tolerance as f32);
        match buffers.solver {
            Solver::None => {}
            Solver::TensorCores { coupling, scales } => {
                let (variant, tiles) = (
                    solver_settings(tensor.groups(), backward),
                    tensor.sites.div_ceil(SOLVER_SITES),
                );
                launch!(queue, SOLVE[variant], warps(tiles);
                    tensor.buffer, tensor.sites, coupling, scales,
                    codes.buffer, buffers.coefficients,
                    l1, tolerance, self.training(), self.buffers.status, layer + 1);
            }
            Solver::General => {
                let (variant, cap) = (
                    vec![("BACKWARD", backward.into())],
                    settings.max_nonzeros.unwrap_or(settings.atoms),
                );
                launch!(queue, SOLVE_GENERAL[variant], warps(tensor.sites);
                    tensor.buffer, tensor.sites, self.batch.pulls, tensor.stride,
                    buffers.gram, settings.atoms, self.ridge(layer), cap,
                    codes.buffer, buffers.coefficients,
                    l1, tolerance, self.buffers.status, layer + 1);
            }
        }
    }

    /// Leaves each slab's `[Σx, Σx·code]` in the partial sums, and returns the number of slabs.
    fn channel_sums(&self, queue: &mut Queue, layer: usize, tensor: Tensor, relu: bool) -> usize {
        let (slabs, slab_sites) = slabs(tensor.sites, MOST_SLABS);
        launch!(queue, CHANNEL_SUMS, slabs * threads(tensor.stride / 4);
            self.buffers.partials, slabs, slab_sites,
            tensor.buffer, self.codes(layer).buffer, tensor.sites, tensor.stride,
            self.buffers.layers[layer].coefficients, relu);
        slabs
    }

    pub fn normalise(&self, queue: &mut Queue, layer: usize) {
        let (plan, buffers, codes) = (self.plan(layer), &self.buffers, self.codes(layer));
        let slabs = match self.uses_batch_statistics(layer) {
            true => self.channel_sums(queue, layer, codes, false),
            false => 0,
        };
        let coefficients = buffers.layers[layer].coefficients;
        let [norm, running] =
            [&plan.norm, &plan.statistics].map(|part| buffers.values.part(part.clone()));
        launch!(queue, NORM_COEFFICIENTS, codes.stride;
            coefficients, codes.stride, plan.layer.atoms, plan.layer.batch_norm,
            buffers.partials, slabs, codes.sites,
            norm, running, buffers.step, buffers.status);
        launch!(queue, NORMALISE, threads(codes.size() / 4);
            self.input(layer + 1).buffer, codes.buffer, codes.size(), codes.stride,
            coefficients, !self.is_coding(layer));
    }

    pub fn adjoint(&self, queue: &mut Queue, layer: usize) {
        let (plan, buffers, slopes) = (self.plan(layer), &self.buffers, self.slopes(layer + 1));
        let coefficients = buffers.layers[layer].coefficients;
        if self.uses_batch_statistics(layer) {
            let slabs = self.channel_sums(queue, layer, slopes, !self.is_coding(layer));
            launch!(queue, NORM_GRADIENT, plan.layer.atoms;
                coefficients, slopes.stride, plan.layer.atoms,
                buffers.partials, slabs, slopes.sites, buffers.gradient.part(plan.norm.clone()));
        }
        if self.is_coding(layer) {
            return self.solve(queue, layer, true);
        }
        launch!(queue, NORMALISE_BACKWARD, threads(slopes.size() / 4);
            slopes.buffer, self.codes(layer).buffer, slopes.size(), slopes.stride,
            coefficients);
    }

    pub fn propagate(&self, queue: &mut Queue, layer: usize) {
        correlate(
            queue,
            self.slopes(layer),
            self.slopes(layer + 1),
            self.buffers.layers[layer].backward,
        );
    }

    pub fn sum_products(&self, queue: &mut Queue, layer: usize) {
        let (plan, buffers) = (self.plan(layer), &self.buffers.layers[layer]);
        let (slopes, codes) = (self.slopes(layer + 1), self.codes(layer));
        let subtract_codes = |queue: &mut Queue| {
            if self.reconstructing {
                let per_entry = plan.entries(self.samples).recip() as f32;
                launch!(queue, SUBTRACT_CODES, threads(codes.size() / 4);
                    slopes.buffer, codes.buffer, codes.size(), per_entry, self.buffers.step);
            }
        };
        if self.is_coding(layer) {
            subtract_codes(queue);
            self.outer_products(queue, buffers.cross, slopes, codes, self.buffers.identity);
            subtract_codes(queue);
        }
        let gradient = self.buffers.gradient.part(plan.atoms.clone());
        self.outer_products(queue, gradient, slopes, self.input(layer), buffers.forward.table);
    }

    /// Takes (BᵀA + AᵀB)·D from BᵀX.
    pub fn finish_gradient(&self, queue: &mut Queue) {
        queue.branches((0..self.depth()).filter(|&layer| self.is_coding(layer)), |queue, layer| {
            let (plan, cross) = (self.plan(layer), self.buffers.layers[layer].cross);
            let gradient = self.buffers.gradient.part(plan.atoms.clone());
            let cross = Factor::new(cross, plan.layer.atoms, plan.layer.atoms);
            for left in [cross, cross.t()] {
                product(queue, gradient, Update::Subtract, left, self.dictionary(layer));
            }
        });
    }
}
