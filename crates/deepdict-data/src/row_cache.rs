//! Reads an array a row at a time, without a call to the system for each.

use crate::lazy::Lazy;
use deepdict_core::Result;
use std::ops::Range;
use std::sync::Mutex;

const MOST_VALUES: usize = 1 << 16;

/// An array, and the rows that each thread read last.
#[derive(Debug)]
pub struct RowCache {
    pub source: Lazy,
    runs: Vec<Mutex<Run>>,
}

#[derive(Debug, Default)]
#[repr(align(128))]
struct Run {
    rows: Range<usize>,
    values: Vec<f32>,
}

impl RowCache {
    pub fn new(source: Lazy) -> Self {
        let runs = (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect();
        Self { source, runs }
    }

    /// A thread that reads on in order gets ever more rows at once. Any other gets just its row.
    pub fn read(&self, row: usize, out: &mut [f32]) -> Result<()> {
        let signals = self.source.signals();
        let thread = rayon::current_thread_index().unwrap_or(0) % self.runs.len();
        let Ok(mut run) = self.runs[thread].try_lock() else {
            return signals.read(row, out);
        };
        let Run { rows, values } = &mut *run;
        if !rows.contains(&row) {
            let wanted = if row == rows.end { 4 * rows.len() } else { 1 };
            let count = wanted.min(MOST_VALUES / out.len()).clamp(1, signals.rows() - row);
            values.resize(count * out.len(), 0.0);
            *rows = row..row;
            if signals.read(row, values).is_err() {
                // The fault may lie in a row that nobody wants.
                return signals.read(row, out);
            }
            rows.end += count;
        }
        out.copy_from_slice(&values[(row - rows.start) * out.len()..][..out.len()]);
        Ok(())
    }
}
