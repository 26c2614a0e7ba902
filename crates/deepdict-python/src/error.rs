//! The library's errors as Python's exceptions.

use deepdict::{Error, base, data, hierarchy};
use pyo3::exceptions::{PyMemoryError, PyValueError};
use pyo3::prelude::*;
use std::io;

/// `MemoryError`, one of `OSError`'s kin, or else `ValueError`.
pub fn raise(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    let message = error.to_string();
    let cause = match &error {
        Error::Core(base::Error::Memory { .. }) => return PyMemoryError::new_err(message),
        Error::Io { cause, .. } | Error::Data(data::Error::Io { cause, .. }) => Some(cause),
        Error::Model(error) => system_cause(error),
        _ => None,
    };
    match cause {
        Some(cause) => io::Error::new(cause.kind(), message).into(),
        None => PyValueError::new_err(message),
    }
}

fn system_cause(error: &hierarchy::Error) -> Option<&io::Error> {
    match error {
        hierarchy::Error::Io(cause) => Some(cause),
        hierarchy::Error::File { cause, .. } => system_cause(cause),
        _ => None,
    }
}
