//! The dictionary step of every method, when values are missing.
//!
//! Each feature then has its own `AᵀA`, which would be too much to keep. But one atom `d` alone
//! minimises `Σ ½·w·d² − t·d` over the features, where the *weight* `w` sums `a²`, and the *target*
//! `t` sums `a·(r + a·d)`, over the signals in which the feature is observed. So atoms are refitted
//! in turn, on residuals `r` that are kept up to date.

use super::kernels::{Codes, Recode, Sums};
use crate::Method;
use crate::constraint::Constraint;
use crate::ksvd::power_steps;
use crate::learner::Settings;
use crate::shards::{Scales, Shards};
use deepdict_coders::{Coder, Penalty};
use deepdict_core::{Matrix, Real, SparseCodes, View, linalg};

/// MOD's rounds over the atoms. Each costs about as much as coding; more gain less than that.
const MOD_SWEEPS: usize = 3;
/// The share of an atom's mean weight with which each entry holds on to its old value. It decides
/// the entries that hardly any user observes, and moves no minimum.
const DAMPING: f64 = 0.01;
/// Newton's method gains digits so fast that it never needs these.
const MOST_NEWTON_STEPS: usize = 50;

/// What online learning remembers of earlier batches.
#[derive(Clone)]
pub(crate) struct Past {
    targets: Matrix<f64>,
    weights: Matrix<f64>,
}

impl Past {
    pub fn new(atoms: usize, features: usize) -> Self {
        Self { targets: Matrix::zeros(atoms, features), weights: Matrix::zeros(atoms, features) }
    }

    pub fn numbers(&mut self) -> [&mut [f64]; 2] {
        [self.targets.values_mut(), self.weights.values_mut()]
    }

    /// Drops an atom's past, once another has taken its place.
    pub fn forget(&mut self, atom: usize) {
        self.targets.row_mut(atom).fill(0.0);
        self.weights.row_mut(atom).fill(0.0);
    }
}

/// Refits every atom. Returns the new atoms and the squared error on the old ones.
///
/// For online learning the signals are added to `past`, each counting so many times.
pub(crate) fn update<T: Real>(
    settings: &Settings,
    shards: &mut Shards<T>,
    (signals, longest): (View<T>, f64),
    codes: &SparseCodes<T>,
    given: View<T>,
    past: Option<(&mut Past, f64)>,
) -> (Matrix<T>, f64) {
    let (constraint, penalty) = (settings.constraint(), settings.coder.penalty());
    let scales = Scales::new::<T>(longest, constraint.unit);
    let mut atoms = scales.padded(given);
    let error = shards.fill(signals, codes, atoms.view(), scales);
    let refits_codes =
        matches!(settings.method, Method::Ksvd | Method::ExactKsvd) && constraint.unit;
    let penalty = refits_codes.then_some(Penalty { l1: penalty.l1 * scales.codes, ..penalty });
    let features = given.columns();
    let mut step = Step { shards, past, scales, constraint, penalty, features };
    // Inside the pool, a handover costs a microsecond and not a wake-up.
    rayon::scope(|_| {
        for _ in 0..if settings.method == Method::Mod { MOD_SWEEPS } else { 1 } {
            for atom in 0..atoms.rows() {
                power_steps(settings.method, || step.refit(atom, atoms.row_mut(atom)));
            }
        }
    });
    (scales.unpadded(&atoms, features), error)
}

struct Step<'a, T> {
    shards: &'a mut Shards<T>,
    past: Option<(&'a mut Past, f64)>,
    scales: Scales,
    constraint: Constraint,
    /// The penalty on the scaled codes, if they are refitted with their atom.
    penalty: Option<Penalty>,
    features: usize,
}

