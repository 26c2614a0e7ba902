//! Batch operations on the CPU.
//!
//! A SIMD vector holds the same value of several samples, so no window, stride or width wastes a
//! lane, and every signal in a vector takes the same solver step. Work is cut into tasks of fixed
//! size and summed in fixed order, so results do not depend on the number of threads.

mod backend;
mod channels;
mod convolution;
mod cross;
mod descent;
mod direct;
mod inference;
mod outer;
mod rows;
mod scratch;
mod slabs;
mod solve;
mod tensor;
mod tiles;
mod winograd;

pub(crate) use backend::CpuBackend;
pub(crate) use channels::{Activation, ChannelMap};
pub(crate) use convolution::Convolution;
use cross::cross_products;
use descent::descend;
pub(crate) use inference::Inference;
use outer::outer_products;
pub(crate) use scratch::Scratch;
pub(crate) use solve::Solver;
pub(crate) use tensor::Tensor;

use crate::backend::{Backend, Purpose, Taps, unconverged};
use crate::{Device, Network, Predictor};
use deepdict_coders::layer::Effort;
use deepdict_core::{Real, Result, simd};

/// The processor, with the threads of the present rayon pool.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cpu;

impl<T: Real> Device<T> for Cpu {
    fn name(&self) -> String {
        let bits = 32 * simd::width::<f32>();
        format!("{bits}-bit vectors, threads: {}", rayon::current_num_threads())
    }

    fn is_accelerator(&self) -> bool {
        false
    }

    fn open(&self, network: Network<T>, purpose: Purpose) -> Result<Box<dyn Backend<T>>> {
        Ok(Box::new(CpuBackend::new(network, purpose)))
    }

    fn predictor<'a>(&self, network: &'a Network<T>) -> Result<Predictor<'a, T>> {
        Ok(network.predictor())
    }
}

fn converged(effort: Effort, layer: usize) -> Result<()> {
    if effort.unconverged == 0 { Ok(()) } else { Err(unconverged().in_layer(layer)) }
}
