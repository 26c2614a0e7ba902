//! What pursuit does for one signal, with or without the Gram matrix.

use super::Omp;
use super::nonnegative::Feasible;
use super::search::Search;
use crate::atoms::Atoms;
use crate::batch::{is_single, keep_observed};
use crate::scan::{Best, blocks};
use crate::tile::{Output, Tile};
use deepdict_core::simd::Lanes;
use deepdict_core::{Real, linalg};

/// The least squared distance of a usable atom from the span of the chosen ones. Below it, a pivot
/// keeps only three or four of its digits.
const LEAST_PIVOT_F32: f64 = 1e-4;
const LEAST_PIVOT_F64: f64 = 1e-12;
/// For codes that go back to `f32`. They grow as the root of a pivot shrinks, and so does the harm
/// of rounding them.
const LEAST_PIVOT_WIDENED: f64 = 1e-9;
/// After a pivot this small, the error that earlier atoms add to later pivots is worth computing.
const AMPLIFYING_PIVOT: f64 = 1e-2;
/// The share of its energy that is only rounding in a signal that came as `f32`: about 8ε².
const F32_ROUNDING_ENERGY: f64 = 1e-13;
/// A residual with this share of the signal's energy, a millionth of its length, counts as none.
const NEGLIGIBLE_ENERGY: f64 = 1e-12;
/// The share of the squared residual that rounding of the codes may add to it.
const ALLOWED_EXCESS: f64 = 1e-5;
/// The share of the squared bound by which rounding may misjudge the last step.
const ALLOWED_MISS: f64 = 1e-4;