impl<T: Real> Step<'_, T> {
    /// Gives an atom its best value, and returns the cosine of its turn.
    fn refit(&mut self, atom: usize, row: &mut [T]) -> T {
        if self.shards.using(atom).next().is_none() {
            return T::one();
        }
        let old: Vec<f64> =
            row[..self.features].iter().map(|x| x.wide() / self.scales.atoms).collect();
        let (mut best, weights) = self.sums(atom, &old);
        minimise(&mut best, weights, &old, self.constraint);
        // A short atom is stretched, and its codes shrink to match, which lowers any penalty.
        let length = if self.constraint.unit { linalg::normalise(&mut best) } else { 1.0 };
        if length == 0.0 || !best.iter().all(|x| x.is_finite()) {
            return T::one();
        }
        if let Some((past, _)) = &mut self.past {
            past.targets.row_mut(atom).iter_mut().for_each(|target| *target *= length);
            past.weights.row_mut(atom).iter_mut().for_each(|weight| *weight *= length * length);
        }
        let mut new = vec![T::zero(); row.len()];
        new.iter_mut().zip(&best).for_each(|(to, x)| *to = T::of(x * self.scales.atoms));
        let codes = self.penalty.map_or(Codes::Scaled(length), Codes::Refitted);
        let (old, new) = (&*row, &new[..]);
        self.shards.for_users(atom, |shard| T::dispatch(Recode { shard, atom, old, new, codes }));
        let cosine = if self.penalty.is_some() { linalg::dot(old, new) } else { T::one() };
        row.copy_from_slice(new);
        cosine
    }

    /// An atom's targets and weights, in the units of the given signals.
    fn sums(&mut self, atom: usize, old: &[f64]) -> (Vec<f64>, Vec<f64>) {
        self.shards.for_users(atom, |shard| T::dispatch(Sums { shard, atom }));
        let (mut targets, mut weights) = (vec![0.0; self.features], vec![0.0; self.features]);
        for shard in self.shards.using(atom) {
            targets.iter_mut().zip(&shard.descent[..]).for_each(|(sum, x)| *sum += x.wide());
            weights.iter_mut().zip(&shard.weights[..]).for_each(|(sum, x)| *sum += x.wide());
        }
        let per_code = self.scales.codes.recip();
        let per_signal = self.scales.signals().recip();
        for ((target, weight), old) in targets.iter_mut().zip(&mut weights).zip(old) {
            *weight *= per_code * per_code;
            *target = *target * per_code * per_signal + *weight * old;
        }
        if let Some((past, times)) = &mut self.past {
            for (sums, own) in
                [(&mut past.targets, &mut targets), (&mut past.weights, &mut weights)]
            {
                linalg::add_scaled(sums.row_mut(atom), *times, own);
                own.copy_from_slice(sums.row(atom));
            }
        }
        (targets, weights)
    }
}

/// Turns `targets` into the best atom, of length at most 1 if atoms are unit: `t / (w + λ)`, where
/// `λ ≥ 0` is the multiplier of that bound.
fn minimise(targets: &mut [f64], mut weights: Vec<f64>, old: &[f64], constraint: Constraint) {
    let per_mean = weights.len() as f64 / weights.iter().sum::<f64>();
    if !per_mean.is_finite() {
        return targets.copy_from_slice(old);
    }
    for ((target, weight), old) in targets.iter_mut().zip(&mut weights).zip(old) {
        (*target, *weight) = (*target * per_mean + DAMPING * old, *weight * per_mean + DAMPING);
    }
    constraint.clip(targets);
    let mut multiplier = 0.0;
    // Newton's method on 1/‖d‖, which is nearly linear in λ (Moré and Sorensen, 1983).
    for _ in 0..if constraint.unit { MOST_NEWTON_STEPS } else { 0 } {
        let (mut square, mut slope) = (0.0, 0.0);
        for (target, weight) in targets.iter().zip(&weights) {
            let inverse = (weight + multiplier).recip();
            square += (target * inverse).powi(2);
            slope += (target * inverse).powi(2) * inverse;
        }
        if square <= 1.0 + 1e-9 {
            break;
        }
        multiplier += (square.sqrt() - 1.0) * square / slope;
    }
    targets.iter_mut().zip(&weights).for_each(|(target, weight)| *target /= weight + multiplier);
}
