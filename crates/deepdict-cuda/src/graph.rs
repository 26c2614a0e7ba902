//! CUDA graphs. They are built node by node, so no stream is ever in capture.
#![allow(unsafe_code, reason = "cudarc's safe interface builds graphs only by capture")]

use crate::kernels::THREADS;
use crate::launch::Launch;
use cudarc::driver::{CudaFunction, CudaStream, DriverError, result, sys};
use std::ptr::null_mut;
use std::sync::Arc;

#[derive(Debug)]
pub struct Graph {
    stream: Arc<CudaStream>,
    graph: sys::CUgraph,
    executable: sys::CUgraphExec,
}

// SAFETY: a graph may be used from any thread, by one at a time, and every use takes `&mut self`.
unsafe impl Send for Graph {}
// SAFETY: as above.
unsafe impl Sync for Graph {}

impl Graph {
    /// `functions` has the loaded kernel of each launch.
    pub fn new(
        stream: &Arc<CudaStream>,
        launches: &[Launch],
        functions: &[CudaFunction],
    ) -> Result<Self, DriverError> {
        stream.context().bind_to_thread()?;
        let mut built = Self { stream: stream.clone(), graph: null_mut(), executable: null_mut() };
        // SAFETY: it writes one handle.
        unsafe { sys::cuGraphCreate(&mut built.graph, 0) }.result()?;
        let mut nodes = Vec::with_capacity(launches.len());
        for (launch, function) in launches.iter().zip(functions) {
            let mut arguments = launch.pointers();
            let parameters = sys::CUDA_KERNEL_NODE_PARAMS {
                func: function.cu_function(),
                gridDimX: launch.blocks,
                gridDimY: 1,
                gridDimZ: 1,
                blockDimX: THREADS as u32,
                blockDimY: 1,
                blockDimZ: 1,
                sharedMemBytes: 0,
                kernelParams: arguments.as_mut_ptr(),
                extra: null_mut(),
                kern: null_mut(),
                ctx: null_mut(),
            };
            let after = Vec::from_iter(launch.after.iter().map(|&earlier| nodes[earlier]));
            let first = if after.is_empty() { std::ptr::null() } else { after.as_ptr() };
            let mut node = null_mut();
            // SAFETY: the driver copies the arguments, one for each of the kernel's parameters.
            unsafe {
                sys::cuGraphAddKernelNode_v2(
                    &mut node,
                    built.graph,
                    first,
                    after.len(),
                    &parameters,
                )
            }
            .result()?;
            nodes.push(node);
        }
        // SAFETY: the graph is live.
        built.executable =
            unsafe { result::graph::instantiate(built.graph, sys::CUgraphInstantiate_flags(0)) }?;
        Ok(built)
    }

    pub fn launch(&mut self) -> Result<(), DriverError> {
        self.stream.context().bind_to_thread()?;
        // SAFETY: the backend drops its graphs before any buffer that they use.
        unsafe { result::graph::launch(self.executable, self.stream.cu_stream()) }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        _ = self.stream.context().bind_to_thread();
        if !self.executable.is_null() {
            // SAFETY: the handle is live. If the graph is running, the driver frees it afterwards.
            _ = unsafe { result::graph::exec_destroy(self.executable) };
        }
        if !self.graph.is_null() {
            // SAFETY: the handle is live.
            _ = unsafe { result::graph::destroy(self.graph) };
        }
    }
}
