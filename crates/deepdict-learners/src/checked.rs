//! Checks that signals are finite, and that their squares are safe to sum in `f64`.

use crate::missing::zero_filled;
use deepdict_core::{Real, Result, Signals, View, check, linalg};
use rayon::prelude::*;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const USABLE: std::ops::RangeInclusive<f64> = 1e-100..=1e100;
const BLOCK_ROWS: usize = 1024;

/// Signals that are checked as they are read.
pub(crate) struct Checked<'a, T> {
    signals: &'a dyn Signals<T>,
    /// Whether NaN marks a missing value.
    missing: bool,
    /// The longest length so far, or a bound on it that is as far from the ends of the range. The bits of non-negative floats sort as the floats do.
    longest: AtomicU64,
}

impl<'a, T: Real> Checked<'a, T> {
    /// Signals in memory are all checked at once.
    pub fn new(signals: &'a dyn Signals<T>, missing: bool) -> Result<Self> {
        let checked = Self { signals, missing, longest: AtomicU64::new(0) };
        if signals.bytes() == 0 {
            return Err(deepdict_core::Error::Empty { what: "signals" });
        }
        if let Some(all) = signals.in_memory() {
            let firsts = (0..all.rows()).into_par_iter().step_by(BLOCK_ROWS);
            let failure = |at| checked.inspect(at, all.slice(at..at + BLOCK_ROWS)).err();
            firsts.find_map_first(failure).map_or_else(|| checked.check_lengths(), Err)?;
        }
        Ok(checked)
    }

    /// Fails if the longest signal that was checked is out of range.
    pub fn check_lengths(&self) -> Result<()> {
        let longest = f64::from_bits(self.longest.load(Relaxed));
        let (name, usable) = ("the length of the longest signal", USABLE.contains(&longest));
        let found = format_args!("{longest:e}");
        check::that(usable || longest == 0.0, name, found, "from 1e-100 to 1e100")
    }

    fn inspect(&self, first: usize, rows: View<T>) -> Result<()> {
        let filled = self.missing.then(|| zero_filled(rows));
        let rows = filled.as_ref().map_or(rows, |filled| filled.view());
        // Short rows are measured much faster together, which settles all but extreme cases.
        let together = linalg::norm(rows.values());
        let is_usable =
            USABLE.contains(&together) && USABLE.contains(&(together / rows.rows() as f64));
        let each = || rows.iter().map(|row| linalg::norm(row).abs().to_bits()).max().unwrap_or(0);
        let longest = if is_usable { together.to_bits() } else { each() };
        let too_long = longest > USABLE.end().to_bits();
        if too_long {
            rows.validate("signals").map_err(|error| error.after_rows(first))?;
        }
        self.longest.fetch_max(longest, Relaxed);
        if too_long { self.check_lengths() } else { Ok(()) }
    }
}

/// The length of the longest of some checked signals.
pub(crate) fn longest<T: Real>(signals: View<T>, missing: bool) -> f64 {
    let firsts = (0..signals.rows()).into_par_iter().step_by(BLOCK_ROWS);
    let of_block = |at| {
        let rows = signals.slice(at..at + BLOCK_ROWS);
        let filled = missing.then(|| zero_filled(rows));
        filled.as_ref().map_or(rows, |it| it.view()).iter().map(linalg::norm).fold(0.0, f64::max)
    };
    firsts.map(of_block).reduce(|| 0.0, f64::max)
}

impl<T: Real> Signals<T> for Checked<'_, T> {
    fn rows(&self) -> usize {
        self.signals.rows()
    }

    fn columns(&self) -> usize {
        self.signals.columns()
    }

    fn read(&self, first: usize, out: &mut [T]) -> Result<()> {
        self.signals.read(first, out)?;
        self.inspect(first, View::new(out.len() / self.columns(), self.columns(), out)?)
    }

    fn in_memory(&self) -> Option<View<'_, T>> {
        self.signals.in_memory()
    }
}
