//! The atoms that learning begins with.

use crate::singular;
use deepdict_core::{Dictionary, Matrix, Real, Result, View, check, linalg, random};

/// Where a learner's first atoms come from. They are scaled to unit length.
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

impl<T: Real> From<&Dictionary<T>> for Start {
    fn from(dictionary: &Dictionary<T>) -> Self {
        Self::Given(dictionary.widened())
    }
}

impl Start {
    pub(crate) fn dictionary<T: Real>(
        &self,
        signals: View<T>,
        count: usize,
        seed: u64,
    ) -> Result<Dictionary<T>> {
        let mut atoms = match self {
            Self::Samples => Matrix::zeros(count, signals.columns()),
            Self::SingularVectors => singular::leading_vectors(signals, count)?,
            Self::Given(given) => {
                check::size("atoms in the starting dictionary", count, given.size())?;
                let what = "features in a starting atom, as in a signal (both are rows)";
                check::size(what, signals.columns(), given.features())?;
                given.atoms().cast()
            }
        };
        let empty: Vec<usize> =
            (0..count).filter(|&atom| linalg::normalise(atoms.row_mut(atom)) == 0.0).collect();
        if !empty.is_empty() {
            let mut generator = random::stream(seed, 0);
            let order = random::permutation(signals.rows(), &mut generator);
            let mut samples =
                order.iter().map(|&row| signals.row(row)).filter(|row| linalg::norm(row) > 0.0);
            for atom in empty {
                let (atom, sample) = (atoms.row_mut(atom), samples.next());
                for (feature, value) in atom.iter_mut().enumerate() {
                    *value = sample
                        .map_or_else(|| random::normal(&mut generator), |row| row[feature].wide());
                }
                linalg::normalise(atom);
            }
        }
        Dictionary::new(atoms.view().cast())
    }
}
