//! `cargo xtask`: builds the experiments with optimisation, and passes them its arguments.

use std::env;
use std::ffi::OsString;
use std::process::{Command, ExitCode};

/// Whether the arguments ask for a GPU, for which the build needs its `cuda` feature.
fn asks_for_cuda(arguments: &[OsString]) -> bool {
    arguments.windows(2).any(|pair| pair == ["--device", "cuda"])
        || arguments.iter().any(|argument| argument == "--device=cuda")
}

fn main() -> ExitCode {
    let arguments = Vec::from_iter(env::args_os().skip(1));
    let status = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()))
        .args(["run", "--release", "--package", "deepdict-experiments"])
        .args(asks_for_cuda(&arguments).then_some("--features=cuda"))
        .arg("--")
        .args(arguments)
        .status();
    match status {
        Ok(status) => ExitCode::from(status.code().unwrap_or(1) as u8),
        Err(error) => {
            eprintln!("error: cannot run cargo: {error}");
            ExitCode::FAILURE
        }
    }
}
