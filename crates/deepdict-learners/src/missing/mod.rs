//! Learning from signals in which NaN marks a missing value.

mod kernels;
mod update;

pub(crate) use update::{Past, update};

use deepdict_core::{Matrix, Real, Result, Signals, View};

#[inline(always)]
pub(crate) fn zero_missing<T: Real>(values: &mut [T]) {
    values.iter_mut().for_each(|x| *x = if x.is_nan() { T::zero() } else { *x });
}

pub(crate) fn zero_filled<T: Real>(signals: View<T>) -> Matrix<T> {
    let mut filled = signals.cast();
    zero_missing(filled.values_mut());
    filled
}

/// Signals with zeros for their missing values, from which the first atoms are drawn.
pub(crate) struct ZeroFilled<'a, T>(pub &'a dyn Signals<T>);

impl<T: Real> Signals<T> for ZeroFilled<'_, T> {
    fn rows(&self) -> usize {
        self.0.rows()
    }

    fn columns(&self) -> usize {
        self.0.columns()
    }

    fn read(&self, first: usize, out: &mut [T]) -> Result<()> {
        self.0.read(first, out).map(|()| zero_missing(out))
    }
}
