//! Buffers as large as a dictionary or its Gram matrix.

use deepdict_core::Real;
use std::ops::{Deref, DerefMut, Range};

/// Zeros that start on a cache line and, when many, are paged in by the threads that fill them.
pub(crate) struct Pages<T> {
    values: Vec<T>,
    range: Range<usize>,
}

impl<T: Real> Pages<T> {
    pub fn zeros(len: usize) -> Self {
        let values = vec![T::zero(); len + 16];
        let start = values.as_ptr().align_offset(64).min(16);
        Self { values, range: start..start + len }
    }
}

impl<T> Deref for Pages<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.values[self.range.clone()]
    }
}

impl<T> DerefMut for Pages<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.values[self.range.clone()]
    }
}
