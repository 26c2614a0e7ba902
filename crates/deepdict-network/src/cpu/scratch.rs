//! Large working buffers, kept from one task to the next.

use deepdict_core::Real;
use deepdict_core::simd::{self, Aligned};
use std::sync::{Mutex, PoisonError};

/// The buffers that no task is using. Fresh ones would fault in every page again.
#[derive(Debug, Default)]
pub(crate) struct Scratch<T>(Mutex<Vec<Aligned<T>>>);

impl<T: Real> Scratch<T> {
    /// Lends buffers of these sizes, each in whole vectors. They hold what their last user left.
    pub fn with<const N: usize, R>(
        &self,
        sizes: [usize; N],
        work: impl FnOnce([&mut [T]; N]) -> R,
    ) -> R {
        let idle = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (size, last) = (sizes.iter().sum(), idle().pop());
        let mut buffer = last.filter(|it| it.len() >= size).unwrap_or_else(|| simd::zeros(size));
        let mut rest = &mut buffer[..];
        let result = work(sizes.map(|size| rest.split_off_mut(..size).expect("it holds the sum")));
        idle().push(buffer);
        result
    }
}
