//! Finding the GPU, and keeping its loaded kernels.

use crate::compile;
use crate::kernels::{Kernel, Unit};
use cudarc::driver::{CudaContext, CudaFunction, CudaModule, DriverError, sys};
use cudarc::nvrtc::Ptx;
use deepdict_core::{Error, Result};
use rayon::prelude::*;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

/// CUDA 12.0, as the driver counts. It brought the graph calls that are used here.
const LEAST_DRIVER: i32 = 12_000;
/// The NVRTC of that release.
const LEAST_NVRTC: i32 = LEAST_DRIVER / 1000;
/// Ampere, the first with tf32.
const LEAST_CAPABILITY: (i32, i32) = (8, 0);

#[derive(Debug)]
pub struct Gpu {
    pub context: Arc<CudaContext>,
    pub name: String,
    pub multiprocessors: usize,
    capability: (i32, i32),
    modules: Mutex<HashMap<Unit, Arc<CudaModule>>>,
}

/// Says what was being done when the driver failed.
pub trait Doing<T> {
    fn doing(self, what: &str) -> Result<T>;
}

impl<T> Doing<T> for Result<T, DriverError> {
    fn doing(self, what: &str) -> Result<T> {
        self.map_err(|error| {
            let cause = error.error_string().unwrap_or(c"unknown error").to_string_lossy();
            Error::Device(format!("CUDA failed while {what}: {cause} ({:?})", error.0))
        })
    }
}

fn unusable<T>(cause: &str) -> Result<T> {
    Err(Error::Device(format!("cannot use CUDA: {cause}")))
}

#[allow(unsafe_code)]
fn check_driver() -> Result<()> {
    // SAFETY: this only tries to load NVIDIA's library. Any other call would panic without it.
    if !unsafe { sys::is_culib_present() } {
        return unusable("no NVIDIA driver (libcuda) was found; install one, or use the CPU");
    }
    let mut version = 0;
    // SAFETY: it writes one integer, and may come before the driver is started.
    unsafe { sys::cuDriverGetVersion(&mut version) }.result().doing("asking its version")?;
    if version < LEAST_DRIVER {
        let [found, least] = [version, LEAST_DRIVER].map(|version| version / 1000);
        return unusable(&format!("the driver is for CUDA {found}; update it to {least} or later"));
    }
    Ok(())
}

impl Gpu {
    #[allow(unsafe_code)]
    pub fn start(rank_on_host: usize) -> Result<Self> {
        check_driver()?;
        let ordinal = match rank_on_host {
            0 => Ok(0),
            rank => CudaContext::device_count().map(|count| rank % count.max(1) as usize),
        };
        let context = match ordinal.and_then(CudaContext::new) {
            Err(DriverError(sys::CUresult::CUDA_ERROR_NO_DEVICE)) => {
                return unusable(
                    "the driver shows no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES",
                );
            }
            context => context.doing("starting the GPU")?,
        };
        // SAFETY: each buffer is used on the one stream that made it.
        unsafe { context.disable_event_tracking() };
        let asking = "describing the GPU";
        let name = context.name().doing(asking)?;
        let capability @ (major, minor) = context.compute_capability().doing(asking)?;
        if capability < LEAST_CAPABILITY {
            return unusable(&format!(
                "{name} has compute capability {major}.{minor}, and 8.0 (Ampere) or later is needed"
            ));
        }
        if !compile::is_available() {
            return unusable(
                "NVRTC (libnvrtc 12 or 13) was not found; install the CUDA toolkit or the Python \
                 package nvidia-cuda-nvrtc, and add its lib folder to LD_LIBRARY_PATH",
            );
        }
        if let Some(major) = compile::major_version().filter(|&major| major < LEAST_NVRTC) {
            return unusable(&format!(
                "the libnvrtc that was found is version {major}, and {LEAST_NVRTC} or later is \
                 needed; put a newer one's folder first in LD_LIBRARY_PATH, under the same file name"
            ));
        }
        let count = sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;
        let multiprocessors = context.attribute(count).doing(asking)? as usize;
        Ok(Self { context, name, multiprocessors, capability, modules: Mutex::default() })
    }

    /// Finds each kernel, first compiling in parallel those that are new.
    pub fn functions(&self, kernels: &[(Kernel, &Unit)]) -> Result<Vec<CudaFunction>> {
        // The lock is not held while compiling, as a waiting rayon thread may come here again.
        let modules = || self.modules.lock().unwrap_or_else(PoisonError::into_inner);
        let units = kernels.iter().map(|&(_, unit)| unit);
        let new: HashSet<_> = units.filter(|unit| !modules().contains_key(unit)).collect();
        new.into_par_iter().try_for_each(|unit| -> Result<()> {
            let cubin = Ptx::from_binary(compile::compile(unit, self.capability)?.0);
            let loading =
                "loading a kernel, for which NVRTC must not be a major version ahead of the driver";
            let module = self.context.load_module(cubin).doing(loading)?;
            modules().entry(unit.clone()).or_insert(module);
            Ok(())
        })?;
        self.context.bind_to_thread().doing("finding a kernel")?;
        let modules = modules();
        let find = |(kernel, unit): &(Kernel, &Unit)| modules[*unit].load_function(kernel.name);
        kernels.iter().map(find).collect::<Result<_, _>>().doing("finding a kernel")
    }
}
