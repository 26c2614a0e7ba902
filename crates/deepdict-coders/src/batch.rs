//! The signals of one call to an encoder.

use deepdict_core::{Real, View};

/// Whether the sparse coders work from the atoms × atoms Gram matrix.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Gram {
    /// For a batch large enough to repay computing it.
    #[default]
    Auto,
    /// For every batch without a mask, if it fits in 1 GiB or an eighth of the memory.
    /// This suits a stream of tiny batches.
    Always,
    /// Never: memory then grows only linearly with the number of atoms.
    Never,
}

/// Where a batch lies among all the signals of a job.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub first: usize,
    /// The number of them all. Methods are chosen by it, so that blocks get the codes of the whole.
    pub among: usize,
}

impl Place {
    pub fn alone<T: Real>(signals: View<T>) -> Self {
        Self { first: 0, among: signals.rows() }
    }
}

/// The arguments of one call to an encoder.
#[derive(Clone, Copy)]
pub(crate) struct Batch<'a, T> {
    pub signals: View<'a, T>,
    pub observed: Option<&'a [bool]>,
    pub gram: Gram,
    pub place: Place,
    /// Whether the signals and atoms came as `f32`, and are being coded again in `f64`.
    pub widened: bool,
    /// Whether atoms may be screened in bytes, which is not so for signals that it has failed on.
    pub may_screen: bool,
}

impl<'a, T: Real> Batch<'a, T> {
    pub fn observed(&self, row: usize) -> Option<&'a [bool]> {
        let features = self.signals.columns();
        self.observed.map(|observed| &observed[row * features..][..features])
    }
}

/// Zeroes the values that are not observed.
#[inline(always)]
pub(crate) fn keep_observed<T: Real>(row: &mut [T], observed: Option<&[bool]>) {
    for (value, &seen) in row.iter_mut().zip(observed.unwrap_or_default()) {
        *value = if seen { *value } else { T::zero() };
    }
}

/// Whether `T` is `f32`, whose doubtful results are computed again in `f64`.
pub(crate) const fn is_single<T>() -> bool {
    size_of::<T>() == 4
}
