//! Coordinate descent on the atoms.

use crate::constraint::Constraint;
use crate::statistics::Statistics;
use deepdict_core::{Matrix, linalg, simd};
use rayon::prelude::*;

/// Atoms that are turned between two matrix products.
const ATOM_BLOCK: usize = 32;
/// A dictionary of so many values finds the directions of a whole band of atoms on all threads.
const BANDED_FROM: usize = 1 << 19;
const BAND: usize = 8 * ATOM_BLOCK;

impl Statistics {
    /// Gives each atom in turn its best value, and returns the longest move, relative to the atom.
    pub fn sweep(&self, atoms: &mut Matrix<f64>, constraint: Constraint) -> f64 {
        let (count, features) = (atoms.rows(), atoms.columns());
        let band = if count * features < BANDED_FROM { ATOM_BLOCK } else { BAND };
        let (mut longest, mut descents) = (0.0f64, Vec::new());
        for start in (0..count).step_by(band) {
            let end = count.min(start + band);
            descents.clear();
            descents.extend_from_slice(self.targets.view().slice(start..end).values());
            let parts = descents.par_chunks_mut(2 * ATOM_BLOCK * features).enumerate();
            parts.for_each(|(part, descents)| {
                let first = start + part * 2 * ATOM_BLOCK;
                let pairs = self.pairs.view().slice(first..first + descents.len() / features);
                linalg::multiply_add(descents, -1.0, pairs, &*atoms);
            });
            for first in (start..end).step_by(ATOM_BLOCK) {
                let (at, size) = (first - start, ATOM_BLOCK.min(end - first));
                let (own, later) = descents[at * features..].split_at_mut(size * features);
                longest = longest.max(self.turn(first, own, atoms, constraint));
                if later.is_empty() {
                    break;
                }
                let moves = Matrix::from_fn(size, features, |atom, at| own[atom * features + at]);
                let parts = later.par_chunks_mut(ATOM_BLOCK * features).enumerate();
                parts.for_each(|(part, descents)| {
                    let below = first + size + part * ATOM_BLOCK;
                    let pair = |atom, moved| self.pairs.row(below + atom)[first + moved];
                    let pairs = Matrix::from_fn(descents.len() / features, size, pair);
                    linalg::multiply_add(descents, 1.0, &pairs, &moves);
                });
            }
        }
        longest.sqrt()
    }

    /// Turns the atoms from `first` on to their best directions, given the `descents` `AᵀX − AᵀA·D`,
    /// and leaves there each old atom less the new one. Returns the square of the longest move.
    fn turn(
        &self,
        first: usize,
        descents: &mut [f64],
        atoms: &mut Matrix<f64>,
        constraint: Constraint,
    ) -> f64 {
        let (features, mut longest) = (atoms.columns(), 0.0f64);
        simd::vectorised(
            #[inline(always)]
            || {
                for atom in first..first + descents.len() / features {
                    let (descent, later) =
                        descents[(atom - first) * features..].split_at_mut(features);
                    let (pairs, row) = (&self.pairs.row(atom)[atom..], atoms.row_mut(atom));
                    linalg::add_scaled(descent, pairs[0], row);
                    if !constraint.unit {
                        descent.iter_mut().for_each(|value| *value /= pairs[0]);
                    }
                    if pairs[0] == 0.0 || !constraint.project(descent) {
                        descent.fill(0.0);
                        continue;
                    }
                    row.swap_with_slice(descent);
                    let square = if constraint.unit { 1.0 } else { linalg::dot(row, row) };
                    linalg::add_scaled(descent, -1.0, row);
                    longest = longest.max(linalg::dot(descent, descent) / square);
                    for (other, &shared) in later.chunks_exact_mut(features).zip(&pairs[1..]) {
                        linalg::add_scaled(other, shared, descent);
                    }
                }
            },
        );
        longest
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use deepdict_core::{Dictionary, random};

    #[test]
    fn bands_give_the_atoms_of_plain_coordinate_descent() {
        let (count, features, generator) = (300, 1800, &mut random::stream(0, 0));
        assert!(count > BAND && count * features >= BANDED_FROM);
        let mut codes: Matrix<f64> = random::gaussian(400, count, generator);
        (0..400).for_each(|row| codes.row_mut(row)[7] = 0.0);
        let pairs = linalg::product(codes.view().t(), &codes);
        let sums = Statistics { pairs, targets: random::gaussian(count, features, generator) };
        let mut found = Dictionary::<f64>::random(count, features, 1).unwrap().into_matrix();
        let mut plain = found.clone();
        sums.sweep(&mut found, Constraint::UNIT);
        for atom in (0..count).filter(|&atom| atom != 7) {
            let mut best = sums.targets.row(atom).to_vec();
            for other in (0..count).filter(|&other| other != atom) {
                linalg::add_scaled(&mut best, -sums.pairs.row(atom)[other], plain.row(other));
            }
            linalg::normalise(&mut best);
            plain.row_mut(atom).copy_from_slice(&best);
        }
        assert!(found.values().iter().zip(plain.values()).all(|(a, b)| (a - b).abs() < 1e-9));
    }
}
