//! Puts wasted atoms back to work.

use crate::Method;
use crate::constraint::Constraint;
use crate::learner::Settings;
use crate::missing::zero_missing;
use crate::residual::{add_reconstruction, residuals};
use deepdict_coders::Coder;
use deepdict_core::{Matrix, Real, Result, SparseCodes, Team, View, linalg};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Atoms whose inner product is above this repeat each other.
const MOST_COHERENCE: f64 = 0.99;
/// Atoms used less than this share of the average are wasted.
const LEAST_USE: f64 = 0.02;
/// The least valuable atom is drawn again if it is worth less than this share of the median.
const LEAST_VALUE: f64 = 0.25;
/// Online learning compares no more atoms with each other, so that a batch stays linear in them.
const MOST_COMPARED: usize = 2048;
const BLOCK: usize = 512;

/// How much the signals have used each atom.
#[derive(Clone)]
pub(crate) struct Usage {
    signals: f64,
    uses: Vec<f64>,
    energies: Vec<f64>,
}

impl Usage {
    pub fn new(atoms: usize) -> Self {
        Self { signals: 0.0, uses: vec![0.0; atoms], energies: vec![0.0; atoms] }
    }

    pub fn add<T: Real>(&mut self, codes: &SparseCodes<T>) {
        self.signals += codes.rows() as f64;
        for (&atom, code) in codes.indices().iter().zip(codes.values()) {
            self.uses[atom as usize] += 1.0;
            self.energies[atom as usize] += code.wide() * code.wide();
        }
    }

    pub fn numbers(&mut self) -> [&mut [f64]; 3] {
        [std::slice::from_mut(&mut self.signals), &mut self.uses, &mut self.energies]
    }

    /// Replaces this rank's counts by those of all ranks.
    pub fn sum(&mut self, team: &dyn Team) -> Result<()> {
        self.numbers().into_iter().try_for_each(|numbers| team.sum(numbers))
    }

    /// Like [`Self::add`], for all ranks' shares of some codes.
    pub fn add_shares<T: Real>(&mut self, own: &SparseCodes<T>, team: &dyn Team) -> Result<()> {
        if team.rank() > 0 {
            *self = Self::new(self.uses.len());
        }
        self.add(own);
        self.sum(team)
    }

    /// The mean number of uses.
    pub fn mean(&self) -> f64 {
        self.uses.iter().sum::<f64>() / self.uses.len() as f64
    }

    /// The atoms that are hardly used, and the less used of any two that repeat each other.
    /// Opposite atoms are repeats unless codes are non-negative.
    ///
    /// If there are none, `explore` may name the least valuable atom. That frees a sparse
    /// dictionary from the usual local minimum, where one atom stands for two and another is spare.
    pub fn wasted<T: Real>(
        &self,
        atoms: View<T>,
        settings: &Settings,
        explore: bool,
    ) -> Vec<usize> {
        let (count, least) = (atoms.rows(), LEAST_USE * self.mean());
        let mut wasted: Vec<bool> = self.uses.iter().map(|&uses| uses < least).collect();
        let nonnegative = settings.coder.penalty().nonnegative;
        // Atoms in one direction differ if their lengths do.
        if !settings.constraint().unit
            || (settings.method == Method::Online && count > MOST_COMPARED)
        {
            return (0..count).filter(|&atom| wasted[atom]).collect();
        }
        let mut closest = vec![T::zero(); count];
        for first in (0..count).step_by(BLOCK) {
            let earlier = atoms.slice(0..first + BLOCK);
            let products = linalg::product(atoms.slice(first..first + BLOCK), earlier.t());
            for (atom, products) in (first..).zip(products.view().iter()) {
                let cosine = |product: &T| if nonnegative { *product } else { product.abs() };
                let (cosines, mut most) = (products[..atom].iter().map(cosine), T::zero());
                for (closest, cosine) in closest.iter_mut().zip(cosines.clone()) {
                    *closest = if cosine > *closest { cosine } else { *closest };
                    most = if cosine > most { cosine } else { most };
                }
                closest[atom] = most;
                if most.wide() <= MOST_COHERENCE {
                    continue;
                }
                for (other, cosine) in cosines.enumerate() {
                    if cosine.wide() > MOST_COHERENCE && !wasted[atom] && !wasted[other] {
                        let rarer = if self.uses[other] < self.uses[atom] { other } else { atom };
                        wasted[rarer] = true;
                    }
                }
            }
        }
        let sparse = 4.0 * self.mean() < self.signals;
        if explore && sparse && !wasted.contains(&true) {
            return self.least_valuable(&closest).into_iter().collect();
        }
        (0..count).filter(|&atom| wasted[atom]).collect()
    }

