//! One thread's solver for codes that add up to 1, with the Gram matrix or without.

use super::{Search, Simplex};
use crate::batch::keep_observed;
use crate::scan::{blocks, blocks_mut, subtract};
use crate::tile::{Output, Tile, Worker};
use deepdict_core::simd::{self, Aligned, Kernel, Lanes};
use deepdict_core::{Matrix, Real, Result, linalg};

pub(super) struct Unmixer<'a, T> {
    simplex: &'a Simplex<T>,
    gram: Option<&'a [T]>,
    /// The tile's signals, moved and scaled with the atoms.
    signals: Matrix<T>,
    /// Without the Gram matrix, the residual of each unfinished signal.
    residuals: Matrix<T>,
    /// With the unit atoms.
    correlations: Aligned<T>,
    pulls: Aligned<T>,
    searches: Vec<Search>,
    products: Vec<f64>,
    entering: Vec<T>,
    weights: Vec<T>,
}

impl<'a, T: Real> Unmixer<'a, T> {
    pub fn new(simplex: &'a Simplex<T>, gram: Option<&'a [T]>, rows: usize) -> Self {
        let (features, stride) = (simplex.atoms.features(), simplex.atoms.stride());
        let together = if gram.is_some() { 1 } else { rows };
        Self {
            simplex,
            gram,
            signals: Matrix::zeros(rows, features),
            residuals: Matrix::zeros(together, features),
            correlations: simd::zeros(rows * stride),
            pulls: simd::zeros(together * stride),
            searches: vec![Search::default(); rows],
            products: Vec::new(),
            entering: vec![T::zero(); features],
            weights: Vec::new(),
        }
    }

    #[inline(always)]
    fn begin<L: Lanes<T>>(&mut self, lanes: L, tile: &Tile<T>) {
        let Simplex { centre, scale, atoms, .. } = self.simplex;
        for (signal, search) in self.searches[..tile.len()].iter_mut().enumerate() {
            let (row, size) = (self.signals.row_mut(signal), tile.scales[signal].recip());
            for (to, (x, mean)) in row.iter_mut().zip(tile.signals().row(signal).iter().zip(centre))
            {
                *to = T::of((x.wide() * size - mean.wide()) * scale);
            }
            keep_observed(row, tile.observed(signal));
            search.face.clear();
            (search.norm, search.steps, search.settled) = (linalg::norm_with(lanes, row), 0, false);
        }
        atoms.correlate(self.signals.view().slice(0..tile.len()), &mut self.correlations);
    }

    /// Solves one signal from rows of the Gram matrix.
    #[inline(always)]
    fn solve_by_gram<L: Lanes<T>>(&mut self, lanes: L, gram: &[T], signal: usize) {
        let (simplex, stride) = (self.simplex, self.simplex.atoms.stride());
        let (search, length) =
            (&mut self.searches[signal], |atom: usize| simplex.lengths[atom].wide());
        let correlations = &self.correlations[signal * stride..][..stride];
        let mut next = simplex.pick(lanes, search, correlations);
        while let Some(atom) = next {
            let (face, row) = (&mut search.face, &gram[atom * stride..][..stride]);
            let others = face.atoms.iter().map(|&other| other as usize).chain([atom]);
            self.products.clear();
            self.products
                .extend(others.map(|other| row[other].wide() * length(other) * length(atom)));
            face.enter(atom as u32, correlations[atom].wide() * length(atom), &self.products);

            let weight = |(&atom, code): (&u32, &f64)| T::of(code * length(atom as usize));
            self.weights.clear();
            self.weights.extend(face.atoms.iter().zip(&face.codes).map(weight));
            let (gram, correlations) = (blocks::<T, L>(gram), blocks::<T, L>(correlations));
            for (at, pull) in blocks_mut::<T, L>(&mut self.pulls).iter_mut().enumerate() {
                let mut sum = correlations[at];
                for (&atom, &weight) in face.atoms.iter().zip(&self.weights) {
                    subtract(
                        lanes,
                        &mut sum,
                        weight,
                        &gram[atom as usize * correlations.len() + at],
                    );
                }
                *pull = sum;
            }
            next = simplex.pick(lanes, search, &self.pulls);
        }
    }

    /// Solves the tile with no Gram matrix. Its signals advance together, one product a step.
    #[inline(always)]
    fn solve_by_residuals<L: Lanes<T>>(&mut self, lanes: L, tile: &Tile<T>) {
        let (simplex, stride) = (self.simplex, self.simplex.atoms.stride());
        let centred = simplex.atoms.given.atoms();
        let mut unfinished: Vec<usize> = (0..tile.len()).collect();
        self.pulls.copy_from_slice(&self.correlations);
        while !unfinished.is_empty() {
            for (slot, signal) in std::mem::take(&mut unfinished).into_iter().enumerate() {
                let (search, pulls) =
                    (&mut self.searches[signal], &mut self.pulls[slot * stride..][..stride]);
                for (&atom, code) in search.face.atoms.iter().zip(&search.face.codes) {
                    pulls[atom as usize] -=
                        T::of(simplex.ridge * code * simplex.atoms.scales[atom as usize]);
                }
                let Some(atom) = simplex.pick(lanes, search, pulls) else { continue };
                let (face, values) = (&mut search.face, self.signals.row(signal));
                self.entering.copy_from_slice(centred.row(atom));
                keep_observed(&mut self.entering, tile.observed(signal));
                let product = |row: &[T]| linalg::dot(&self.entering, row).wide();
                self.products.clear();
                self.products
                    .extend(face.atoms.iter().map(|&other| product(centred.row(other as usize))));
                self.products.push(product(&self.entering) + simplex.ridge);
                face.enter(atom as u32, product(values), &self.products);

                let residual = self.residuals.row_mut(unfinished.len());
                residual.copy_from_slice(values);
                for (&atom, &code) in face.atoms.iter().zip(&face.codes) {
                    linalg::add_scaled(residual, T::of(-code), centred.row(atom as usize));
                }
                keep_observed(residual, tile.observed(signal));
                unfinished.push(signal);
            }
            if !unfinished.is_empty() {
                simplex
                    .atoms
                    .correlate(self.residuals.view().slice(0..unfinished.len()), &mut self.pulls);
            }
        }
    }
}

impl<T: Real> Worker<T> for Unmixer<'_, T> {
    fn solve(&mut self, tile: &Tile<T>, output: &mut Output<T>) -> Result<()> {
        T::dispatch(Unmix { worker: self, tile });
        let mut row = Vec::new();
        for Search { face, settled, .. } in &self.searches[..tile.len()] {
            let sum: f64 = face.codes.iter().sum();
            row.extend(
                face.atoms
                    .iter()
                    .zip(&face.codes)
                    .map(|(&atom, code)| (atom, T::of((code / sum).max(0.0)))),
            );
            row.sort_unstable_by_key(|&(atom, _)| atom);
            output.push_unscaled(&row, *settled);
            row.clear();
        }
        Ok(())
    }
}

struct Unmix<'a, 'b, T> {
    worker: &'a mut Unmixer<'b, T>,
    tile: &'a Tile<'a, T>,
}

impl<T: Real> Kernel<T> for Unmix<'_, '_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) {
        let Self { worker, tile } = self;
        worker.begin(lanes, tile);
        let Some(gram) = worker.gram else { return worker.solve_by_residuals(lanes, tile) };
        for signal in 0..tile.len() {
            worker.solve_by_gram(lanes, gram, signal);
        }
    }
}
