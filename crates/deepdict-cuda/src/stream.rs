//! A backend's ordered line to the GPU: launches, graphs and copies.
#![allow(unsafe_code, reason = "kernels and copies work on raw device addresses")]

use crate::gpu::{Doing, Gpu};
use crate::graph::Graph;
use crate::kernels::THREADS;
use crate::launch::{Launch, Queue};
use crate::memory::{Buffer, WORD};
use bytemuck::Pod;
use cudarc::driver::{CudaFunction, CudaStream, DriverError, result};
use deepdict_core::{Result, check};
use std::sync::Arc;

#[derive(Debug)]
pub struct Stream {
    gpu: Arc<Gpu>,
    pub raw: Arc<CudaStream>,
    /// Launches not yet sent. They go before the next copy.
    pub queue: Queue,
}

impl Stream {
    pub fn new(gpu: &Arc<Gpu>, precise: bool) -> Result<Self> {
        let raw = gpu.context.new_stream().doing("making a stream")?;
        Ok(Self { gpu: gpu.clone(), raw, queue: Queue::new(precise) })
    }

    fn take_queue(&mut self) -> Result<(Vec<Launch>, Vec<CudaFunction>)> {
        let launches = self.queue.take();
        let kernels = Vec::from_iter(launches.iter().map(|launch| (launch.kernel, &launch.unit)));
        let functions = self.gpu.functions(&kernels)?;
        Ok((launches, functions))
    }

    /// Sends the queued launches. It leaves the GPU current on this thread.
    pub fn flush(&mut self) -> Result<()> {
        let (launches, functions) = self.take_queue()?;
        launches.iter().zip(&functions).try_for_each(|(launch, function)| {
            let (grid, block) = ((launch.blocks, 1, 1), (THREADS as u32, 1, 1));
            let (function, stream) = (function.cu_function(), self.raw.cu_stream());
            // SAFETY: `operations` gives each kernel its parameters, and buffers of their sizes.
            unsafe {
                result::launch_kernel(function, grid, block, 0, stream, &mut launch.pointers())
            }
            .doing(&format!("launching {}", launch.kernel.name))
        })
    }

    /// Makes a graph of the queued launches, instead of sending them.
    pub fn record(&mut self) -> Result<Graph> {
        let (launches, functions) = self.take_queue()?;
        Graph::new(&self.raw, &launches, &functions).doing("building a graph")
    }

    /// Writes the start of a buffer.
    pub fn upload<T: Pod>(&mut self, to: Buffer, values: &[T]) -> Result<()> {
        // SAFETY: `copy` checks the size, and waits until `values` has been read.
        self.copy(to, size_of_val(values), |stream| unsafe {
            result::memcpy_htod_async(to.address, values, stream.cu_stream())
        })
    }

    /// Reads the start of a buffer, once all earlier work is done.
    pub fn download<T: Pod>(&mut self, from: Buffer, values: &mut [T]) -> Result<()> {
        // SAFETY: `copy` checks the size, and waits until `values` has been written.
        self.copy(from, size_of_val(values), |stream| unsafe {
            result::memcpy_dtoh_async(values, from.address, stream.cu_stream())
        })
    }

    fn copy(
        &mut self,
        buffer: Buffer,
        bytes: usize,
        start: impl FnOnce(&CudaStream) -> Result<(), DriverError>,
    ) -> Result<()> {
        if bytes == 0 {
            return Ok(());
        }
        check::count("the size of a copy to or from the GPU", bytes, WORD * buffer.words)?;
        self.flush()?;
        start(&self.raw).and_then(|()| self.raw.synchronize()).doing("running a network")
    }
}
