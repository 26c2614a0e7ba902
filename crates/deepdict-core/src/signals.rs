//! Signals that need not fit in memory.

use crate::{Error, Matrix, Real, Result, View, check};
use rayon::prelude::*;
use std::ops::Range;
use std::sync::mpsc;

const TASK_VALUES: usize = 1 << 20;

/// The rows of a signals × features matrix that is read a part at a time, from any thread.
pub trait Signals<T: Real>: Sync {
    /// The number of signals.
    fn rows(&self) -> usize;

    /// The length of a signal.
    fn columns(&self) -> usize;

    /// Fills `out`, which holds whole rows, with consecutive signals from row `first` on.
    fn read(&self, first: usize, out: &mut [T]) -> Result<()>;

    /// The whole matrix, if it is in memory and so need not be copied.
    fn in_memory(&self) -> Option<View<'_, T>> {
        None
    }
}

impl<T: Real> dyn Signals<T> + '_ {
    /// The size of all values.
    pub fn bytes(&self) -> usize {
        self.rows().saturating_mul(self.columns()).saturating_mul(size_of::<T>())
    }

    /// Reads every signal into memory, on all threads.
    pub fn load(&self) -> Result<Matrix<T>> {
        let (rows, columns) = (self.rows(), self.columns().max(1));
        let mut all = Matrix::try_zeros("the signals", rows, self.columns())?;
        let step = TASK_VALUES.div_ceil(columns);
        let parts = all.values_mut().par_chunks_mut(step * columns).enumerate();
        let failure = parts.find_map_first(|(at, part)| self.read(at * step, part).err());
        failure.map_or(Ok(all), Err)
    }

    /// Passes `take` the `rows` in order, `block` at a time, each block with its first row.
    pub fn in_blocks<E: From<Error>>(
        &self,
        rows: Range<usize>,
        block: usize,
        mut take: impl FnMut(usize, View<T>) -> Result<(), E>,
    ) -> Result<(), E> {
        check::that(block > 0, "the rows in a block", block, "at least 1")?;
        let mut blocks =
            rows.clone().step_by(block).map(|first| first..first + block.min(rows.end - first));
        if let Some(all) = self.in_memory() {
            return blocks.try_for_each(|rows| take(rows.start, all.slice(rows)));
        }
        read_ahead(
            blocks,
            |rows, values| {
                values.resize(rows.len() * self.columns(), T::zero());
                self.read(rows.start, values)
            },
            |rows, values| take(rows.start, View::new(rows.len(), self.columns(), values)?),
        )
    }
}

/// Passes `take` each part with the values that `read` gave it. Another thread reads the next part
/// meanwhile. Two buffers serve in turn, so `read` finds an earlier part's values in its own.
pub fn read_ahead<P: Send, T: Send, E: From<Error>>(
    parts: impl Iterator<Item = P> + Send,
    read: impl Fn(&P, &mut Vec<T>) -> Result<()> + Send,
    mut take: impl FnMut(P, &[T]) -> Result<(), E>,
) -> Result<(), E> {
    std::thread::scope(|scope| {
        let ((send_full, full), (send_empty, empty)) = (mpsc::channel(), mpsc::channel());
        let buffers = [Vec::new(), Vec::new()].into_iter().chain(empty);
        let reader = move || {
            parts.zip(buffers).try_for_each(|(part, mut values)| {
                send_full.send(read(&part, &mut values).map(|()| (part, values))).ok()
            })
        };
        let started = std::thread::Builder::new().spawn_scoped(scope, reader);
        started.map_err(|error| Error::Source(error.into()))?;
        for filled in full {
            let (part, values) = filled?;
            take(part, &values)?;
            let _ = send_empty.send(values);
        }
        Ok(())
    })
}

impl<T: Real> Signals<T> for View<'_, T> {
    fn rows(&self) -> usize {
        View::rows(*self)
    }

    fn columns(&self) -> usize {
        View::columns(*self)
    }

    fn read(&self, first: usize, out: &mut [T]) -> Result<()> {
        let rest = self.slice(first..usize::MAX).values();
        check::size("values left in the signals", out.len(), rest.len().min(out.len()))?;
        out.copy_from_slice(&rest[..out.len()]);
        Ok(())
    }

    fn in_memory(&self) -> Option<View<'_, T>> {
        Some(*self)
    }
}

impl<T: Real> Signals<T> for Matrix<T> {
    fn rows(&self) -> usize {
        self.view().rows()
    }

    fn columns(&self) -> usize {
        self.view().columns()
    }

    fn read(&self, first: usize, out: &mut [T]) -> Result<()> {
        self.view().read(first, out)
    }

    fn in_memory(&self) -> Option<View<'_, T>> {
        Some(self.view())
    }
}
