//! A validated set of atoms.

use crate::{Matrix, Real, Result, View, linalg, random};
use std::sync::Arc;

/// Atoms as the rows of a finite, non-empty matrix. They need not have unit length.
///
/// Clones share their values.
#[derive(Clone, Debug, PartialEq)]
pub struct Dictionary<T = f32> {
    atoms: Arc<Matrix<T>>,
}

impl<T: Real> Dictionary<T> {
    /// Takes an atoms × features matrix.
    pub fn new(atoms: Matrix<T>) -> Result<Self> {
        atoms.view().validate("dictionary")?;
        Ok(Self { atoms: Arc::new(atoms) })
    }

    /// Gaussian atoms of unit length.
    pub fn random(atoms: usize, features: usize, seed: u64) -> Result<Self> {
        Ok(Self::new(random::gaussian(atoms, features, &mut random::stream(seed, 0)))?.normalised())
    }

    /// Scales every atom but the zero ones to unit length.
    pub fn normalised(mut self) -> Self {
        let atoms = Arc::make_mut(&mut self.atoms);
        for atom in 0..atoms.rows() {
            linalg::normalise(atoms.row_mut(atom));
        }
        self
    }

    /// Copies the dictionary in `f64`.
    pub fn widened(&self) -> Dictionary<f64> {
        Dictionary { atoms: Arc::new(self.atoms().cast()) }
    }

    /// The atoms × features matrix.
    pub fn atoms(&self) -> View<'_, T> {
        self.atoms.view()
    }

    /// The number of atoms.
    pub fn size(&self) -> usize {
        self.atoms.rows()
    }

    /// The length of an atom.
    pub fn features(&self) -> usize {
        self.atoms.columns()
    }

    /// Gives up the atoms × features matrix.
    pub fn into_matrix(self) -> Matrix<T> {
        Arc::unwrap_or_clone(self.atoms)
    }
}
