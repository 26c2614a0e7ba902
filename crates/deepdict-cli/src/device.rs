//! The `--device` flag.

use deepdict_hierarchy::{DeviceKind, Result};
use std::sync::Arc;

/// A value of `--device`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Device {
    /// The processor
    Cpu,
    /// The first NVIDIA GPU that CUDA_VISIBLE_DEVICES leaves
    Cuda,
}

impl Device {
    /// Starts it, or says why it cannot be had.
    pub fn open(self) -> Result<Arc<dyn deepdict_network::Device>> {
        match self {
            Self::Cpu => DeviceKind::Cpu.open(),
            Self::Cuda => DeviceKind::Cuda.open(),
        }
    }
}
