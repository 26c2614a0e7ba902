//! scikit-learn's `DictionaryLearning`, and the settings that it shares with the mini-batch kind.

use super::Coding;
use crate::error::require;
use crate::learners::{Method, Start};
use crate::{
    AnyCoder, Coder, Dictionary, Error, Learner, Matrix, Progress, Real, Result, Silent, View,
};
use deepdict_core::check;

/// What is to be learned.
#[derive(Clone, Debug)]
pub struct Learning {
    /// How many atoms; by default as many as there are features.
    pub atoms: Option<usize>,
    /// How signals are coded meanwhile: by the lasso or by pursuit.
    pub coding: Coding,
    /// The first atoms. Any too many are left out, and any too few are drawn from the signals.
    pub start: Option<Matrix<f64>>,
    /// Whether the atoms are held at zero or above.
    pub positive_atoms: bool,
    /// Seeds the first atoms and the order of the signals.
    pub seed: u64,
}

/// What [`Learning::fit`] found.
#[derive(Clone, Debug)]
pub struct Factorised<T> {
    /// Atoms × features.
    pub atoms: Matrix<T>,
    /// The objective after each iteration, summed over the signals.
    pub errors: Vec<f64>,
    /// Whether every code is zero, so that nothing was learned. scikit-learn takes that for a result.
    pub is_idle: bool,
}

impl Learning {
    /// Makes at most `passes` over the signals, until one changes the objective by less than the
    /// share `tolerance`.
    pub fn fit<T: Real>(
        &self,
        signals: View<T>,
        method: Method,
        (passes, tolerance): (usize, f64),
        progress: &mut dyn Progress,
    ) -> Result<Factorised<T>> {
        require!(method != Method::Online, "`method` is 'online', which is the mini-batch learner");
        let features = signals.columns();
        // scikit-learn's default is below what `f32` can resolve. There any rise stops learning too.
        let least = if tolerance > 0.0 { 4.0 * T::epsilon().wide() } else { tolerance };
        let learner = self.learner(method, features)?.tolerance(tolerance.max(least));
        if passes == 0 {
            return Ok(Factorised {
                atoms: self.untouched(signals)?,
                errors: Vec::new(),
                is_idle: false,
            });
        }
        let (learned, failure) =
            match learner.clone().iterations(passes).fit_with(signals, progress) {
                Err(error @ deepdict_core::Error::Numerical(_)) => {
                    (learner.iterations(0).fit(signals)?, Some(error))
                }
                other => (other?, None),
            };
        let codes = self.coding.sparse(signals, learned.atoms(), &mut Silent)?;
        let is_idle = codes.values().is_empty();
        failure.filter(|_| !is_idle).map_or(Ok(()), Err)?;
        let residuals = learned.residual_norms(signals, &codes)?;
        let last = residuals.iter().map(|norm| 0.5 * norm.wide().powi(2)).sum::<f64>()
            + self.coder(features)?.penalty().of(codes.values());
        // The history has the mean objective before each update.
        let earlier = learned.history.iter().skip(1).map(|mean| mean * signals.rows() as f64);
        let errors = earlier.chain([last]).collect();
        Ok(Factorised { atoms: learned.dictionary.into_matrix(), errors, is_idle })
    }

    /// The result of no iterations: the given atoms as they are, or else the learner's start.
    pub(super) fn untouched<T: Real>(&self, signals: View<T>) -> Result<Matrix<T>> {
        let drawn = self.first_atoms(signals)?;
        let given = self.start.as_ref().filter(|start| start.rows() >= drawn.size());
        Ok(given.map_or(drawn.atoms().cast(), |start| start.view().slice(0..drawn.size()).cast()))
    }

    pub(super) fn first_atoms<T: Real>(&self, signals: View<T>) -> Result<Dictionary<T>> {
        Ok(self.learner(Method::Online, signals.columns())?.iterations(0).fit(signals)?.dictionary)
    }

    pub(super) fn coder(&self, features: usize) -> Result<AnyCoder> {
        let Coding { algorithm, nonzeros, .. } = self.coding;
        require!(
            nonzeros.is_none() || algorithm.takes("nonzeros"),
            "`n_nonzero_coefs` applies only to learning with 'omp' or 'ormp'"
        );
        let unfit = || Error::Refused(format!("'{algorithm}' has no objective to learn by"));
        self.coding.coder(features)?.ok_or_else(unfit)
    }

    fn learner(&self, method: Method, features: usize) -> Result<Learner> {
        let atoms = self.atoms.unwrap_or(features);
        self.adjust(Learner::with_method(method, atoms, self.coder(features)?), features)
    }

    pub(super) fn adjust<M>(&self, learner: Learner<M>, features: usize) -> Result<Learner<M>> {
        let mut start = Start::Samples;
        if let Some(given) = &self.start {
            check::size("features in a starting atom, as in a signal", features, given.columns())?;
            let mut atoms =
                Matrix::try_zeros("the atoms", self.atoms.unwrap_or(features), features)?;
            atoms.values_mut().iter_mut().zip(given.values()).for_each(|(to, &value)| *to = value);
            start = Start::Given(Dictionary::new(atoms)?);
        }
        let learner = learner.nonnegative_atoms(self.positive_atoms).missing(self.coding.missing);
        Ok(learner.start(start).seed(self.seed))
    }
}
