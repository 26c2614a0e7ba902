//! Runs deepdict's networks on an NVIDIA GPU of compute capability 8.0 or later.
//!
//! **The kernels compile, but have not yet run on a GPU.**
//!
//! Building needs no CUDA. [`Cuda::new`] loads the driver and NVRTC, which compiles each kernel
//! when it is first used.
//!
//! ```no_run
//! use deepdict_core::{Matrix, Shape};
//! use deepdict_cuda::Cuda;
//! use deepdict_network::{Architecture, Device, Layer, Network};
//!
//! let architecture = Architecture::new(Shape::new(6, 6, 1), vec![Layer::coding(8, 3)], 2);
//! let network = Network::new(architecture, 0)?;
//! let outputs = Cuda::new()?.predictor(&network)?.outputs(&Matrix::zeros(100, 36))?;
//! # Ok::<(), deepdict_core::Error>(())
//! ```

mod backend;
mod buffers;
mod compile;
mod gpu;
mod graph;
mod kernels;
mod launch;
mod memory;
mod operations;
mod precision;
mod stream;
mod tiles;

use deepdict_core::Result;
use deepdict_network::backend::{Backend, Purpose};
use deepdict_network::{Device, Network};
use std::sync::Arc;

/// One GPU. Clones share their compiled kernels.
#[derive(Clone, Debug)]
pub struct Cuda(Arc<gpu::Gpu>);

impl Cuda {
    /// Starts the first GPU that the driver shows, or says what is missing in an
    /// [`Error::Device`](deepdict_core::Error::Device).
    pub fn new() -> Result<Self> {
        Self::for_rank(0)
    }

    /// Starts the GPU of one of several processes on a host, which are counted from 0. They take
    /// the GPUs that the driver shows in turn.
    pub fn for_rank(rank_on_host: usize) -> Result<Self> {
        Ok(Self(Arc::new(gpu::Gpu::start(rank_on_host)?)))
    }
}

impl Device for Cuda {
    fn name(&self) -> String {
        self.0.name.clone()
    }

    fn open(&self, network: Network, purpose: Purpose) -> Result<Box<dyn Backend<f32>>> {
        Ok(Box::new(backend::CudaBackend::new(&self.0, network, purpose)?))
    }
}
