//! The dictionary in the form that the solvers work on.

use crate::batch::keep_observed;
use crate::bytes::ByteRows;
use crate::columns::{Columns, WORTH_A_THREAD};
use crate::dots::Dots;
use crate::pages::Pages;
use crate::scan::{WIDEST, padded};
use deepdict_core::simd::{Kernel, Lanes};
use deepdict_core::{Dictionary, Matrix, Real, Result, View, cached, check, linalg, simd};
use rayon::prelude::*;
use std::sync::OnceLock;

/// Scans hold an atom's number in a float, which `f32` does exactly up to here.
const MOST_ATOMS: usize = 1 << 24;

/// A product with fewer rows is bound by memory, and does not repay laying the atoms out.
pub(crate) const FEW_ROWS: usize = 6;

/// Atoms scaled so that their Gram matrix, with the l2 penalty added, has a unit diagonal.
///
/// Everything as large as the dictionary is made on first use.
pub(crate) struct Atoms<T> {
    pub given: Dictionary<T>,
    /// What each given atom is multiplied by; 1 for a zero atom.
    pub scales: Vec<f64>,
    /// `√(2·l2)`.
    root: f64,
    /// Whether products with the given atoms are safe from overflow and underflow.
    pub moderate: bool,
    bytes: OnceLock<ByteRows>,
    columns: OnceLock<Columns<T>>,
    squares: OnceLock<Columns<T>>,
    gram: OnceLock<Pages<T>>,
}

impl<T: Real> Atoms<T> {
    pub fn new(given: Dictionary<T>, l2: f64) -> Result<Self> {
        check::count("the number of atoms", given.size(), MOST_ATOMS)?;
        let root = l2.sqrt() * 2f64.sqrt();
        let mut scales = vec![0.0; given.size()];
        let part = Self::atoms_in_a_task(&given);
        scales.par_chunks_mut(part).enumerate().for_each(|(at, out)| {
            T::dispatch(Scales {
                atoms: given.atoms().slice(at * part..(at + 1) * part),
                root,
                out,
            });
        });
        let moderate = scales.iter().all(|scale| (1e-20..1e20).contains(scale));
        let (bytes, columns, squares, gram) = Default::default();
        Ok(Self { given, scales, root, moderate, bytes, columns, squares, gram })
    }

    /// Even parts, so that each thread's stays in its cache from one pass to the next.
    fn atoms_in_a_task(given: &Dictionary<T>) -> usize {
        let parts = size_of_val(given.atoms().values()).div_ceil(WORTH_A_THREAD);
        given.size().div_ceil(parts).next_multiple_of(4)
    }

    pub fn count(&self) -> usize {
        self.scales.len()
    }

    /// The length of a row of correlations, whose padding is zero.
    pub fn stride(&self) -> usize {
        padded::<T>(self.count())
    }

    pub fn features(&self) -> usize {
        self.given.features()
    }

    /// What the l2 penalty adds to a scaled atom's squared length.
    pub fn ridge(&self, atom: usize) -> f64 {
        (self.root * self.scales[atom]).powi(2)
    }

    /// Writes a scaled atom, with zeros where it is not observed.
    pub fn write(&self, atom: usize, row: &mut [T], observed: Option<&[bool]>) {
        let (given, scale) = (self.given.atoms().row(atom), self.scales[atom]);
        simd::vectorised(
            #[inline(always)]
            || {
                row.iter_mut().zip(given).for_each(|(to, from)| *to = T::of(from.wide() * scale));
                keep_observed(row, observed);
            },
        );
    }

    fn columns(&self) -> &Columns<T> {
        let fill = |atom, row: &mut [T]| self.write(atom, row, None);
        cached(&self.columns, || Columns::new(self.count(), self.features(), &fill))
    }

    /// The scaled atoms, rounded to bytes.
    pub fn bytes(&self) -> &ByteRows {
        cached(&self.bytes, || ByteRows::new(self.given.atoms(), &self.scales))
    }

    /// The square of every entry of the scaled atoms.
    pub fn squares(&self) -> &Columns<T> {
        let fill = |atom, row: &mut [T]| {
            self.write(atom, row, None);
            row.iter_mut().for_each(|value| *value = value.powi(2));
        };
        cached(&self.squares, || Columns::new(self.count(), self.features(), &fill))
    }

