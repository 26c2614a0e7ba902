//! `deepdict._native`: arrays and arguments on their way from Python to the crate `deepdict`.
//!
//! `python/deepdict/_native.pyi` lists what it holds.

#![cfg(feature = "python")]

mod arguments;
mod arrays;
mod error;
mod images;
mod job;
mod model;
mod neighbours;
mod signals;

use pyo3::prelude::*;

/// Runs the `deepdict` command, and gives its exit code.
#[pyfunction]
fn command(py: Python, arguments: Vec<std::ffi::OsString>) -> u8 {
    py.detach(|| deepdict_cli::run(arguments))
}

// The GIL is what keeps `job`'s idle threads safe across a fork.
#[pymodule(gil_used = true)]
mod _native {
    #[pymodule_export]
    use super::{
        command,
        images::{denoise, inpaint},
        model::Model,
        neighbours::Search,
        signals::{encode_dense, encode_sparse, learn, learn_batches, learn_step},
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
