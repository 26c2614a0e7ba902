//! K-SVD with labels: D-KSVD and LC-KSVD.

use crate::Ksvd;
use crate::residual::add_reconstruction;
use crate::statistics::Statistics;
use deepdict_classifiers::best_class;
use deepdict_coders::{AnyCoder, Coder};
use deepdict_core::{Dictionary, Matrix, Progress, Real, Result, Silent, View, check, linalg};

/// The weight of `‖W‖²` in the classifier that learning starts from.
const RIDGE: f64 = 0.1;

/// Learns a dictionary and a linear classifier `W` together, by K-SVD on unit-length signals `X`
/// joined to their one-hot labels `H`:
///
/// `min ‖X − AD‖² + α‖Q − AT‖² + β‖H − AW‖²`
///
/// `Q` marks the atoms that belong to each signal's class. It is a linear function of `H`, so its
/// term only adds `α` times the class's number of atoms to `β`, and is computed that way.
///
/// ```
/// use deepdict_learners::{Discriminative, Matrix, Omp};
///
/// let signals = Matrix::<f32>::from_fn(60, 4, |i, j| if j == i % 4 { 1.0 + i as f32 } else { 0.0 });
/// let labels: Vec<u32> = (0..60).map(|i| i % 2).collect();
/// let model = Discriminative::lc_ksvd(4, Omp::nonzeros(1)).fit(&signals, &labels)?;
/// assert_eq!(model.predict(&signals)?, labels);
/// # Ok::<(), deepdict_learners::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Discriminative {
    atoms: usize,
    coder: AnyCoder,
    /// α, if atoms belong to classes.
    consistency: Option<f64>,
    label_weight: f64,
    iterations: usize,
    seed: u64,
}

impl Discriminative {
    /// D-KSVD (Zhang and Li, 2010): no `Q`, and a start from K-SVD on all the signals.
    pub fn d_ksvd(atoms: usize, coder: impl Coder) -> Self {
        let coder = coder.into();
        Self { atoms, coder, consistency: None, label_weight: 1.0, iterations: 10, seed: 0 }
    }

    /// LC-KSVD (Jiang, Lin and Davis, 2013): the classes share the atoms evenly, and each class's
    /// atoms start from K-SVD on its own signals.
    pub fn lc_ksvd(atoms: usize, coder: impl Coder) -> Self {
        Self::d_ksvd(atoms, coder).consistency(0.01)
    }

    /// Sets α (default 0.01), and makes this LC-KSVD.
    pub fn consistency(self, alpha: f64) -> Self {
        Self { consistency: Some(alpha), ..self }
    }

    /// Sets β (default 1).
    pub fn label_weight(self, beta: f64) -> Self {
        Self { label_weight: beta, ..self }
    }

    /// Sets the iterations of the start, and as many again with the labels (default 10).
    pub fn iterations(self, iterations: usize) -> Self {
        Self { iterations, ..self }
    }