    /// Lays the atoms out on all threads, rather than once on each, if tiles this large need it.
    pub fn expect_tiles(&self, rows: usize) {
        if rows >= FEW_ROWS {
            self.columns();
        }
    }

    /// Fills the start of `out` with each row's inner products with the scaled atoms.
    pub fn correlate(&self, rows: View<T>, out: &mut [T]) {
        // In short rows, adding up a vector's lanes would outweigh the products.
        if rows.rows() >= FEW_ROWS || !self.moderate || self.features() < WIDEST * rows.rows() {
            return self.columns().multiply(rows, out);
        }
        let part = Self::atoms_in_a_task(&self.given);
        let mut products = vec![T::zero(); self.count() * rows.rows()];
        products.par_chunks_mut(part * rows.rows()).enumerate().for_each(|(at, out)| {
            let atoms = self.given.atoms().slice(at * part..(at + 1) * part);
            T::dispatch(Dots { atoms, rows, out, stride: rows.rows() });
        });
        for (row, out) in out.chunks_exact_mut(self.stride()).take(rows.rows()).enumerate() {
            out[self.count()..].fill(T::zero());
            let own = products.chunks_exact(rows.rows()).zip(&self.scales);
            out.iter_mut().zip(own).for_each(|(to, (from, &scale))| *to = from[row] * T::of(scale));
        }
    }

    /// Multiply-adds for an entry of the Gram matrix. With many features it is cheaper to compute
    /// half of them and copy those across the diagonal.
    pub fn gram_cost(&self) -> usize {
        self.features().min(self.features() / 2 + 50)
    }

    /// Whether the Gram matrix exists, or there is memory for it.
    pub fn can_have_gram(&self) -> bool {
        let bytes = self.count() * self.stride() * size_of::<T>();
        self.gram.get().is_some() || check::memory("the Gram matrix", bytes).is_ok()
    }

    /// The Gram matrix with the ridge on its diagonal: atoms × [`Self::stride`].
    pub fn gram(&self) -> &Pages<T> {
        const ROWS: usize = 30;
        cached(&self.gram, || {
            let (stride, features, columns) = (self.stride(), self.features(), self.columns());
            let mirror = self.gram_cost() < features;
            let mut gram = Pages::zeros(self.count() * stride);
            let parts = gram.par_chunks_mut(ROWS * stride).enumerate();
            parts.with_min_len(1 + (1 << 21) / (ROWS * stride * features)).for_each(
                |(part, out)| {
                    let mut rows = Matrix::zeros(out.len() / stride, features);
                    (0..rows.rows())
                        .for_each(|row| self.write(part * ROWS + row, rows.row_mut(row), None));
                    let wanted = if mirror { (part + 1) * ROWS } else { stride };
                    columns.multiply_first(wanted, rows.view(), out);
                    for (atom, row) in (part * ROWS..).zip(out.chunks_exact_mut(stride)) {
                        row[atom] += T::of(self.ridge(atom));
                    }
                },
            );
            if mirror {
                mirror_lower_triangle(&mut gram, self.count(), stride);
            }
            gram
        })
    }
}

/// Finds what each atom is multiplied by.
struct Scales<'a, T> {
    atoms: View<'a, T>,
    root: f64,
    out: &'a mut [f64],
}

impl<T: Real> Kernel<T> for Scales<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) {
        let Self { atoms, root, out } = self;
        for (length, atom) in out.iter_mut().zip(atoms.iter()) {
            *length = linalg::norm_with(lanes, atom);
        }
        if root > 0.0 {
            out.iter_mut().for_each(|length| *length = length.hypot(root));
        }
        for length in out {
            let inverse = length.clamp(f64::MIN_POSITIVE, f64::MAX).recip();
            *length = if *length > 0.0 { inverse } else { 1.0 };
        }
    }
}

fn mirror_lower_triangle<T: Real>(matrix: &mut [T], size: usize, stride: usize) {
    const BAND: usize = 8;
    for first in (0..size).step_by(BAND) {
        for row in first..size {
            for column in first..row.min(first + BAND) {
                matrix[column * stride + row] = matrix[row * stride + column];
            }
        }
    }
}
