//! What pursuit does for one signal, with or without the Gram matrix.

use super::Omp;
use crate::atoms::Atoms;
use crate::scan::{Best, Block, blocks};
use crate::tile::{Output, Tile, is_single, keep_observed};
use deepdict_core::simd::Lanes;
use deepdict_core::{Real, linalg};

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
    signal: usize,
    steps: usize,
    energy: f64,
    remaining: f64,
    /// The squared residual bound, or minus infinity.
    bound: f64,
    spent_below: f64,
    /// The least squared distance of a usable atom from the span of the chosen ones.
    least_pivot: T,
    smallest_pivot: T,
    doubtful: bool,
}

impl<T: Real> Pursuit<T> {
    /// Starts on a signal, and says whether it needs any atom.
    #[inline(always)]
    pub fn start(&mut self, coder: &Omp, steps: usize, tile: &Tile<T>, signal: usize) -> bool {
        self.signal = signal;
        self.factor.clear();
        self.atoms.clear();
        self.coordinates.clear();
        self.energy = tile.norms[signal].powi(2);
        self.spent_below = if tile.is_widened() { 1e-13 * self.energy } else { f64::NEG_INFINITY };
        // Codes grow as the root of a pivot shrinks, and so does the harm of rounding them to `f32`.
        let least_in_double = if tile.is_widened() { 1e-9 } else { 1e-12 };
        self.least_pivot = T::of(if is_single::<T>() { 1e-4 } else { least_in_double });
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
        // Below this, a signal that came as `f32` has only its rounding errors left.
        let spent = self.remaining < self.spent_below;
        self.remaining > self.bound && self.len() < self.steps && !spent
    }

    /// Adds an atom, whose coordinates along the earlier ones have been appended to `factor`.
    /// `pivot` is its squared distance from their span.
    ///
    /// If another atom is wanted, returns what scales the orthogonalised atom to unit length
    /// and the signal's coordinate along it.
    #[inline(always)]
    pub fn add(&mut self, atom: usize, correlation: T, pivot: T) -> Option<(T, T)> {
        self.next = None;
        self.smallest_pivot = self.smallest_pivot.min(pivot);
        let wary = !is_single::<T>() && self.smallest_pivot < T::of(1e-2);
        if pivot < self.least_pivot * if wary { self.amplification() } else { T::one() } {
            self.doubtful = true;
            return None;
        }
        let inverse = pivot.sqrt().recip();
        let coordinate = correlation * inverse;
        self.factor.push(inverse);
        self.atoms.push(atom as u32);
        self.coordinates.push(coordinate);
        self.remaining -= coordinate.wide().powi(2);
        self.goes_on().then_some((inverse, coordinate))
    }

    /// How much the chosen atoms magnify errors in the pivot of the atom being added.
    #[cold]
    fn amplification(&self) -> T {
        let mut weights = self.factor[self.factor.len() - self.len()..].to_vec();
        T::one() + back_substitute(&self.factor, &mut weights)
    }

    /// Turns the coordinates into codes by back-substitution, and hands them in.
    #[inline(always)]
    pub fn finish(
        &mut self,
        coder: &Omp,
        (atoms, tile): (&Atoms<T>, &Tile<T>),
        output: &mut Output<T>,
    ) {
        let square = back_substitute(&self.factor, &mut self.coordinates);
        let squared_error = 4.0 * (T::epsilon().powi(2) * square / self.smallest_pivot).wide();
        let precise =
            squared_error <= 1e-12 * self.energy + 1e-5 * (self.remaining - self.slack()).max(0.0);
        let reached = coder.max_residual.is_none()
            || coder.nonzeros == Some(self.len())
            || self.remaining <= self.bound + self.slack().max(1e-12 * self.energy);
        // Where `f32` sees nothing left to fit, it may just be unable to see it.
        let blind = self.remaining < 2.0 * self.slack()
            || (self.len() < self.steps && self.remaining > self.bound);
        let trusted =
            !is_single::<T>() || (precise && !self.doubtful && (!blind || self.fits(atoms, tile)));
        output.push(&self.atoms, &self.coordinates, reached && trusted);
    }

    /// Whether the codes leave a residual within the bound, or of the size of rounding errors.
    #[inline(always)]
    fn fits(&self, atoms: &Atoms<T>, tile: &Tile<T>) -> bool {
        let mut residual = tile.signals().row(self.signal).to_vec();
        for (&atom, &code) in self.atoms.iter().zip(&self.coordinates) {
            let code = T::of(code.wide() * atoms.scales[atom as usize]);
            linalg::add_scaled(&mut residual, -code, atoms.given.atoms().row(atom as usize));
        }
        keep_observed(&mut residual, tile.observed(self.signal));
        linalg::dot(&residual, &residual).wide() <= self.bound.max(2e-12 * self.energy)
    }

    /// Starts a search for the next atom.
    #[inline(always)]
    pub fn search<L: Lanes<T>>(&self, lanes: L) -> Search<T, L> {
        let noise = T::of(-16.0 * self.energy) * T::epsilon().powi(2);
        Search {
            lanes,
            best: Best::new(lanes),
            noise: lanes.splat(noise),
            least_pivot: self.least_pivot,
        }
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

/// Turns coordinates along the orthogonalised atoms into weights of the atoms, and returns the
/// sum of their squares.
#[inline(always)]
fn back_substitute<T: Real>(factor: &[T], values: &mut [T]) -> T {
    let mut square = T::zero();
    for step in (0..values.len()).rev() {
        let row = &factor[step * (step + 1) / 2..][..=step];
        let weight = values[step] * row[step];
        values[step] = weight;
        square += weight * weight;
        values[..step].iter_mut().zip(row).for_each(|(value, &entry)| *value -= weight * entry);
    }
    square
}

/// A search for the highest squared correlation, less rounding noise, over a squared length.
pub(super) struct Search<T, L: Lanes<T>> {
    lanes: L,
    best: Best<T, L>,
    noise: L::Vector,
    least_pivot: T,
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
                        lanes.greater(squares[i], lanes.splat(self.least_pivot * T::of(2.0)));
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
