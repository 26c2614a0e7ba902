//! The launches that make up each operation of a backend. Nothing here touches the GPU.

mod descent;
mod head;
mod layer;
mod muon;
mod products;

use crate::buffers::{BatchBuffers, NetworkBuffers, Tensor};
use crate::kernels::{LOAD_SAMPLES, POOL};
use crate::launch::{Queue, launch, threads};
use crate::memory::Buffer;
use deepdict_core::Shape;
use deepdict_network::Network;
use deepdict_network::backend::{LayerPlan, Purpose};

/// A network, its buffers and the batch that they hold.
#[derive(Debug)]
pub struct Resident {
    pub network: Network,
    pub purpose: Purpose,
    pub multiprocessors: usize,
    pub buffers: NetworkBuffers,
    pub batch: BatchBuffers,
    pub samples: usize,
    /// Whether the batch's step has a reconstruction term.
    pub reconstructing: bool,
}

impl Resident {
    pub fn training(&self) -> bool {
        self.purpose != Purpose::Evaluation
    }

    fn plan(&self, layer: usize) -> &LayerPlan {
        &self.network.plan().layers[layer]
    }

    fn depth(&self) -> usize {
        self.buffers.layers.len()
    }

    fn atoms(&self, layer: usize) -> Buffer {
        self.buffers.values.part(self.plan(layer).atoms.clone())
    }

    fn input_shape(&self, layer: usize) -> Shape {
        if layer == 0 { self.plan(0).input } else { self.plan(layer - 1).output }
    }

    /// A layer's input; one past the last layer, that layer's output.
    pub fn input(&self, layer: usize) -> Tensor {
        Tensor::new(self.batch.activations[layer], self.input_shape(layer), self.samples)
    }

    /// The gradient of [`Self::input`].
    pub fn slopes(&self, layer: usize) -> Tensor {
        Tensor { buffer: self.batch.slopes[layer % 2], ..self.input(layer) }
    }

    pub fn codes(&self, layer: usize) -> Tensor {
        Tensor { buffer: self.batch.codes[layer], ..self.input(layer + 1) }
    }

    /// Makes the first input from the uploaded rows, and from this many warps and offsets.
    pub fn load_samples(&self, queue: &mut Queue, warps: usize, offsets: usize) {
        let (input, batch) = (self.input(0), &self.batch);
        let Shape { height, width, channels } = input.shape;
        launch!(queue, LOAD_SAMPLES, threads(input.size() / 4);
            input.buffer, input.size(), input.stride, batch.rows, height, width, channels,
            batch.warps, warps, batch.offsets, offsets);
    }
}

/// Writes the mean of each `pooled` sites, without padding.
pub fn pool(queue: &mut Queue, means: Buffer, tensor: Tensor, pooled: usize) {
    let size = tensor.sites / pooled * tensor.shape.channels;
    launch!(queue, POOL, threads(size);
        means, size, tensor.shape.channels, tensor.buffer, tensor.stride, pooled);
}
