//! Buffers as large as a dictionary or its Gram matrix.

use deepdict_core::Real;
use memmap2::MmapMut;
use std::ops::{Deref, DerefMut, Range};

/// Two huge pages. From here on they save more in faults and misses than they cost to clear.
pub(crate) const MAPPED_FROM: usize = 4 << 20;

/// Zeros that start on a cache line and, when many, are paged in by the threads that fill them.
pub(crate) enum Pages<T> {
    Allocated(Vec<T>, Range<usize>),
    Mapped(MmapMut),
}

impl<T: Real> Pages<T> {
    pub fn zeros(len: usize) -> Self {
        let bytes = len * size_of::<T>();
        if bytes >= MAPPED_FROM
            && let Ok(map) = MmapMut::map_anon(bytes)
        {
            // Only advice: a system without huge pages gives small ones.
            #[cfg(target_os = "linux")]
            let _ = map.advise(memmap2::Advice::HugePage);
            return Self::Mapped(map);
        }
        let values = vec![T::zero(); len + 16];
        let start = values.as_ptr().align_offset(64).min(16);
        Self::Allocated(values, start..start + len)
    }
}

impl<T: Real> Deref for Pages<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        match self {
            Self::Allocated(values, range) => &values[range.clone()],
            Self::Mapped(map) => bytemuck::cast_slice(map),
        }
    }
}

impl<T: Real> DerefMut for Pages<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        match self {
            Self::Allocated(values, range) => &mut values[range.clone()],
            Self::Mapped(map) => bytemuck::cast_slice_mut(map),
        }
    }
}
