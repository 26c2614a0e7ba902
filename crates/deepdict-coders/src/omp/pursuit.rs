//! What pursuit does for one signal, with or without the Gram matrix.

use super::Omp;
use crate::scan::{Best, Block, blocks};
use crate::tile::{Output, Tile, is_single};
use deepdict_core::Real;
use deepdict_core::simd::Lanes;

/// The least squared distance of a usable atom from the span of the chosen ones.
#[inline(always)]
fn least_pivot<T: Real>() -> T {
    T::of(if is_single::<T>() { 1e-4 } else { 1e-11 })
}

/// The chosen atoms of one signal, orthogonalised in turn.
#[derive(Clone, Default)]
pub(super) struct Pursuit<T> {
    /// The atom to add, until the pursuit ends.
    pub next: Option<usize>,
    /// The rows of the chosen atoms' Cholesky factor, packed, with reciprocals on the diagonal.
    pub factor: Vec<T>,
    atoms: Vec<u32>,
    /// The signal's coordinate along each orthogonalised atom.
    coordinates: Vec<T>,
    steps: usize,
    energy: f64,
    remaining: f64,
    /// The squared residual bound, or minus infinity.
    bound: f64,
    smallest_pivot: T,
    doubtful: bool,
}

impl<T: Real> Pursuit<T> {
    /// Starts on a signal, and says whether it needs any atom.
    #[inline(always)]
    pub fn start(&mut self, coder: &Omp, steps: usize, tile: &Tile<T>, signal: usize) -> bool {
        self.factor.clear();
        self.atoms.clear();
        self.coordinates.clear();
        self.energy = tile.norms[signal].powi(2);
        let bound = |norm: f64| (norm * tile.scales[signal]).powi(2);
        self.bound = coder.max_residual.map_or(f64::NEG_INFINITY, bound);
        (self.next, self.steps, self.remaining) = (None, steps, self.energy);
        (self.smallest_pivot, self.doubtful) = (T::one(), false);
        self.goes_on()
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.atoms.len()
    }

    /// How far rounding may have moved `remaining`.
    #[inline(always)]
    fn slack(&self) -> f64 {
        8.0 * T::epsilon().wide() * self.energy
    }

    #[inline(always)]
    fn goes_on(&mut self) -> bool {
        // A near miss matters only where rounding is a noticeable share of the bound.
        let unsure = (self.remaining - self.bound).abs() < self.slack();
        self.doubtful |= unsure && self.slack() > 1e-4 * self.bound;
        self.remaining > self.bound && self.len() < self.steps
    }

    /// Adds an atom, whose coordinates along the earlier ones have been appended to `factor`.
    /// `pivot` is its squared distance from their span.
    ///
    /// If another atom is wanted, returns what scales the orthogonalised atom to unit length
    /// and the signal's coordinate along it.
    #[inline(always)]
    pub fn add(&mut self, atom: usize, correlation: T, pivot: T) -> Option<(T, T)> {
        self.next = None;
        if pivot < least_pivot() {
            self.doubtful = true;
            return None;
        }
        let inverse = pivot.sqrt().recip();
        let coordinate = correlation * inverse;
        self.factor.push(inverse);
        self.atoms.push(atom as u32);
        self.coordinates.push(coordinate);
        self.remaining -= coordinate.wide().powi(2);
        self.smallest_pivot = self.smallest_pivot.min(pivot);
        self.goes_on().then_some((inverse, coordinate))
    }

    /// Turns the coordinates into codes by back-substitution, and hands them in.
    #[inline(always)]
    pub fn finish(&mut self, coder: &Omp, output: &mut Output<T>) {
        let mut square = T::zero();
        for step in (0..self.len()).rev() {
            let row = &self.factor[step * (step + 1) / 2..][..=step];
            let code = self.coordinates[step] * row[step];
            self.coordinates[step] = code;
            square += code * code;
            self.coordinates[..step].iter_mut().zip(row).for_each(|(z, &l)| *z -= code * l);
        }
        let squared_error = 4.0 * (T::epsilon().powi(2) * square / self.smallest_pivot).wide();
        let precise =
            squared_error <= 1e-12 * self.energy + 1e-5 * (self.remaining - self.slack()).max(0.0);
        let reached = coder.max_residual.is_none()
            || coder.nonzeros == Some(self.len())
            || self.remaining <= self.bound + self.slack().max(1e-12 * self.energy);
        let trusted = !is_single::<T>() || (precise && !self.doubtful);
        output.push(&self.atoms, &self.coordinates, reached && trusted);
    }

    /// Starts a search for the next atom.
    #[inline(always)]
    pub fn search<L: Lanes<T>>(&self, lanes: L) -> Search<T, L> {
        let noise = T::of(-16.0 * self.energy) * T::epsilon().powi(2);
        Search { lanes, best: Best::new(lanes), noise: lanes.splat(noise) }
    }

    /// Picks the first atom, given its squared length if that is not 1.
    #[inline(always)]
    pub fn pick_first<L: Lanes<T>>(&mut self, lanes: L, correlations: &[T], squares: Option<&[T]>) {
        let mut search = self.search(lanes);
        for (at, block) in blocks::<T, L>(correlations).iter().enumerate() {
            search.offer(block, squares.map(|squares| &blocks::<T, L>(squares)[at]));
        }
        self.next = search.finish();
    }
}

/// A search for the highest squared correlation, less rounding noise, over a squared length.
pub(super) struct Search<T, L: Lanes<T>> {
    lanes: L,
    best: Best<T, L>,
    noise: L::Vector,
}

impl<T: Real, L: Lanes<T>> Search<T, L> {
    #[inline(always)]
    pub fn offer(&mut self, correlations: &Block<T, L>, squares: Option<&Block<T, L>>) {
        let lanes = self.lanes;
        for i in 0..4 {
            let mut score = lanes.mul_add(correlations[i], correlations[i], self.noise);
            if let Some(squares) = squares {
                score = if is_single::<T>() {
                    // A nearly dependent atom may win, which sends the signal to f64.
                    lanes.div(score, lanes.max(squares[i], lanes.splat(T::of(1e-6))))
                } else {
                    let usable =
                        lanes.greater(squares[i], lanes.splat(least_pivot::<T>() * T::of(2.0)));
                    lanes.select(usable, lanes.div(score, squares[i]), lanes.zero())
                };
            }
            self.best.offer(score);
        }
    }

    /// Removes one direction from a block of atoms, whose components `along` it are given, and
    /// from the signal, whose component is `coordinate`. Then offers the block.
    #[inline(always)]
    pub fn deflate(
        &mut self,
        along: &Block<T, L>,
        coordinate: T,
        correlations: &mut Block<T, L>,
        squares: Option<&mut Block<T, L>>,
    ) {
        crate::scan::subtract(self.lanes, correlations, coordinate, along);
        let Some(squares) = squares else { return self.offer(correlations, None) };
        for i in 0..4 {
            squares[i] = self.lanes.neg_mul_add(along[i], along[i], squares[i]);
        }
        self.offer(correlations, Some(squares));
    }

    #[inline(always)]
    pub fn finish(self) -> Option<usize> {
        self.best.finish().map(|(atom, _)| atom)
    }
}