    /// Seeds the choice of starting atoms.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Learns from signals × features, with one label from 0 for each row.
    pub fn fit<'a, T: Real>(
        &self,
        signals: impl Into<View<'a, T>>,
        labels: &[u32],
    ) -> Result<DiscriminativeModel<T>> {
        self.fit_with(signals, labels, &mut Silent)
    }

    /// Like [`Self::fit`], reporting the iterations with the labels.
    pub fn fit_with<'a, T: Real>(
        &self,
        signals: impl Into<View<'a, T>>,
        labels: &[u32],
        progress: &mut dyn Progress,
    ) -> Result<DiscriminativeModel<T>> {
        check::non_negative("consistency", self.consistency.unwrap_or(0.0))?;
        check::positive("label_weight", self.label_weight)?;
        let signals = signals.into().unit_rows("signals")?;
        let classes = check::labels(labels, signals.rows())?;
        let (start, shares) = self.start(signals.view(), labels, classes)?;
        let alpha = self.consistency.unwrap_or(0.0);
        let root = |&atoms: &usize| T::of((self.label_weight + alpha * atoms as f64).sqrt());
        let roots: Vec<T> = shares.iter().map(root).collect();
        let mark = |row: usize, class| {
            if labels[row] as usize == class { roots[class] } else { T::zero() }
        };
        let marks = Matrix::from_fn(signals.rows(), classes, mark);

        let mut statistics = Statistics::new(self.atoms, classes);
        statistics.add(marks.view(), &self.coder.prepare(&start)?.encode(&signals)?.codes, 1.0);
        let classifier = statistics.regress(RIDGE)?.view().cast();
        let start = Dictionary::new(side_by_side(start.atoms(), classifier.view()))?;
        let learner = self.ksvd(self.atoms).start(&start).replace_atoms(self.consistency.is_none());
        let joined = learner.fit_with(&side_by_side(signals.view(), marks.view()), progress)?;

        let (joined, features) = (joined.atoms(), signals.columns());
        let mut atoms = Matrix::from_fn(self.atoms, features, |atom, at| joined.row(atom)[at]);
        let mut weights = Matrix::zeros(self.atoms, classes);
        for atom in 0..self.atoms {
            let length = T::of(linalg::normalise(atoms.row_mut(atom))).max(T::epsilon());
            for (class, weight) in weights.row_mut(atom).iter_mut().enumerate() {
                *weight = joined.row(atom)[features + class] / (length * roots[class]);
            }
        }
        Ok(DiscriminativeModel { dictionary: Dictionary::new(atoms)?, weights, coder: self.coder })
    }

    fn ksvd(&self, atoms: usize) -> Ksvd {
        Ksvd::new(atoms, self.coder).iterations(self.iterations).seed(self.seed)
    }

    /// The first atoms, and how many of them belong to each class.
    fn start<T: Real>(
        &self,
        signals: View<T>,
        labels: &[u32],
        classes: usize,
    ) -> Result<(Dictionary<T>, Vec<usize>)> {
        let mut shares = vec![0; classes];
        if self.consistency.is_none() {
            return Ok((self.ksvd(self.atoms).fit(signals)?.dictionary, shares));
        }
        let mut members = vec![Vec::new(); classes];
        labels.iter().enumerate().for_each(|(row, &class)| members[class as usize].push(row));
        let present: Vec<usize> =
            (0..classes).filter(|&class| !members[class].is_empty()).collect();
        let enough = format_args!("at least {}, the number of classes", present.len());
        check::that(self.atoms >= present.len(), "the number of atoms", self.atoms, enough)?;
        let mut values = Vec::new();
        for (rank, &class) in present.iter().enumerate() {
            shares[class] =
                self.atoms / present.len() + usize::from(rank < self.atoms % present.len());
            let own = self.ksvd(shares[class]).fit(&signals.select(&members[class]))?;
            values.extend_from_slice(own.atoms().values());
        }
        Ok((Dictionary::new(Matrix::new(self.atoms, signals.columns(), values)?)?, shares))
    }
}

fn side_by_side<T: Real>(left: View<T>, right: View<T>) -> Matrix<T> {
    Matrix::from_fn(left.rows(), left.columns() + right.columns(), |row, at| {
        left.row(row).get(at).copied().unwrap_or_else(|| right.row(row)[at - left.columns()])
    })
}

/// A fitted [`Discriminative`].
#[derive(Clone, Debug, PartialEq)]
pub struct DiscriminativeModel<T = f32> {
    dictionary: Dictionary<T>,
    weights: Matrix<T>,
    coder: AnyCoder,
}

impl<T: Real> DiscriminativeModel<T> {
    /// Rebuilds a model from its [`Self::dictionary`], its [`Self::weights`] and its coder.
    pub fn new(dictionary: Dictionary<T>, weights: Matrix<T>, coder: impl Coder) -> Result<Self> {
        let coder = coder.into();
        coder.validate()?;
        weights.view().validate("the classifier's weights")?;
        check::size("rows of weights, one for each atom", dictionary.size(), weights.rows())?;
        Ok(Self { dictionary, weights, coder })
    }

    /// The learned atoms, of unit length.
    pub fn dictionary(&self) -> &Dictionary<T> {
        &self.dictionary
    }

    /// The atoms × classes classifier `W`.
    pub fn weights(&self) -> View<'_, T> {
        self.weights.view()
    }

    /// The class of each row of signals × features: the largest entry of `aW`.
    pub fn predict<'a>(&self, signals: impl Into<View<'a, T>>) -> Result<Vec<u32>> {
        self.scored(signals.into(), |scores| best_class(&scores) as u32)
    }

    /// The signals × classes matrix `AW`.
    pub fn outputs<'a>(&self, signals: impl Into<View<'a, T>>) -> Result<Matrix<T>> {
        let rows = self.scored(signals.into(), |scores| scores)?;
        Matrix::new(rows.len(), self.weights.columns(), rows.concat())
    }

    fn scored<R>(&self, signals: View<T>, result: impl Fn(Vec<T>) -> R) -> Result<Vec<R>> {
        let signals = signals.unit_rows("signals")?;
        let codes = self.coder.prepare(&self.dictionary)?.encode(&signals)?;
        let score = |row| {
            let mut scores = vec![T::zero(); self.weights.columns()];
            add_reconstruction(&mut scores, T::one(), codes.row(row), self.weights());
            result(scores)
        };
        Ok((0..codes.rows()).map(score).collect())
    }
}
