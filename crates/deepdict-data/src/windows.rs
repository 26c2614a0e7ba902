//! Reads shards a row at a time, without a call to the system for each.

use crate::Shards;
use deepdict_core::{Result, Signals};
use std::ops::Range;
use std::sync::Mutex;

const MOST_VALUES: usize = 1 << 16;

/// Shards, and the rows that each thread read last.
#[derive(Debug)]
pub struct Windows {
    pub shards: Shards,
    windows: Vec<Mutex<Window>>,
}

#[derive(Debug, Default)]
#[repr(align(128))]
struct Window {
    rows: Range<usize>,
    values: Vec<f32>,
}

impl Windows {
    pub fn new(shards: Shards) -> Self {
        let windows = (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect();
        Self { shards, windows }
    }

    /// A thread that reads on in order gets ever more rows at once. Any other gets just its row.
    pub fn read(&self, row: usize, out: &mut [f32]) -> Result<()> {
        let thread = rayon::current_thread_index().unwrap_or(0) % self.windows.len();
        let Ok(mut window) = self.windows[thread].try_lock() else {
            return self.shards.read(row, out);
        };
        let Window { rows, values } = &mut *window;
        if !rows.contains(&row) {
            let wanted = if row == rows.end { 4 * rows.len() } else { 1 };
            let count = wanted.min(MOST_VALUES / out.len()).clamp(1, self.shards.rows() - row);
            values.resize(count * out.len(), 0.0);
            *rows = row..row;
            if self.shards.read(row, values).is_err() {
                // The fault may lie in a row that nobody wants.
                return self.shards.read(row, out);
            }
            rows.end += count;
        }
        out.copy_from_slice(&values[(row - rows.start) * out.len()..][..out.len()]);
        Ok(())
    }
}
