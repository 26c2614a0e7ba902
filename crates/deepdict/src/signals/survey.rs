//! What people read of each atom: the signals that use it most, and the atom most like it.

use crate::{Dictionary, Progress, Real, Result, SparseCodes};
use deepdict_core::{check, linalg};
use rayon::prelude::*;

/// Atoms on each side of one product, whose result stays in a core's cache.
const TILE: usize = 384;

/// The other atom at the smallest angle to an atom or to its opposite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Nearest {
    /// Its number, from 0.
    pub atom: usize,
    /// The cosine between the two, which is negative if they point apart.
    pub cosine: f64,
}

/// Each atom's nearest other atom; of several as near, the first. An only atom has none.
///
/// Its time grows with the square of the atoms, and its memory only with their number.
pub fn nearest_atoms<T: Real>(
    dictionary: &Dictionary<T>,
    progress: &mut dyn Progress,
) -> Result<Vec<Option<Nearest>>> {
    let unit = dictionary.clone().normalised();
    let (atoms, count) = (unit.atoms(), unit.size());
    let mut best = vec![Best::<T>::none(); count];
    for first in (0..count).step_by(TILE) {
        // Each pair is multiplied once, and offered to both its atoms.
        let (band, end) = (atoms.slice(first..first + TILE), count.min(first + TILE));
        let against_band = |(tile, earlier): (usize, &mut [Best<T>])| {
            let (start, mut later) = (tile * TILE, vec![Best::none(); band.rows()]);
            let mut cosines = vec![T::zero(); earlier.len() * band.rows()];
            linalg::multiply_into(&mut cosines, atoms.slice(start..start + TILE), band.t());
            for ((atom, own), cosines) in (start..).zip(earlier).zip(cosines.chunks(band.rows())) {
                let pairs = (first..).zip(&mut later).zip(cosines);
                for ((other, others), &cosine) in pairs.skip((atom + 1).saturating_sub(first)) {
                    own.offer(other, cosine);
                    others.offer(atom, cosine);
                }
            }
            later
        };
        let found: Vec<_> =
            best[..end].par_chunks_mut(TILE).enumerate().map(against_band).collect();
        for (own, offered) in found.iter().flat_map(|found| (first..).zip(found)) {
            best[own].offer(offered.atom, offered.cosine);
        }
        let tiles = |atoms: usize| atoms.div_ceil(TILE).pow(2);
        progress.report("comparing atoms", tiles(end), tiles(count), None)?;
    }
    let nearest = |Best { atom, cosine }: Best<T>| {
        (atom < count).then(|| Nearest { atom, cosine: cosine.wide().clamp(-1.0, 1.0) })
    };
    Ok(best.into_iter().map(nearest).collect())
}

#[derive(Clone, Copy)]
struct Best<T> {
    atom: usize,
    cosine: T,
}

impl<T: Real> Best<T> {
    fn none() -> Self {
        Self { atom: usize::MAX, cosine: T::zero() }
    }

    #[inline(always)]
    fn offer(&mut self, atom: usize, cosine: T) {
        let (size, most) = (cosine.abs(), self.cosine.abs());
        if size >= most && (size > most || atom < self.atom) {
            *self = Self { atom, cosine };
        }
    }
}

/// A signal's use of an atom.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Use {
    /// The signal's number, from 0.
    pub row: usize,
    /// Its code on the atom.
    pub code: f64,
}

/// For each atom, the signals with the largest codes of either sign. Codes may come in blocks.
///
/// ```
/// use deepdict::signals::{TopRows, Use};
/// use deepdict::{Matrix, SparseCodes};
///
/// let codes = Matrix::from_rows(&[[1.0f32, 0.0], [-3.0, 0.0], [2.0, 0.0]])?;
/// let mut top = TopRows::new(2, 2);
/// top.add(&SparseCodes::from_dense(codes.view()))?;
/// assert_eq!(top.of(0), [Use { row: 1, code: -3.0 }, Use { row: 2, code: 2.0 }]);
/// assert!(top.of(1).is_empty());
/// # Ok::<(), deepdict::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TopRows {
    uses: Vec<Vec<Use>>,
    most: usize,
    rows: usize,
}

impl TopRows {
    /// Keeps at `most` so many signals for each of the `atoms`.
    pub fn new(atoms: usize, most: usize) -> Self {
        Self { uses: vec![Vec::new(); atoms], most, rows: 0 }
    }

    /// Adds the codes of the next signals.
    pub fn add<T: Real>(&mut self, codes: &SparseCodes<T>) -> Result<()> {
        check::size("atoms in the codes", self.uses.len(), codes.columns())?;
        for at in 0..codes.rows() {
            let ((atoms, values), row) = (codes.row(at), self.rows + at);
            for (&atom, code) in atoms.iter().zip(values) {
                let (uses, code) = (&mut self.uses[atom as usize], code.wide());
                let stays_ahead = |earlier: &Use| earlier.code.abs() >= code.abs();
                if uses.len() < self.most || !uses.last().is_none_or(stays_ahead) {
                    uses.truncate(self.most - 1);
                    uses.insert(uses.partition_point(stays_ahead), Use { row, code });
                }
            }
        }
        self.rows += codes.rows();
        Ok(())
    }

    /// An atom's signals, the largest code first; of equal ones, the earliest.
    pub fn of(&self, atom: usize) -> &[Use] {
        &self.uses[atom]
    }
}
