//! The atoms that learning begins with.

use crate::constraint::Constraint;
use crate::{sampling, singular};
use deepdict_core::{Dictionary, Matrix, Real, Result, Signals, Team, check, random};

/// Among many signals, the search for nonzero ones ends after this many for each atom.
const DRAWS: usize = 256;

/// Where a learner's first atoms come from. They are scaled to unit length, unless codes add up
/// to 1. For non-negative atoms, the larger of each one's positive and negative parts is kept.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Start {
    /// Nonzero signals drawn at random, then Gaussian atoms if those run out.
    #[default]
    Samples,
    /// The leading right singular vectors of the (uncentred) signals, each on the side of the
    /// signals' mean, then samples if there are more atoms than the signals' rank.
    SingularVectors,
    /// These atoms: a warm start. Zero atoms are filled from the samples.
    Given(Dictionary<f64>),
}

deepdict_core::choice! {
    /// A [`Start`] that needs no atoms, as a config or a user names it.
    #[derive(Default)]
    pub enum StartKind("start") {
        /// Signals drawn at random.
        #[default]
        Samples = "samples",
        /// The leading singular vectors of the signals.
        SingularVectors = "singular-vectors",
    }
}

impl From<StartKind> for Start {
    fn from(kind: StartKind) -> Self {
        match kind {
            StartKind::Samples => Self::Samples,
            StartKind::SingularVectors => Self::SingularVectors,
        }
    }
}

impl<T: Real> From<&Dictionary<T>> for Start {
    fn from(dictionary: &Dictionary<T>) -> Self {
        Self::Given(dictionary.widened())
    }
}

impl Start {
    pub(crate) fn dictionary<T: Real>(
        &self,
        signals: &dyn Signals<T>,
        count: usize,
        constraint: Constraint,
        seed: u64,
        team: &dyn Team,
    ) -> Result<Dictionary<T>> {
        let mut atoms = match self {
            Self::Samples => Matrix::zeros(count, signals.columns()),
            Self::SingularVectors => singular::leading_vectors(signals, count, team)?,
            Self::Given(given) => {
                check::size("atoms in the starting dictionary", count, given.size())?;
                let what = "features in a starting atom, as in a signal (both are rows)";
                check::size(what, signals.columns(), given.features())?;
                given.atoms().cast()
            }
        };
        let empty: Vec<usize> =
            (0..count).filter(|&atom| !constraint.adopt(atoms.row_mut(atom))).collect();
        if !empty.is_empty() {
            let mut generator = random::stream(seed, 0);
            let order = sampling::draw(signals, DRAWS * empty.len(), &mut generator);
            let mut order = order.into_iter();
            for atom in empty {
                let atom = atoms.row_mut(atom);
                while !constraint.adopt(atom) {
                    match order.next().map(|row| sampling::select(signals, &[row])).transpose()? {
                        Some(sample) => atom.copy_from_slice(sample.view().cast().values()),
                        None => atom.fill_with(|| random::normal(&mut generator)),
                    }
                }
            }
        }
        Dictionary::new(atoms.view().cast())
    }
}
