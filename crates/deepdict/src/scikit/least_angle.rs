//! Least-angle regression (Efron, Hastie, Johnstone and Tibshirani, 2004), without the lasso's
//! rule that drops an atom.
//!
//! The fit moves so that the chosen atoms' correlations with the residual fall together, and an
//! atom joins when its own is as large. The chosen atoms are orthogonalised one by one, and each
//! new direction is kept as its products with all atoms.

use crate::{Matrix, Real, Result, View};
use deepdict_core::{check, linalg, simd};

/// Above this many atoms, a Gram matrix in `f64` would pass 512 MiB.
const MOST_GRAM_ATOMS: usize = 1 << 13;
/// An atom with less than this share of its square outside the others' span is one of their
/// combinations: some thousands of roundings in `f64`.
const DEPENDENT: f64 = 1e-12;
/// A correlation that falls within this of the chosen ones' rate never meets them, but for rounding.
const PARALLEL: f64 = 1e-9;

pub(super) struct LeastAngle {
    /// Divided by `unit`, so that their squares neither overflow nor vanish.
    atoms: Matrix<f64>,
    unit: f64,
    gram: Option<Matrix<f64>>,
    steps: usize,
}

impl LeastAngle {
    /// Takes at most `steps` atoms for each of so many `signals`.
    pub fn new<T: Real>(atoms: View<T>, steps: usize, signals: usize) -> Result<Self> {
        check::that(steps > 0, "nonzeros", steps, "at least 1")?;
        let (count, mut atoms) = (atoms.rows(), atoms.cast::<f64>());
        let unit = atoms.values().iter().fold(f64::MIN_POSITIVE, |most, x| most.max(x.abs()));
        atoms.values_mut().iter_mut().for_each(|value| *value /= unit);
        let steps = steps.min(count).min(atoms.columns());
        let repays = count <= MOST_GRAM_ATOMS && signals.saturating_mul(steps) >= count;
        let gram = repays.then(|| linalg::product(&atoms, atoms.view().t()));
        Ok(Self { atoms, unit, gram, steps })
    }

    /// Writes the signals' codes over zeros.
    pub fn solve<T: Real>(&self, signals: View<T>, out: &mut [T]) {
        let count = self.atoms.rows();
        let mut correlations = vec![0.0; out.len()];
        linalg::multiply_into(&mut correlations, &signals.cast::<f64>(), self.atoms.view().t());
        let mut path = Path::default();
        for (correlations, codes) in correlations.chunks_mut(count).zip(out.chunks_mut(count)) {
            simd::vectorised(
                #[inline(always)]
                || path.follow(self, correlations),
            );
            path.write(codes, self.unit);
        }
    }
}

/// A chosen atom, and its direction in the orthonormal basis.
struct Chosen {
    atom: usize,
    /// How fast the fit moves along the direction, as the correlations fall by 1.
    speed: f64,
    /// How far it has moved.
    distance: f64,
}

#[derive(Default)]
struct Path {
    chosen: Vec<Chosen>,
    /// Chosen × atoms: each direction's products with the atoms.
    directions: Vec<f64>,
    /// How fast each atom's correlation falls.
    rates: Vec<f64>,
    /// For each atom, how far the correlations would fall before it joins.
    falls: Vec<f64>,
    /// The chosen atoms, and those found to depend on them.
    barred: Vec<usize>,
}

impl Path {
    #[inline(always)]
    fn follow(&mut self, solver: &LeastAngle, correlations: &mut [f64]) {
        let count = correlations.len();
        self.chosen.clear();
        self.directions.clear();
        self.barred.clear();
        self.rates.clear();
        self.rates.resize(count, 0.0);
        self.falls.resize(count, 0.0);
        let first = correlations.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
        let mut next = correlations.iter().position(|value| value.abs() == first);
        let mut level = first;
        while let Some(atom) = next.filter(|_| level > DEPENDENT * first) {
            self.admit(solver, atom, correlations[atom].signum());
            let (fall, joining) = self.next_event(correlations, level);
            linalg::add_scaled(correlations, -fall, &self.rates);
            self.chosen.iter_mut().for_each(|chosen| chosen.distance += fall * chosen.speed);
            level -= fall;
            next = joining.filter(|_| self.chosen.len() < solver.steps);
        }
    }

    #[inline(always)]
    fn admit(&mut self, solver: &LeastAngle, atom: usize, sign: f64) {
        let (count, start) = (self.rates.len(), self.directions.len());
        self.barred.push(atom);
        match &solver.gram {
            Some(gram) => self.directions.extend_from_slice(gram.row(atom)),
            None => {
                self.directions.resize(start + count, 0.0);
                let atoms = solver.atoms.view();
                linalg::multiply_into(
                    &mut self.directions[start..],
                    atoms,
                    atoms.slice(atom..atom + 1).t(),
                );
            }
        }
        let (earlier, new) = self.directions.split_at_mut(start);
        let square = new[atom];
        for direction in earlier.chunks_exact(count) {
            linalg::add_scaled(new, -direction[atom], direction);
        }
        if new[atom] <= DEPENDENT * square {
            return self.directions.truncate(start);
        }
        let scale = new[atom].sqrt().recip();
        new.iter_mut().for_each(|value| *value *= scale);
        let speed = (sign - self.rates[atom]) * scale;
        linalg::add_scaled(&mut self.rates, speed, new);
        self.chosen.push(Chosen { atom, speed, distance: 0.0 });
    }

    /// How far the chosen correlations fall from `level`, and the atom that then joins, if any.
    #[inline(always)]
    fn next_event(&mut self, correlations: &[f64], level: f64) -> (f64, Option<usize>) {
        let meets = |gap: f64, closing: f64| if closing > PARALLEL { gap / closing } else { level };
        for ((fall, &value), &rate) in self.falls.iter_mut().zip(correlations).zip(&self.rates) {
            *fall = meets(level - value, 1.0 - rate).min(meets(level + value, 1.0 + rate));
        }
        self.barred.iter().for_each(|&atom| self.falls[atom] = level);
        let (mut least, mut joining) = (level, None);
        for (atom, &fall) in self.falls.iter().enumerate() {
            if fall < least {
                (least, joining) = (fall, Some(atom));
            }
        }
        (least.max(0.0), joining)
    }

    /// Turns distances along the directions into codes, by back substitution.
    fn write<T: Real>(&mut self, codes: &mut [T], unit: f64) {
        for (at, direction) in self.directions.chunks_exact(codes.len()).enumerate().rev() {
            let (own, later) = self.chosen.split_at_mut(at + 1);
            let taken: f64 = later.iter().map(|code| code.distance * direction[code.atom]).sum();
            let own = &mut own[at];
            own.distance = (own.distance - taken) / direction[own.atom];
            codes[own.atom] = T::of(own.distance / unit);
        }
    }
}
