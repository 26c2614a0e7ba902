//! A validated set of atoms.

use crate::{Matrix, Real, Result, View, check, linalg, random};
use std::sync::Arc;

/// The start of a dictionary's bytes. It ends in the format's version.
const MAGIC: &[u8; 16] = b"deepdict atoms 1";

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

    /// The dictionary as bytes that are the same on every platform: `deepdict atoms 1`, then the
    /// atoms, the features and the bytes in a value as `u64`, then the values, all little-endian.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = MAGIC.to_vec();
        for size in [self.size(), self.features(), size_of::<T>()] {
            bytes.extend((size as u64).to_le_bytes());
        }
        for value in self.atoms.values() {
            match size_of::<T>() {
                4 => bytes.extend((value.wide() as f32).to_le_bytes()),
                _ => bytes.extend(value.wide().to_le_bytes()),
            }
        }
        bytes
    }

    /// Reads [`Self::to_bytes`] of a dictionary in either precision.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let parts = bytes.strip_prefix(MAGIC).and_then(|rest| rest.split_at_checked(3 * 8));
        check::that(parts.is_some(), "the input", "something else", "a dictionary's bytes")?;
        let (sizes, values) = parts.unwrap_or_default();
        let [atoms, features, width] = [0, 1, 2].map(|at| {
            usize::try_from(u64::from_le_bytes(sizes.as_chunks().0[at])).unwrap_or(usize::MAX)
        });
        check::that(width == 4 || width == 8, "the bytes in a value", width, "4 or 8")?;
        let expected = atoms.saturating_mul(features).saturating_mul(width);
        check::size("bytes of atoms", expected, values.len())?;
        let single = |&bytes| T::of(f32::from_le_bytes(bytes).into());
        let values = match width {
            4 => values.as_chunks().0.iter().map(single).collect(),
            _ => values.as_chunks().0.iter().map(|&it| T::of(f64::from_le_bytes(it))).collect(),
        };
        Self::new(Matrix::new(atoms, features, values)?)
    }

    /// Gives up the atoms × features matrix.
    pub fn into_matrix(self) -> Matrix<T> {
        Arc::unwrap_or_clone(self.atoms)
    }
}
