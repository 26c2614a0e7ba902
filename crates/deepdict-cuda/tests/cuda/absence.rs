//! A machine without a usable GPU.

use deepdict_core::Error;
use deepdict_cuda::Cuda;
use std::env;
use std::process::Command;

const NO_GPUS: (&str, &str) = ("CUDA_VISIBLE_DEVICES", "-1");

/// It runs itself again with any GPU hidden, so it checks something on every machine.
#[test]
fn no_driver_or_no_gpu_is_a_clear_error() {
    if env::var(NO_GPUS.0).as_deref() != Ok(NO_GPUS.1) {
        let mut again = Command::new(env::current_exe().unwrap());
        let output = again.arg("absence::").envs([NO_GPUS]).output().unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        return assert!(report.contains("1 passed"), "{report}");
    }
    let Err(Error::Device(message)) = Cuda::new() else { panic!("expected a device error") };
    // The last two are for a machine whose driver is old or broken.
    let causes = ["no NVIDIA driver", "no GPU", "update it", "CUDA failed while"];
    assert!(causes.iter().any(|cause| message.contains(cause)), "{message}");
}
