//! One error type for all that can go wrong.

use deepdict_core::Error::Cancelled;
use std::path::{Path, PathBuf};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call was refused or stopped. Every error of the crates below converts into it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    /// A bad value, a failure while computing, or a cancellation.
    #[error(transparent)]
    Core(#[from] deepdict_core::Error),
    /// Data could not be read or written.
    #[error(transparent)]
    Data(deepdict_data::Error),
    /// A config, a model or a checkpoint was refused.
    #[error(transparent)]
    Model(deepdict_hierarchy::Error),
    /// The inputs do not suit each other, or the request would lose data.
    #[error("{0}")]
    Refused(String),
    /// The system refused.
    #[error("{}: {cause}", path.display())]
    Io { path: PathBuf, cause: std::io::Error },
    /// A checkpoint exists, and the run was told neither to resume nor to restart.
    #[error("{} holds an unfinished run", checkpoint.display())]
    Unfinished { checkpoint: PathBuf },
    /// A run was cancelled, and can be resumed.
    #[error("interrupted; saved {}", checkpoint.display())]
    Interrupted { checkpoint: PathBuf },
    /// A run ended, but its model could not be written. It can be resumed.
    #[error("{cause}; the run is kept in {}", checkpoint.display())]
    NotSaved { checkpoint: PathBuf, cause: Box<Error> },
}

impl Error {
    /// Whether a [`Progress`](crate::Progress) callback asked to stop.
    pub fn is_cancellation(&self) -> bool {
        matches!(self, Self::Core(Cancelled) | Self::Interrupted { .. })
    }

    pub(crate) fn io(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        |cause| Self::Io { path: path.to_owned(), cause }
    }
}

impl From<deepdict_data::Error> for Error {
    fn from(error: deepdict_data::Error) -> Self {
        match error {
            deepdict_data::Error::Core(error) => Self::Core(error),
            other => Self::Data(other),
        }
    }
}

impl From<deepdict_hierarchy::Error> for Error {
    fn from(error: deepdict_hierarchy::Error) -> Self {
        match error {
            deepdict_hierarchy::Error::Core(error) => Self::Core(error),
            other => Self::Model(other),
        }
    }
}

/// Returns [`Error::Refused`] with a formatted message unless the condition holds.
macro_rules! require {
    ($holds:expr, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::Error::Refused(format!($($message)+)));
        }
    };
}
pub(crate) use require;