/// A correlation within so many roundings of the signal's length is none.
const NOISE_EPSILONS: f64 = 4.0;
/// Non-negative pursuit ordinarily ends for want of a positive correlation, so it needs a margin
/// that the rounding left in the chosen atoms' correlations does not pass.
const NONNEGATIVE_NOISE_EPSILONS: f64 = 32.0;
/// Correlations within that margin cannot lower a residual with this share of the energy.
const EVIDENT_ENERGY: f64 = 1e-4;
/// More atoms leaving than this, for each one allowed, means that rounding has caused a cycle.
const MOST_DEPARTURES: usize = 16;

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
    /// The signal's squared length.
    energy: f64,
    /// The squared residual, by subtraction from `energy`.
    remaining: f64,
    /// The squared residual bound, or minus infinity.
    bound: f64,
    /// Below this, a signal that came as `f32` has only its rounding errors left.
    spent_below: f64,
    /// The least squared distance of a usable atom from the span of the chosen ones.
    least_pivot: T,
    smallest_pivot: T,
    /// Whether rounding may have decided where the pursuit ended.
    doubtful: bool,
    nonnegative: bool,
    feasible: Feasible<T>,
    fit: Vec<T>,
    /// Set when an atom has left. The worker takes it, and restores its first correlations.
    pub restarted: bool,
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
        self.spent_below =
            if tile.is_widened() { F32_ROUNDING_ENERGY * self.energy } else { f64::NEG_INFINITY };
        let least_in_double = if tile.is_widened() { LEAST_PIVOT_WIDENED } else { LEAST_PIVOT_F64 };
        self.least_pivot = T::of(if is_single::<T>() { LEAST_PIVOT_F32 } else { least_in_double });
        let bound = |norm: f64| (norm * tile.scales[signal]).powi(2);
        self.bound = coder.max_residual.map_or(f64::NEG_INFINITY, bound);
        (self.next, self.steps, self.remaining) = (None, steps, self.energy);
        (self.smallest_pivot, self.doubtful) = (T::one(), false);
        self.nonnegative = coder.nonnegative;
        self.feasible.clear();
        self.goes_on()
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.atoms.len()
    }

    #[inline(always)]
    pub fn atoms(&self) -> &[u32] {
        &self.atoms
    }

    /// A chosen atom's row of `factor`, and the signal's coordinate along its direction.
    #[inline(always)]
    pub fn step(&self, step: usize) -> (&[T], T) {
        (factor_row(&self.factor, step), self.coordinates[step])
    }

    /// The atoms that stay after a restart.
    pub fn kept(&self) -> &[u32] {
        self.feasible.solution().0
    }

    /// Grows whenever an atom enters or leaves.
    pub fn changes(&self) -> usize {
        self.len() + 2 * self.feasible.departures
    }

    /// Whether an atom with this correlation and squared distance from the span is worth adding.
    #[inline(always)]
    pub fn would_take(&self, correlation: T, pivot: T) -> bool {
        let size = if self.nonnegative { correlation } else { correlation.abs() };
        self.feasible.dictated(self.len()).is_some()
            || (size * size.abs() > self.noise() && pivot > self.least_pivot)
    }

    /// The squared correlation that rounding alone can give.
    #[inline(always)]
    fn noise(&self) -> T {
        let roundings = if self.nonnegative { NONNEGATIVE_NOISE_EPSILONS } else { NOISE_EPSILONS };
        T::of(roundings * roundings * self.energy) * T::epsilon().powi(2)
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
        self.doubtful |= unsure && self.slack() > ALLOWED_MISS * self.bound;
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
        let wary = !is_single::<T>() && self.smallest_pivot < T::of(AMPLIFYING_PIVOT);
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
        let wanted = if self.nonnegative { self.keep_nonnegative() } else { self.goes_on() };
        wanted.then_some((inverse, coordinate))
    }

    /// Says whether to go on from the atoms chosen. If their fit has a negative code, starts again
    /// without one of them.
    #[inline(never)]
    fn keep_nonnegative(&mut self) -> bool {
        if self.feasible.dictated(self.len()).is_some() {
            return true;
        }
        self.fit.clone_from(&self.coordinates);
        back_substitute(&self.factor, &mut self.fit);
        if self.feasible.approach(&self.atoms, &self.fit) {
            return self.goes_on();
        }
        self.factor.clear();
        self.atoms.clear();
        self.coordinates.clear();
        self.remaining = self.energy;
        let cycling = self.feasible.departures > MOST_DEPARTURES * self.steps;
        self.next = self.feasible.dictated(0).filter(|_| !cycling);
        self.restarted = self.next.is_some();
        false
    }

    /// Takes the winner of a search as the next atom, unless that is dictated.
    #[inline(always)]
    pub fn pick<L: Lanes<T>>(&mut self, search: Search<T, L>) {
        self.next = search.best.finish().map(|(atom, _)| atom);
        if self.nonnegative {
            self.next = self.feasible.dictated(self.len()).or(self.next);
        }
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
        if self.nonnegative && self.feasible.dictated(self.len()).is_some() {
            // Rounding ended the pursuit before it had caught up.
            let (atoms, codes) = self.feasible.solution();
            return output.push(atoms, codes, false);
        }
        let square = back_substitute(&self.factor, &mut self.coordinates);
        let reached = coder.max_residual.is_none()
            || coder.nonzeros == Some(self.len())
            || self.remaining <= self.bound + self.slack().max(NEGLIGIBLE_ENERGY * self.energy);
        let trusted = !is_single::<T>() || self.single_suffices(square, atoms, tile);
        output.push(&self.atoms, &self.coordinates, reached && trusted);
    }

    /// Whether `f64` would give no better codes than these, whose squares add up to `square`.
    #[inline(always)]
    fn single_suffices(&self, square: T, atoms: &Atoms<T>, tile: &Tile<T>) -> bool {
        let added_by_rounding = 4.0 * (T::epsilon().powi(2) * square / self.smallest_pivot).wide();
        let surely_left = (self.remaining - self.slack()).max(0.0);
        let precise =
            added_by_rounding <= NEGLIGIBLE_ENERGY * self.energy + ALLOWED_EXCESS * surely_left;
        if self.doubtful || !precise {
            return false;
        }
        // Where `f32` sees nothing left to fit, it may just be unable to see it.
        let residual_unseen = self.remaining < 2.0 * self.slack();
        let no_atom_seen = self.len() < self.steps && self.remaining > self.bound;
        let rightly = self.nonnegative && self.remaining > EVIDENT_ENERGY * self.energy;
        if residual_unseen || (no_atom_seen && !rightly) { self.fits(atoms, tile) } else { true }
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
        self.is_small(linalg::dot(&residual, &residual).wide())
    }

    /// Whether a residual of this squared length leaves nothing to fit.
    #[inline(always)]
    pub fn is_small(&self, square: f64) -> bool {
        square <= self.bound.max(2.0 * NEGLIGIBLE_ENERGY * self.energy)
    }

    /// Starts a search for the next atom.
    #[inline(always)]
    pub fn search<L: Lanes<T>>(&self, lanes: L) -> Search<T, L> {
        Search {
            lanes,
            best: Best::new(lanes),
            noise: lanes.splat(-self.noise()),
            least_pivot: self.least_pivot,
            nonnegative: self.nonnegative,
        }
    }

    /// Picks the first atom, given its squared length if that is not 1.
    #[inline(always)]
    pub fn pick_first<L: Lanes<T>>(&mut self, lanes: L, correlations: &[T], squares: Option<&[T]>) {
        let mut search = self.search(lanes);
        for (at, block) in blocks::<T, L>(correlations).iter().enumerate() {
            search.offer(block, squares.map(|squares| &blocks::<T, L>(squares)[at]));
        }
        self.pick(search);
    }
}

#[inline(always)]
fn factor_row<T>(factor: &[T], step: usize) -> &[T] {
    &factor[step * (step + 1) / 2..][..=step]
}

/// Turns coordinates along the orthogonalised atoms into weights of the atoms, and returns the
/// sum of their squares.
#[inline(always)]
pub(super) fn back_substitute<T: Real>(factor: &[T], values: &mut [T]) -> T {
    let mut square = T::zero();
    for step in (0..values.len()).rev() {
        let row = factor_row(factor, step);
        let weight = values[step] * row[step];
        values[step] = weight;
        square += weight * weight;
        values[..step].iter_mut().zip(row).for_each(|(value, &entry)| *value -= weight * entry);
    }
    square
}
