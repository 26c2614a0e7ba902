//! Codes in compressed sparse rows.

use crate::{Matrix, Real, Result, View, check};

/// Signals × atoms codes in compressed sparse rows, with ascending atoms in each row.
#[derive(Clone, Debug, PartialEq)]
pub struct SparseCodes<T = f32> {
    atoms: usize,
    offsets: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<T>,
}

impl<T: Real> SparseCodes<T> {
    /// No rows yet, over `atoms` atoms.
    pub fn new(atoms: usize) -> Self {
        Self { atoms, offsets: vec![0], indices: Vec::new(), values: Vec::new() }
    }

    /// Keeps the nonzeros of a dense matrix.
    pub fn from_dense(dense: View<T>) -> Self {
        let mut codes = Self::new(dense.columns());
        dense.iter().for_each(|row| codes.push_nonzeros((0..).zip(row.iter().copied())));
        codes
    }

    /// Appends a row from (atom, value) pairs in ascending order of atom. Zeros are dropped.
    ///
    /// A row with an atom that is out of range or out of order is refused, and changes nothing.
    pub fn push_row(&mut self, entries: impl IntoIterator<Item = (u32, T)>) -> Result<()> {
        let start = self.values.len();
        self.push_nonzeros(entries);
        let (row, atoms) = (&self.indices[start..], self.atoms);
        let checked = match (row.windows(2).find(|pair| pair[0] >= pair[1]), row.last()) {
            (Some(&[before, atom]), _) => {
                check::that(false, "an atom", atom, format_args!("above {before}, the one before"))
            }
            (_, Some(&last)) => {
                check::that((last as usize) < atoms, "an atom", last, format_args!("below {atoms}"))
            }
            _ => Ok(()),
        };
        checked.inspect_err(|_| {
            self.offsets.pop();
            self.indices.truncate(start);
            self.values.truncate(start);
        })
    }

    /// For the coders, whose atoms are in range and in order.
    #[doc(hidden)]
    #[inline]
    pub fn push_slices(&mut self, atoms: &[u32], values: &[T]) {
        if atoms.len() != values.len() || values.contains(&T::zero()) {
            return self.push_nonzeros(atoms.iter().copied().zip(values.iter().copied()));
        }
        self.indices.extend_from_slice(atoms);
        self.values.extend_from_slice(values);
        self.offsets.push(self.values.len());
    }

    fn push_nonzeros(&mut self, entries: impl IntoIterator<Item = (u32, T)>) {
        for (atom, value) in entries.into_iter().filter(|(_, value)| !value.is_zero()) {
            self.indices.push(atom);
            self.values.push(value);
        }
        self.offsets.push(self.values.len());
    }

    /// Appends the rows of `other`. The result has as many atoms as the wider of the two.
    pub fn append(&mut self, other: &Self) {
        let base = self.values.len();
        self.atoms = self.atoms.max(other.atoms);
        self.offsets.extend(other.offsets[1..].iter().map(|offset| base + offset));
        self.indices.extend_from_slice(&other.indices);
        self.values.extend_from_slice(&other.values);
    }

    /// The number of signals.
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The number of atoms.
    pub fn columns(&self) -> usize {
        self.atoms
    }

    /// One signal's atoms and their values.
    #[inline]
    pub fn row(&self, row: usize) -> (&[u32], &[T]) {
        let range = self.offsets[row]..self.offsets[row + 1];
        (&self.indices[range.clone()], &self.values[range])
    }

    /// Where each row starts in [`Self::indices`] and [`Self::values`], then their length.
    pub fn offsets(&self) -> &[usize] {
        &self.offsets
    }

    /// The atom of every nonzero.
    pub fn indices(&self) -> &[u32] {
        &self.indices
    }

    /// Every nonzero.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// Gives up the [offsets](Self::offsets), [indices](Self::indices) and [values](Self::values).
    pub fn into_parts(self) -> (Vec<usize>, Vec<u32>, Vec<T>) {
        (self.offsets, self.indices, self.values)
    }

    /// The codes as a dense signals × atoms matrix.
    pub fn to_dense(&self) -> Matrix<T> {
        let mut dense = Matrix::zeros(self.rows(), self.atoms);
        for row in 0..self.rows() {
            let (atoms, values) = self.row(row);
            for (&atom, &value) in atoms.iter().zip(values) {
                dense.row_mut(row)[atom as usize] = value;
            }
        }
        dense
    }
}
