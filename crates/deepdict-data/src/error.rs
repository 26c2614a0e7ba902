//! The error type of this crate.

use crate::part::Part;
use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why data could not be read or written.
///
/// A message names in backticks any setting that would help, such as `label_column`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    /// The system or a decoder refused.
    #[error("{}: {cause}", place(path))]
    Io { path: PathBuf, cause: io::Error },
    /// A file is malformed, ambiguous, too large, or unlike the training data.
    #[error("{}: {}", place(path), printable(problem))]
    Invalid { path: PathBuf, problem: String },
    /// A data set comes in parts, and lacks the one asked for.
    #[error("{}: the data set has no {part} part", place(path))]
    NoPart { path: PathBuf, part: Part },
    /// A known data set is not on this machine, and could not be fetched.
    #[error("{name} is not available: {cause}\n{advice}")]
    Unavailable { name: String, cause: String, advice: String },
    /// A parameter was refused, or the work was cancelled.
    #[error(transparent)]
    Core(#[from] deepdict_core::Error),
}

impl From<Error> for deepdict_core::Error {
    fn from(error: Error) -> Self {
        match error {
            Error::Core(error) => error,
            other => Self::Source(other.into()),
        }
    }
}

pub(crate) fn invalid(path: &Path, problem: impl Display) -> Error {
    Error::Invalid { path: path.to_owned(), problem: problem.to_string() }
}

/// Samples that came from memory have an empty path.
fn place(path: &Path) -> String {
    if path.as_os_str().is_empty() { "the data".into() } else { printable(path.display()) }
}

/// Names the file in an image decoder's error.
pub(crate) fn unreadable<E: Display>(path: &Path) -> impl Fn(E) -> Error {
    move |error| invalid(path, format!("the image cannot be read: {error}"))
}

/// Text whose control characters are spelled out, so that a terminal does not obey them.
pub(crate) fn printable(text: impl Display) -> String {
    let spell = |c: char| if c.is_control() { c.escape_debug().collect() } else { c.to_string() };
    text.to_string().chars().map(spell).collect()
}

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
macro_rules! require {
    ($holds:expr, $path:expr, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::error::invalid($path, format_args!($($message)+)));
        }
    };
}
pub(crate) use require;

/// Names the file in another library's error.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| match cause.into() {
            cause if cause.kind() == io::ErrorKind::UnexpectedEof => {
                invalid(path, "the file is truncated: it ends before its data does")
            }
            cause => Error::Io { path: path.to_owned(), cause },
        })
    }
}

/// The first few items, quoted, for a message.
pub(crate) fn sample_of<S: AsRef<str>>(items: &[S]) -> String {
    let quoted = |item: &S| format!("{:?}", item.as_ref().chars().take(40).collect::<String>());
    match items {
        [first @ .., last] if items.len() > 8 => {
            let shown: Vec<String> = first[..6].iter().map(quoted).collect();
            format!("{}, … {}", shown.join(", "), quoted(last))
        }
        _ => items.iter().map(quoted).collect::<Vec<_>>().join(", "),
    }
}
