//! SciPy's sparse matrices, as `scipy.sparse.save_npz` stores them.

use crate::array::{Array, Elements};
use crate::error::{Result, invalid, require};
use crate::limits;
use deepdict_core::{Real, Signals, check};
use std::path::Path;

/// A matrix that is spread out a few rows at a time.
#[derive(Debug)]
pub struct Sparse {
    pub shape: [usize; 2],
    pub is_double: bool,
    /// Sorted by row.
    entries: Vec<Entry>,
}

#[derive(Debug)]
struct Entry {
    row: u32,
    column: u32,
    value: f64,
}

impl Sparse {
    /// Takes the archive's arrays from `array`, which gives none for an empty one.
    pub fn read(
        mut array: impl FnMut(&str) -> Result<Option<Array>>,
        missing: bool,
        path: &Path,
    ) -> Result<Self> {
        let malformed = || invalid(path, "the sparse matrix is malformed");
        let Some(Elements::Text(format)) = array("format")?.map(|format| format.elements) else {
            return Err(malformed());
        };
        let format = format.concat();
        let known = ["csr", "csc", "coo"].contains(&format.as_str());
        require!(known, path, "the sparse format {format:?} is not read; convert it with tocsr()");
        let data = array("data")?;
        let is_double = data.as_ref().is_some_and(Array::is_double);
        let values = |array: Option<Array>| array.map_or(Ok(Vec::new()), Array::into_values::<f64>);
        let data = values(data)?;
        let mut numbers = |name| values(array(name)?);
        let [rows, columns] = numbers("shape")?[..] else { return Err(malformed()) };
        let (most, shape) = (limits::SPARSE_SIDES, [rows as usize, columns as usize]);
        require!(!shape.contains(&0), path, "the data is empty: its shape is {shape:?}");
        let fits = shape[0] <= most[0] && shape[1] <= most[1];
        require!(fits, path, "a sparse matrix of shape {shape:?} is over the limit of {most:?}");
        let (down, across) = match format.as_str() {
            "coo" => (numbers("row")?, numbers("col")?),
            "csr" => (runs(&numbers("indptr")?, rows, data.len(), path)?, numbers("indices")?),
            _ => (numbers("indices")?, runs(&numbers("indptr")?, columns, data.len(), path)?),
        };
        let all_below = |places: &[f64], side: f64| {
            places.len() == data.len() && places.iter().all(|at| (0.0..side.floor()).contains(at))
        };
        if !all_below(&down, rows) || !all_below(&across, columns) {
            return Err(malformed());
        }
        let entry = |at| Entry { row: down[at] as u32, column: across[at] as u32, value: data[at] };
        let mut entries = limits::collect((0..data.len()).map(entry), path)?;
        entries.sort_unstable_by_key(|entry| entry.row);
        let is_bad = |entry: &&Entry| entry.value.is_infinite() || entry.value.is_nan() && !missing;
        if let Some(Entry { row, column, value }) = entries.iter().find(is_bad) {
            let problem = "every value must be finite";
            return Err(invalid(path, format!("row {row}, column {column} is {value}; {problem}")));
        }
        Ok(Self { shape, is_double, entries })
    }
}

/// The row or column of each of `count` entries, from where each of `lines` starts.
fn runs(starts: &[f64], lines: f64, count: usize, path: &Path) -> Result<Vec<f64>> {
    let ends_fit = starts.first() == Some(&0.0) && starts.last() == Some(&(count as f64));
    let fits = ends_fit && starts.len() as f64 == lines + 1.0 && starts.is_sorted();
    require!(fits, path, "the sparse matrix is malformed: its indptr does not fit its entries");
    let mut places = Vec::new();
    limits::reserve(&mut places, count, path)?;
    for (line, &end) in starts[1..].iter().enumerate() {
        places.resize(end as usize, line as f64);
    }
    Ok(places)
}

impl<T: Real> Signals<T> for Sparse {
    fn rows(&self) -> usize {
        self.shape[0]
    }

    fn columns(&self) -> usize {
        self.shape[1]
    }

    fn read(&self, first: usize, out: &mut [T]) -> deepdict_core::Result<()> {
        let columns = self.shape[1];
        let rows = (out.len() / columns).min(self.shape[0].saturating_sub(first));
        check::size("values in whole rows", rows * columns, out.len())?;
        out.fill(T::zero());
        let start = |row: usize| self.entries.partition_point(|entry| (entry.row as usize) < row);
        for entry in &self.entries[start(first)..start(first + rows)] {
            // SciPy adds up the entries that share a place.
            out[(entry.row as usize - first) * columns + entry.column as usize] +=
                T::of(entry.value);
        }
        Ok(())
    }
}
