//! The error type of the numeric crates, and the checks that raise it.

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a computation was refused or stopped. Rows and columns count from 0.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message shows what its fields mean")]
pub enum Error {
    /// An input has no rows or no columns.
    #[error("{what}: the input is empty")]
    Empty { what: &'static str },
    /// An input holds NaN or infinity.
    #[error("{what}: row {row}, column {column} is {value}; every value must be finite")]
    NotFinite { what: &'static str, row: usize, column: usize, value: f64 },
    /// Two sizes that must agree do not.
    #[error("{what}: expected {expected}, found {found}")]
    Mismatch { what: &'static str, expected: usize, found: usize },
    /// A parameter is out of range.
    #[error("{name} is {value}, but must be {requirement}")]
    Parameter { name: &'static str, value: String, requirement: String },
    /// A factorisation failed or a result overflowed.
    #[error("{0}")]
    Numerical(String),
    /// Training left the finite numbers, or its loss exploded.
    #[error("training diverged at step {step}: {cause}; lower the learning rate")]
    Diverged { step: usize, cause: String },
    /// Something is wrong in one layer of a hierarchy. Layers count from 1.
    #[error("layer {number}: {cause}")]
    Layer { number: usize, cause: Box<Error> },
    /// The system would not give the memory that a job needs.
    #[error("out of memory: {what} would take {} MiB", bytes.div_ceil(1 << 20))]
    Memory { what: &'static str, bytes: usize },
    /// The [`Progress`](crate::Progress) callback asked to stop.
    #[error("cancelled")]
    Cancelled,
    /// An accelerator is absent, is out of memory or has failed.
    #[error("{0}")]
    Device(String),
    /// A [`Source`](crate::Source) could not deliver a sample.
    #[error(transparent)]
    Source(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// Places the error in the layer at `index`, counted from 0.
    pub fn in_layer(self, index: usize) -> Self {
        Self::Layer { number: index + 1, cause: Box::new(self) }
    }

    /// Counts the error's row, if it has one, in a larger matrix where `first` rows come before.
    pub fn after_rows(mut self, first: usize) -> Self {
        if let Self::NotFinite { row, .. } = &mut self {
            *row += first;
        }
        self
    }
}

/// Validation of parameters and sizes.
pub mod check {
    use super::{Error, Result};
    use std::fmt::Display;

    /// The most classes that any classifier takes.
    pub const MOST_CLASSES: usize = 1 << 16;

    /// Fails with [`Error::Parameter`] unless `holds`.
    pub fn that(
        holds: bool,
        name: &'static str,
        value: impl Display,
        requirement: impl Display,
    ) -> Result<()> {
        if holds {
            return Ok(());
        }
        let (value, requirement) = (value.to_string(), requirement.to_string());
        Err(Error::Parameter { name, value, requirement })
    }

    /// Requires a finite value of zero or more.
    pub fn non_negative(name: &'static str, value: f64) -> Result<()> {
        that(value.is_finite() && value >= 0.0, name, value, "finite and at least 0")
    }

    /// Requires a finite value above zero.
    pub fn positive(name: &'static str, value: f64) -> Result<()> {
        that(value.is_finite() && value > 0.0, name, value, "finite and above 0")
    }

    /// Requires a value of at least 0 and below 1.
    pub fn fraction(name: &'static str, value: f64) -> Result<()> {
        that((0.0..1.0).contains(&value), name, value, "at least 0 and below 1")
    }

    /// Requires a count from 1 to `most`.
    pub fn count(name: &'static str, value: usize, most: usize) -> Result<()> {
        that((1..=most).contains(&value), name, value, format_args!("from 1 to {most}"))
    }

    /// Requires one label for each of `samples`, and gives the number of classes that they imply.
    pub fn labels(labels: &[u32], samples: usize) -> Result<usize> {
        size("labels, one for each sample", samples, labels.len())?;
        let classes = labels.iter().max().map_or(1, |&label| label as usize + 1);
        count("the number of classes", classes, MOST_CLASSES).map(|()| classes)
    }

    /// Fails with [`Error::Memory`] where allocating `bytes` would abort the process.
    pub fn memory(what: &'static str, bytes: usize) -> Result<()> {
        // Asking for every small block would double the allocator's work.
        const WORTH_ASKING: usize = 1 << 26;
        let mut block = Vec::<u8>::new();
        let given = bytes < WORTH_ASKING || block.try_reserve_exact(bytes).is_ok();
        // The compiler may remove an allocation that is never used, and take it to have succeeded.
        std::hint::black_box(&block);
        if given { Ok(()) } else { Err(Error::Memory { what, bytes }) }
    }

    /// Fails with [`Error::Mismatch`] unless the sizes agree.
    pub fn size(what: &'static str, expected: usize, found: usize) -> Result<()> {
        if expected == found { Ok(()) } else { Err(Error::Mismatch { what, expected, found }) }
    }
}
