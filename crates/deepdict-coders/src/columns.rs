//! Atoms laid out once for many matrix products.
//!
//! A general library packs its operands on every call, which costs half as much again as the
//! arithmetic when a tile of signals meets a large dictionary.

use crate::pages::Pages;
use crate::scan::padded;
use deepdict_core::simd::{Kernel, Lanes};
use deepdict_core::{Real, View};
use rayon::prelude::*;

/// Rows that a product takes at a time.
pub(crate) const ROWS_TOGETHER: usize = 6;

/// Reading this many bytes takes longer than waking another thread.
pub(crate) const WORTH_A_THREAD: usize = 1 << 20;

/// Atoms as columns, in strips of features × `padded(1)` values.
pub(crate) struct Columns<T>(Pages<T>);

impl<T: Real> Columns<T> {
    /// Takes `atoms` atoms, each of which `fill(atom, row)` writes, and pads them with zeros.
    pub fn new(atoms: usize, features: usize, fill: &(dyn Fn(usize, &mut [T]) + Sync)) -> Self {
        const GROUP: usize = 8;
        let width = padded::<T>(1);
        let mut values = Pages::zeros(padded::<T>(atoms) * features);
        let strips = values.par_chunks_mut(width * features).enumerate();
        strips.with_min_len(1 + WORTH_A_THREAD / 2 / (size_of::<T>() * width * features)).for_each(
            |(at, strip)| {
                let mut rows = vec![T::zero(); GROUP * features];
                for first in (at * width..atoms.min((at + 1) * width)).step_by(GROUP) {
                    for (atom, row) in (first..).zip(rows.chunks_exact_mut(features)) {
                        if atom < atoms { fill(atom, row) } else { row.fill(T::zero()) }
                    }
                    let rows: [&[T]; GROUP] =
                        std::array::from_fn(|i| &rows[i * features..][..features]);
                    for (feature, line) in (0..features).zip(strip.chunks_exact_mut(width)) {
                        line[first % width..][..GROUP]
                            .copy_from_slice(&rows.map(|row| row[feature]));
                    }
                }
            },
        );
        Self(values)
    }

    /// Fills the start of `out` with each row's inner products with the padded atoms.
    pub fn multiply(&self, rows: View<T>, out: &mut [T]) {
        self.multiply_first(self.0.len() / rows.columns(), rows, out);
    }

    /// Like [`Self::multiply`], but may leave out all but the first so many `atoms`.
    pub fn multiply_first(&self, atoms: usize, rows: View<T>, out: &mut [T]) {
        let many_atoms = atoms >= 2048;
        let groups = (0..rows.rows()).step_by(ROWS_TOGETHER).filter(|_| many_atoms);
        let nonzeros: Vec<_> = groups
            .map(|first| nonzero_features(rows.slice(first..first + ROWS_TOGETHER)))
            .collect();
        T::dispatch(Multiply { columns: &self.0, atoms, rows, nonzeros: &nonzeros, out });
    }
}

/// The features at which any of a few rows is not zero, with the rows' values there.
type NonzeroFeatures<T> = Vec<(u32, [T; ROWS_TOGETHER])>;

/// Images on a blank ground and masked signals are mostly zeros, and so are their residuals.
fn nonzero_features<T: Real>(rows: View<T>) -> NonzeroFeatures<T> {
    let column =
        |feature: usize| std::array::from_fn(|r| rows.row(r.min(rows.rows() - 1))[feature]);
    let columns = (0..).zip((0..rows.columns()).map(column));
    columns.filter(|(_, values)| *values != [T::zero(); ROWS_TOGETHER]).collect()
}

struct Multiply<'a, T> {
    columns: &'a [T],
    atoms: usize,
    rows: View<'a, T>,
    /// One entry for each group of rows, or none.
    nonzeros: &'a [NonzeroFeatures<T>],
    out: &'a mut [T],
}

impl<T: Real> Kernel<T> for Multiply<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) {
        if L::REGISTERS >= 32 {
            self.by_strips::<L, 4>(lanes)
        } else {
            self.by_strips::<L, 2>(lanes)
        }
    }
}

impl<T: Real> Multiply<'_, T> {
    #[inline(always)]
    fn by_strips<L: Lanes<T>, const V: usize>(self, lanes: L) {
        let Self { columns, atoms, rows, nonzeros, out } = self;
        let (width, features) = (padded::<T>(1) / L::WIDTH, rows.columns());
        let (stride, out) = (columns.len() / features / L::WIDTH, L::vectors_mut(out));
        let strips = L::vectors(columns).chunks_exact(width * features);
        for (at, strip) in strips.take(atoms.div_ceil(width * L::WIDTH)).enumerate() {
            for part in (0..width).step_by(V) {
                for (group, first) in (0..rows.rows()).step_by(ROWS_TOGETHER).enumerate() {
                    let rows = rows.slice(first..first + ROWS_TOGETHER);
                    let mut sums = [[lanes.zero(); V]; ROWS_TOGETHER];
                    if let Some(nonzeros) = nonzeros.get(group) {
                        for (feature, values) in nonzeros {
                            let line = &strip[*feature as usize * width..][..width];
                            add_outer(lanes, &mut sums, *values, &line[part..]);
                        }
                    } else {
                        let mut inputs = [rows.row(0); ROWS_TOGETHER];
                        for r in 0..ROWS_TOGETHER {
                            inputs[r] = rows.row(r.min(rows.rows() - 1));
                        }
                        for (feature, line) in (0..features).zip(strip.chunks_exact(width)) {
                            let values = std::array::from_fn(|r| inputs[r][feature]);
                            add_outer(lanes, &mut sums, values, &line[part..]);
                        }
                    }
                    for r in 0..ROWS_TOGETHER {
                        if r < rows.rows() {
                            out[(first + r) * stride + at * width + part..][..V]
                                .copy_from_slice(&sums[r]);
                        }
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn add_outer<T: Real, L: Lanes<T>, const V: usize>(
    lanes: L,
    sums: &mut [[L::Vector; V]; ROWS_TOGETHER],
    values: [T; ROWS_TOGETHER],
    line: &[L::Vector],
) {
    let line = &line[..V];
    for r in 0..ROWS_TOGETHER {
        for v in 0..V {
            sums[r][v] = lanes.mul_add(lanes.splat(values[r]), line[v], sums[r][v]);
        }
    }
}