    /// An atom is worth the error that its users would gain by moving to the closest other atom.
    fn least_valuable<T: Real>(&self, closest: &[T]) -> Option<usize> {
        let values =
            self.energies.iter().zip(closest).map(|(energy, c)| energy * (1.0 - c.wide().powi(2)));
        let mut values: Vec<(f64, usize)> = values.zip(0..).collect();
        values.sort_by(|a, b| a.0.total_cmp(&b.0));
        (values[0].0 < LEAST_VALUE * values[values.len() / 2].0).then_some(values[0].1)
    }
}

/// Coded signals, from which replacements are drawn.
pub(crate) struct Candidates<'a, T> {
    signals: Matrix<T>,
    codes: &'a SparseCodes<T>,
    residuals: Matrix<T>,
    atoms: View<'a, T>,
}

impl<'a, T: Real> Candidates<'a, T> {
    pub fn new(mut signals: Matrix<T>, codes: &'a SparseCodes<T>, atoms: View<'a, T>) -> Self {
        let residuals = residuals(signals.clone(), codes, atoms);
        zero_missing(signals.values_mut());
        Self { residuals, signals, codes, atoms }
    }

    /// Up to `count` distinct atoms from badly represented signals. Residuals that are mere
    /// rounding are passed over.
    pub fn replacements(&self, count: usize, constraint: Constraint) -> Vec<Vec<T>> {
        let rounding = |row| T::epsilon().wide() * linalg::norm(self.signals.row(row)).powi(2);
        let errors = self.residuals.view().iter().map(|row| linalg::norm(row).powi(2)).enumerate();
        let mut worst: Vec<_> = errors.filter(|&(row, error)| error > rounding(row)).collect();
        // The bits of non-negative floats sort as the floats do, and faster.
        worst.sort_unstable_by_key(|&(row, error)| (Reverse(error.to_bits()), row));
        // An atom's worst signal takes on the errors of all its signals, so overworked atoms are split first.
        let mut worst_of_atom = vec![None; self.atoms.rows()];
        for at in 0..worst.len() {
            if let Some((atom, _)) = self.main_atom(worst[at].0) {
                let leader = *worst_of_atom[atom].get_or_insert(at);
                worst[leader].1 += if leader == at { 0.0 } else { worst[at].1 };
            }
        }
        let ranked =
            worst.iter().enumerate().map(|(at, (_, error))| (error.to_bits(), Reverse(at)));
        let (mut ranked, mut chosen) = (BinaryHeap::from_iter(ranked), Vec::<Vec<T>>::new());
        while chosen.len() < count
            && let Some((_, Reverse(at))) = ranked.pop()
        {
            let Some(atom) = self.atom_for(worst[at].0, constraint) else { continue };
            let taken = |other: &Vec<T>| {
                if constraint.unit { repeats(other, &atom) } else { *other == atom }
            };
            if !chosen.iter().any(taken) {
                chosen.push(atom);
            }
        }
        chosen
    }

    /// The atom with a signal's largest code, and that code.
    fn main_atom(&self, row: usize) -> Option<(usize, T)> {
        let (used, values) = self.codes.row(row);
        let keys = values.iter().map(|code| code.wide().abs().to_bits());
        let larger = |best: (usize, u64), next: (usize, u64)| {
            std::hint::select_unpredictable(next.1 >= best.1, next, best)
        };
        keys.enumerate().reduce(larger).map(|(at, _)| (used[at] as usize, values[at]))
    }

    /// The direction of `r + a·d`, for a signal's residual `r` and its main atom `d` with code `a`:
    /// the atom that would fit it exactly in place of `d`. If that repeats `d`, the direction of `r`.
    /// Where codes add up to 1, it is the signal itself, with missing values filled in.
    fn atom_for(&self, row: usize, constraint: Constraint) -> Option<Vec<T>> {
        let mut residual = self.residuals.row(row).to_vec();
        if !constraint.unit {
            add_reconstruction(&mut residual, T::one(), self.codes.row(row), self.atoms);
        } else if let Some((atom, code)) = self.main_atom(row) {
            let (main, mut exact) = (self.atoms.row(atom), residual.clone());
            linalg::add_scaled(&mut exact, code, main);
            if constraint.adopt(&mut exact) && !repeats(&exact, main) {
                return Some(exact);
            }
        }
        constraint.adopt(&mut residual).then_some(residual)
    }
}

fn repeats<T: Real>(a: &[T], b: &[T]) -> bool {
    linalg::dot(a, b).abs().wide() > MOST_COHERENCE
}
