//! What can go wrong with configs, runs and stored files.

use std::path::{Path, PathBuf};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a config, a run or a stored file was refused.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    /// A bad value, or a failure while computing.
    #[error(transparent)]
    Core(#[from] deepdict_core::Error),
    /// A config is not TOML, or has an unknown key or a value of the wrong type.
    #[error(transparent)]
    Syntax(#[from] toml::de::Error),
    /// A config has a key that another of its settings leaves without effect.
    #[error("{key} does not apply with {setting}")]
    Unused { key: String, setting: String },
    /// A model lacks the part that was asked for.
    #[error("{0}")]
    Missing(&'static str),
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// A config, model or checkpoint is damaged, or is something else.
    #[error("{0}")]
    Format(String),
    /// A checkpoint belongs to another run.
    #[error("the checkpoint is from another run: {}", .0.join("; "))]
    OtherRun(Vec<String>),
    /// Any of the others, and the file that it concerns.
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: Box<Error> },
}

/// Runs `work`, naming `path` in its error.
pub(crate) fn about<T>(path: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    work().map_err(|cause| Error::File { path: path.to_owned(), cause: Box::new(cause) })
}
