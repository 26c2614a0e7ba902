//! The choice of where a supervised network runs.

use crate::{Error, Result};
use deepdict_network::{Cpu, Device};
use std::sync::Arc;

deepdict_core::choice! {
    /// The devices that can be asked for by name.
    #[derive(Default)]
    pub enum DeviceKind("device") {
        /// The processor.
        #[default]
        Cpu = "cpu",
        /// An NVIDIA GPU, of those that CUDA_VISIBLE_DEVICES leaves.
        ///
        /// It needs the `cuda` feature.
        Cuda = "cuda",
    }
}

impl DeviceKind {
    /// Starts the device. One that cannot be had is an error: nothing falls back to the CPU.
    pub fn open(self) -> Result<Arc<dyn Device>> {
        self.open_for_rank(0)
    }

    /// Like [`Self::open`], for one of several processes on a host. They take its GPUs in turn.
    #[cfg_attr(not(feature = "cuda"), allow(unused_variables))]
    pub fn open_for_rank(self, rank_on_host: usize) -> Result<Arc<dyn Device>> {
        match self {
            Self::Cpu => Ok(Arc::new(Cpu)),
            #[cfg(feature = "cuda")]
            Self::Cuda => Ok(Arc::new(deepdict_cuda::Cuda::for_rank(rank_on_host)?)),
            #[cfg(not(feature = "cuda"))]
            Self::Cuda => {
                let advice =
                    "this build has no CUDA backend; build with `--features cuda`, or use the CPU";
                Err(deepdict_core::Error::Device(advice.into()).into())
            }
        }
    }
}

pub(crate) fn check_greedy(device: &dyn Device) -> Result<()> {
    match device.is_accelerator() {
        true => Err(Error::Missing("a greedy hierarchy runs only on the CPU")),
        false => Ok(()),
    }
}
