//! The settings and the result that all learners share.

use crate::checked::Checked;
use crate::{Method, Start, alternation, online, sampling};
use deepdict_coders::{AnyCoder, Coder};
use deepdict_core::{
    Alone, Dictionary, Error, Progress, Real, Result, Signals, Silent, Team, View, check,
};
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

/// The sums that learners keep are atoms × atoms: 8 GiB at this size.
const MOST_ATOMS: usize = 1 << 15;

/// A dictionary learner: [`Mod`](crate::Mod), [`Ksvd`](crate::Ksvd), [`Online`](crate::Online),
/// or one made by [`Learner::with_method`]. The same seed gives the same bytes at any thread count.
#[derive(Clone, Debug)]
pub struct Learner<M = Method> {
    pub(crate) settings: Settings,
    method: PhantomData<M>,
}

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub method: Method,
    pub atoms: usize,
    pub coder: AnyCoder,
    pub start: Start,
    pub iterations: usize,
    pub tolerance: f64,
    pub batch: usize,
    pub replace_atoms: bool,
    pub seed: u64,
    pub team: Arc<dyn Team>,
}

/// A learned dictionary and how it came about. Dereferences to the dictionary.
#[derive(Clone, Debug, PartialEq)]
pub struct Learned<T = f32> {
    /// The atoms, of unit length.
    pub dictionary: Dictionary<T>,
    /// For each iteration, the mean objective of the signals that it coded, before its update.
    pub history: Vec<f64>,
    /// Why learning ended.
    pub stop: Stop,
    /// How many times an unused or duplicate atom was replaced.
    pub replaced: usize,
    /// The mean number of nonzero codes in the last pass, or in all mini-batches. With none, no
    /// atom was fitted.
    pub nonzeros: f64,
    /// Signals for which the coder missed its goal in the last iteration.
    pub unconverged: usize,
}

/// Why a learner stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It ran all its iterations.
    Iterations,
    /// The objective settled within the tolerance.
    Converged,
}

impl<T> Deref for Learned<T> {
    type Target = Dictionary<T>;

    fn deref(&self) -> &Dictionary<T> {
        &self.dictionary
    }
}

impl<M> Learner<M> {
    pub(crate) fn of(method: Method, atoms: usize, coder: impl Coder) -> Self {
        let settings = Settings {
            method,
            atoms,
            coder: coder.into(),
            start: Start::Samples,
            iterations: if method == Method::Online { 100 } else { 20 },
            tolerance: 1e-6,
            batch: atoms.saturating_mul(2).max(256),
            replace_atoms: true,
            seed: 0,
            team: Arc::new(Alone),
        };
        Self { settings, method: PhantomData }
    }

    /// Sets the first atoms: a [`Start`], or a `&Dictionary` to go on from. The default is
    /// [`Start::Samples`].
    pub fn start(mut self, start: impl Into<Start>) -> Self {
        self.settings.start = start.into();
        self
    }

    /// Sets the most passes over the signals (default 20), or for online learning the number of
    /// mini-batches (default 100). With 0 the result is the start.
    pub fn iterations(mut self, iterations: usize) -> Self {
        self.settings.iterations = iterations;
        self
    }

    /// Stops MOD and K-SVD once a pass changes the objective by less than this share of it
    /// (default 1e-6). Online learning, whose objective varies by batch, never stops early.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.settings.tolerance = tolerance;
        self
    }

    /// Sets the signals in a mini-batch of online learning (default: twice the atoms, and at
    /// least 256). The other methods always take every signal.
    pub fn batch(mut self, signals: usize) -> Self {
        self.settings.batch = signals;
        self
    }

    /// Whether atoms that are hardly used, nearly repeat another or are worth far less than the
    /// rest are drawn again from the signals that are represented worst (default true).
    pub fn replace_atoms(mut self, replace: bool) -> Self {
        self.settings.replace_atoms = replace;
        self
    }

    /// Seeds the choice of starting atoms, replacements and mini-batches (default 0).
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = seed;
        self
    }

    /// Shares MOD or online learning among processes. Each must make the same call on the same
    /// signals, and gets one process's result up to rounding. `batch` counts all their shares.
    ///
    /// An error other than [`Error::Cancelled`] may leave the other ranks waiting: end them all.
    pub fn in_team(mut self, team: Arc<dyn Team>) -> Self {
        self.settings.team = team;
        self
    }

    /// The iterations in which each of this many signals is coded once.
    pub fn iterations_in_a_pass(&self, signals: usize) -> usize {
        let Settings { method, batch, .. } = self.settings;
        if method == Method::Online { signals.div_ceil(batch.max(1)) } else { 1 }
    }

    /// Learns from a signals × features matrix.
    pub fn fit<'a, T: Real>(&self, signals: impl Into<View<'a, T>>) -> Result<Learned<T>> {
        self.settings.fit(&signals.into(), &mut Silent)
    }

    /// Like [`Self::fit`], reporting each iteration and its objective.
    pub fn fit_with<'a, T: Real>(
        &self,
        signals: impl Into<View<'a, T>>,
        progress: &mut dyn Progress,
    ) -> Result<Learned<T>> {
        self.settings.fit(&signals.into(), progress)
    }

    /// Like [`Self::fit_with`], and with the same result, for signals that may lie in files.
    ///
    /// Above 256 MiB, MOD and online learning read them a part at a time and check only the parts
    /// that they read. K-SVD reads them all into memory.
    pub fn fit_from<T: Real>(
        &self,
        signals: &dyn Signals<T>,
        progress: &mut dyn Progress,
    ) -> Result<Learned<T>> {
        self.settings.fit(signals, progress)
    }
}

impl Settings {
    fn fit<T: Real>(
        &self,
        signals: &dyn Signals<T>,
        progress: &mut dyn Progress,
    ) -> Result<Learned<T>> {
        check::count("the number of atoms", self.atoms, MOST_ATOMS)?;
        check::that(self.batch > 0, "batch", self.batch, "at least 1")?;
        check::non_negative("tolerance", self.tolerance)?;
        self.coder.validate()?;
        // These need only sums over the signals, which can then be streamed or shared out.
        let (streams, ranks) =
            (matches!(self.method, Method::Mod | Method::Online), self.team.size());
        let alone = "1 for K-SVD, which refits atoms one after another; use MOD or online learning";
        check::that(streams || ranks == 1, "the number of ranks", ranks, alone)?;
        if signals.in_memory().is_none() && (!streams || sampling::is_small(signals)) {
            return self.fit(&signals.load()?, progress);
        }
        let signals = Checked::new(signals)?;
        let mut learned = Learned {
            dictionary: self.start.dictionary(&signals, self.atoms, self.seed, &*self.team)?,
            history: Vec::new(),
            stop: Stop::Iterations,
            replaced: 0,
            nonzeros: 0.0,
            unconverged: 0,
        };
        match self.method {
            Method::Online => online::run(self, &signals, &mut learned, progress)?,
            _ => alternation::run(self, &signals, signals.longest()?, &mut learned, progress)?,
        }
        signals.longest().map(|_| learned)
    }

    /// Reports the last iteration. If any rank is asked to stop, all do.
    pub fn report<T>(&self, learned: &Learned<T>, progress: &mut dyn Progress) -> Result<()> {
        let (done, objective) = (learned.history.len(), learned.history.last().copied());
        let asked = progress.report("learning", done, self.iterations, objective).is_err();
        if self.team.any(asked)? { Err(Error::Cancelled) } else { Ok(()) }
    }
}
