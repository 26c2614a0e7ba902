//! NVRTC, from CUDA C to machine code. Unlike PTX, that loads on an older driver of the same major
//! version.
#![allow(unsafe_code, reason = "cudarc's safe interface gives only PTX")]

use crate::kernels::Unit;
use cudarc::nvrtc::result::{self, NvrtcError};
use cudarc::nvrtc::sys;
use deepdict_core::{Error, Result};
use std::ffi::{CString, c_int};

pub fn is_available() -> bool {
    // SAFETY: this only tries to load NVIDIA's library. Any other call would panic without it.
    unsafe { sys::is_culib_present() }
}

/// The major version of the NVRTC that [`is_available`], if it tells.
pub fn major_version() -> Option<i32> {
    type Version = unsafe extern "C" fn(*mut c_int, *mut c_int) -> sys::nvrtcResult;
    let (mut major, mut minor) = (0, 0);
    // SAFETY: that is the signature of `nvrtcVersion`, which writes two integers. cudarc's own call
    // would panic on a library without it.
    unsafe { sys::culib().get::<Version>(b"nvrtcVersion\0").ok()?(&mut major, &mut minor) }
        .result()
        .ok()?;
    Some(major)
}

struct Program(sys::nvrtcProgram);

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program is live, and is not used again.
        _ = unsafe { result::destroy_program(self.0) };
    }
}

impl Program {
    fn cubin(&self, options: &[String]) -> Result<Vec<u8>, NvrtcError> {
        let mut size = 0;
        // SAFETY: the program is live, and the buffer has the size that NVRTC asks for.
        unsafe {
            result::compile_program(self.0, options)?;
            sys::nvrtcGetCUBINSize(self.0, &mut size).result()?;
            let mut cubin = vec![0u8; size];
            sys::nvrtcGetCUBIN(self.0, cubin.as_mut_ptr().cast()).result()?;
            Ok(cubin)
        }
    }

    fn log(&self) -> String {
        // SAFETY: the program is live.
        let log = unsafe { result::get_program_log(self.0) }.unwrap_or_default();
        String::from_utf8_lossy(bytemuck::cast_slice(&log)).trim_end_matches(['\0', '\n']).into()
    }
}

/// Compiles for a compute capability. Returns the code, and the compiler's warnings.
pub fn compile(unit: &Unit, (major, minor): (i32, i32)) -> Result<(Vec<u8>, String)> {
    let target = format!("sm_{major}{minor}");
    let failed =
        |cause| Error::Device(format!("NVRTC cannot compile {unit} for {target}: {cause}"));
    let source = CString::new(unit.source()).map_err(|error| failed(error.to_string()))?;
    let program = result::create_program(&source, None).map_err(|error| failed(error.to_string()));
    let program = Program(program?);
    let mut options = unit.definitions();
    options.push(format!("--gpu-architecture={target}"));
    options.extend(["--std=c++17", "--ptxas-options=--warn-on-spills"].map(String::from));
    match program.cubin(&options) {
        Ok(cubin) => Ok((cubin, program.log())),
        Err(error) => Err(failed(format!("{:?}\n{}", error.0, program.log()))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::{self, Kernel, Settings};
    use crate::tiles::{CorrelateTile, MOST_SOLVER_GROUPS, OuterTile, solver_settings};
    use rayon::prelude::*;
    use std::collections::HashSet;

    /// Every variant, but of the solver's widths only those with the least room in their registers.
    fn variants(kernel: Kernel, precise: bool) -> Vec<Settings> {
        let pairs = || (1..=24).flat_map(|first| (1..=24).map(move |second| (first, second)));
        // The tensor-core solver differs by precision only in how it rounds its results.
        let widths: &[_] = if precise { &[1] } else { &[1, 2, 4, 6, 8, 16, MOST_SOLVER_GROUPS] };
        match kernel {
            kernels::CORRELATE => {
                pairs().map(|(a, b)| CorrelateTile::new(a, b, precise).settings()).collect()
            }
            kernels::OUTER_PRODUCTS => {
                pairs().map(|(a, b)| OuterTile::new(a, b).settings()).collect()
            }
            kernels::SOLVE => Vec::from_iter(
                widths
                    .iter()
                    .flat_map(|&groups| [false, true].map(|it| solver_settings(groups, it))),
            ),
            kernels::SOLVE_GENERAL => vec![vec![("BACKWARD", 0)], vec![("BACKWARD", 1)]],
            _ => vec![vec![]],
        }
    }

    #[test]
    #[ignore = "needs NVRTC"]
    fn every_kernel_compiles_without_warnings_or_spills() {
        assert!(is_available(), "NVRTC is not on the library path");
        assert!(major_version() >= Some(12));
        let mut units = HashSet::new();
        for &kernel in kernels::ALL {
            for precise in [false, true] {
                units.extend(variants(kernel, precise).iter().map(|it| kernel.unit(precise, it)));
            }
        }
        let widest = [false, true]
            .map(|it| kernels::SOLVE.unit(false, &solver_settings(MOST_SOLVER_GROUPS, it)));
        let check = |unit: &Unit, capability| {
            let (cubin, warnings) = match compile(unit, capability) {
                Ok(compiled) => compiled,
                Err(error) => return Some(error.to_string()),
            };
            for kernel in kernels::ALL.iter().filter(|kernel| kernel.file == unit.file) {
                let section = format!(".text.{}\0", kernel.name);
                let found = cubin.windows(section.len()).any(|bytes| bytes == section.as_bytes());
                assert!(found, "{unit} lacks {}", kernel.name);
            }
            // The widest solver spills a few scalars among its thousands of instructions.
            let may_spill = widest.contains(unit);
            let spill = |line: &str| line.contains("Registers are spilled");
            let clean = warnings.lines().all(|line| may_spill && spill(line));
            (!clean).then(|| format!("{unit} for {capability:?}: {warnings}"))
        };
        let faults =
            units.par_iter().flat_map_iter(|unit| [(8, 0), (9, 0)].map(|it| check(unit, it)));
        let faults: Vec<String> = faults.flatten().collect();
        assert!(faults.is_empty(), "{}", faults.join("\n"));
    }
}
