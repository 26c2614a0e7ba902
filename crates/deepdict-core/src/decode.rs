//! From codes back to signals.

use crate::{Dictionary, Matrix, Real, Result, SparseCodes, View, check, linalg, simd};
use rayon::prelude::*;

/// Signals in one parallel task.
const TILE_ROWS: usize = 256;

impl<T: Real> Dictionary<T> {
    /// The signals × features matrix `AD` that signals × atoms codes `A` stand for.
    pub fn decode(&self, codes: &SparseCodes<T>) -> Result<Matrix<T>> {
        check::size("atoms in the codes", self.size(), codes.columns())?;
        let mut signals = Matrix::try_zeros("the decoded signals", codes.rows(), self.features())?;
        let tiles = signals.values_mut().par_chunks_mut(TILE_ROWS * self.features());
        tiles.enumerate().for_each(|(tile, signals)| {
            simd::vectorised(
                #[inline(always)]
                || {
                    for (row, signal) in signals.chunks_exact_mut(self.features()).enumerate() {
                        self.add_atoms(signal, T::one(), codes.row(tile * TILE_ROWS + row));
                    }
                },
            )
        });
        Ok(signals)
    }

    /// `‖x − aD‖` for each signal x and its codes a. A signal unlike those that the atoms were
    /// learned from has a large one. NaN in a signal is a missing value, and is left out.
    pub fn residual_norms<'a>(
        &self,
        signals: impl Into<View<'a, T>>,
        codes: &SparseCodes<T>,
    ) -> Result<Vec<T>> {
        let signals = signals.into();
        check::size("atoms in the codes", self.size(), codes.columns())?;
        check::size("features in a signal", self.features(), signals.columns())?;
        check::size("rows of codes, one for each signal", signals.rows(), codes.rows())?;
        let mut norms = vec![T::zero(); signals.rows()];
        norms.par_chunks_mut(TILE_ROWS).enumerate().for_each(|(tile, norms)| {
            let mut residual = vec![T::zero(); self.features()];
            simd::vectorised(
                #[inline(always)]
                || {
                    for (row, norm) in (tile * TILE_ROWS..).zip(norms) {
                        residual.copy_from_slice(signals.row(row));
                        self.add_atoms(&mut residual, -T::one(), codes.row(row));
                        for value in &mut residual {
                            *value = if value.is_nan() { T::zero() } else { *value };
                        }
                        *norm = T::of(linalg::norm(&residual));
                    }
                },
            )
        });
        Ok(norms)
    }

    #[inline(always)]
    fn add_atoms(&self, signal: &mut [T], sign: T, (atoms, codes): (&[u32], &[T])) {
        for (&atom, &code) in atoms.iter().zip(codes) {
            linalg::add_scaled(signal, sign * code, self.atoms().row(atom as usize));
        }
    }
}
