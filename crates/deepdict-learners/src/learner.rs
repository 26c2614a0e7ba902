//! The settings and the result that all learners share.

use crate::checked::Checked;
use crate::constraint::Constraint;
use crate::missing::ZeroFilled;
use crate::watch::Watch;
use crate::{Checkpointer, Method, Start, Stop, alternation, online, sampling, stop};
use deepdict_coders::{AnyCoder, Coder, Encoded};
use deepdict_core::{
    Alone, Dictionary, Error, Progress, Real, Result, Signals, Silent, Team, View, check,
};
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

/// MOD's sums are atoms × atoms: 8 GiB at this size.
const MOST_ATOMS: usize = 1 << 15;
const MOST_ATOMS_ONLINE: usize = 1 << 20;
/// From so many atoms, online learning keeps only the diagonal of `AᵀA`, which on patches and on
/// activations then learns as much from a batch as the whole: with pursuit...
const DIAGONAL_WITH_PURSUIT: usize = 64;
/// ...and with an l1 penalty. Dense codes need the whole, and take as long as it does anyway...
const DIAGONAL_WITH_L1: usize = 512;
/// ...until its memory would stand out.
const DIAGONAL_ALWAYS: usize = 4096;
/// The largest default batch with the diagonal, whose update repays no more.
const LARGEST_BATCH: usize = 2048;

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
    pub iterations: Option<usize>,
    pub tolerance: f64,
    pub batch: usize,
    pub replace_atoms: bool,
    pub nonnegative_atoms: bool,
    pub missing: bool,
    pub seed: u64,
    pub team: Arc<dyn Team>,
}

/// A learned dictionary and how it came about. Dereferences to the dictionary.
#[derive(Clone, Debug, PartialEq)]
pub struct Learned<T = f32> {
    /// The atoms: of unit length, unless codes add up to 1.
    pub dictionary: Dictionary<T>,
    /// For each iteration, the mean objective of the signals that it coded, before its update.
    pub history: Vec<f64>,
    /// Why learning ended.
    pub stop: Stop,
    /// How many times an unused or duplicate atom was replaced.
    pub replaced: usize,
    /// The mean number of nonzero codes in the last pass, or in all mini-batches that were allowed
    /// the coder's full number.
    pub nonzeros: f64,
    /// Signals for which the coder missed its goal in the last iteration.
    pub unconverged: usize,
}

impl<T> Deref for Learned<T> {
    type Target = Dictionary<T>;

    fn deref(&self) -> &Dictionary<T> {
        &self.dictionary
    }
}

impl<M> Learner<M> {
    pub(crate) fn of(method: Method, atoms: usize, coder: impl Coder) -> Self {
        let mut settings = Settings {
            method,
            atoms,
            coder: coder.into(),
            start: Start::Samples,
            iterations: None,
            tolerance: 1e-6,
            batch: atoms.saturating_mul(2).max(256),
            replace_atoms: true,
            nonnegative_atoms: false,
            missing: false,
            seed: 0,
            team: Arc::new(Alone),
        };
        if settings.is_linear() {
            settings.batch = settings.batch.min(LARGEST_BATCH);
        }
        Self { settings, method: PhantomData }
    }

    /// Sets the first atoms: a [`Start`], or a `&Dictionary` to go on from. The default is
    /// [`Start::Samples`].
    pub fn start(mut self, start: impl Into<Start>) -> Self {
        self.settings.start = start.into();
        self
    }

    /// Sets the most passes over the signals, or for online learning the number of mini-batches.
    /// With 0 the result is the start.
    ///
    /// By default, learning goes on until the objective falls by less than 1%: in 8 passes, or as
    /// the number of mini-batches doubles. That takes 20 to 300 passes, or 100 to 6,400
    /// mini-batches; the larger the problem, the lower the bound. [`Learned::stop`] has the reason.
    pub fn iterations(mut self, iterations: usize) -> Self {
        self.settings.iterations = Some(iterations);
        self
    }

    /// Stops MOD and K-SVD once a pass changes the objective by less than this share of it
    /// (default 1e-6). It does not apply to online learning, whose objective varies by batch.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.settings.tolerance = tolerance;
        self
    }

    /// Sets the signals in a mini-batch of online learning (default: twice the atoms, at
    /// least 256, and with a sparse coder at most 2,048). The other methods always take every signal.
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

    /// Whether every entry of the atoms is held at zero or above (default false), as spectra and
    /// stains are. With a non-negative coder, this is sparse non-negative matrix factorisation.
    pub fn nonnegative_atoms(mut self, nonnegative: bool) -> Self {
        self.settings.nonnegative_atoms = nonnegative;
        self
    }

    /// Whether NaN in a signal marks a missing value (default false), which then counts in no
    /// residual and no sum. MOD, like K-SVD, then holds all the signals in memory.
    pub fn missing(mut self, missing: bool) -> Self {
        self.settings.missing = missing;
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

    /// The signals in a mini-batch of online learning.
    pub fn batch_size(&self) -> usize {
        self.settings.batch
    }

    /// The iterations in which each of this many signals is coded once.
    pub fn iterations_in_a_pass(&self, signals: usize) -> usize {
        let Settings { method, batch, .. } = self.settings;
        if method == Method::Online { signals.div_ceil(batch.max(1)) } else { 1 }
    }

    /// Learns from a signals × features matrix. It fails if every code is zero.
    pub fn fit<'a, T: Real>(&self, signals: impl Into<View<'a, T>>) -> Result<Learned<T>> {
        self.fit_with(signals, &mut Silent)
    }

    /// Like [`Self::fit`], reporting each iteration and its objective.
    pub fn fit_with<'a, T: Real>(
        &self,
        signals: impl Into<View<'a, T>>,
        progress: &mut dyn Progress,
    ) -> Result<Learned<T>> {
        self.fit_from(&signals.into(), progress)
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
        self.settings.fit(signals, progress, None)
    }

    /// Like [`Self::fit_from`], saving the run from time to time and when it is cancelled. However
    /// often a run is resumed, it ends in the same bytes as an unbroken one. A checkpoint of other
    /// settings or signals is refused.
    pub fn fit_resumably<T: Real>(
        &self,
        signals: &dyn Signals<T>,
        checkpointer: &mut dyn Checkpointer,
        progress: &mut dyn Progress,
    ) -> Result<Learned<T>> {
        self.settings.fit(signals, progress, Some(checkpointer))
    }

    /// The coder that learning runs: the given one, which online learning of many atoms runs with
    /// a [shortlist](deepdict_coders::Omp::shortlist) if it is a pursuit.
    pub fn coder(&self) -> AnyCoder {
        self.settings.fast_coder()
    }
}

impl<T> Learned<T> {
    /// Fails if no atom was fitted, because every code was zero.
    pub(crate) fn check_fitted(&self, coder: AnyCoder) -> Result<()> {
        if self.history.is_empty() || self.nonzeros > 0.0 {
            return Ok(());
        }
        let penalty = coder.penalty();
        let cause = match coder {
            AnyCoder::Omp(_) => ", or small beside max_residual",
            _ if penalty.l1 > 0.0 => ", or small beside l1",
            _ => "",
        };
        let sign = if penalty.nonnegative { ", or point away from every atom" } else { "" };
        Err(Error::Numerical(format!(
            "every code is zero, so nothing was learned; the signals are zero{cause}{sign}"
        )))
    }
}

impl Settings {
    pub fn validate(&self) -> Result<()> {
        match self.method {
            Method::Online => check::count("the number of atoms", self.atoms, MOST_ATOMS_ONLINE)?,
            _ => {
                let allowed = format_args!("from 1 to {MOST_ATOMS}; online learning takes more");
                let fits = (1..=MOST_ATOMS).contains(&self.atoms);
                check::that(fits, "the number of atoms", self.atoms, allowed)?;
            }
        }
        check::that(self.batch > 0, "batch", self.batch, "at least 1")?;
        check::non_negative("tolerance", self.tolerance)?;
        if !self.is_linear() && (self.streams() && !self.missing || !self.constraint().unit) {
            check::memory("the sums over pairs of atoms", self.atoms.pow(2) * size_of::<f64>())?;
        }
        self.coder.validate()
    }

    /// Whether this is online learning in which nothing grows with the square of the atoms.
    pub fn is_linear(&self) -> bool {
        let least = match self.coder {
            AnyCoder::Omp(_) => DIAGONAL_WITH_PURSUIT,
            coder if coder.penalty().l1 > 0.0 && !coder.penalty().sum_to_one => DIAGONAL_WITH_L1,
            _ => DIAGONAL_ALWAYS,
        };
        self.method == Method::Online && self.atoms >= least
    }

    /// A batch's codes only steer a noisy step and are then dropped, so online learning gains more
    /// from further batches than from a search of every atom.
    pub fn fast_coder(&self) -> AnyCoder {
        match self.coder {
            AnyCoder::Omp(pursuit) if self.is_linear() => pursuit.shortlist(true).into(),
            coder => coder,
        }
    }

    /// Whether the method needs only sums over the signals, which can be streamed or shared out.
    fn streams(&self) -> bool {
        self.method == Method::Online || (self.method == Method::Mod && !self.missing)
    }

    fn fit<T: Real>(
        &self,
        signals: &dyn Signals<T>,
        progress: &mut dyn Progress,
        mut checkpointer: Option<&mut dyn Checkpointer>,
    ) -> Result<Learned<T>> {
        self.validate()?;
        let (streams, ranks) = (self.streams(), self.team.size());
        let alone = match self.missing {
            true => "1 for K-SVD and MOD with missing values; use online learning",
            false => {
                "1 for K-SVD, which refits atoms one after another; use MOD or online learning"
            }
        };
        check::that(streams || ranks == 1, "the number of ranks", ranks, alone)?;
        if signals.in_memory().is_none() && (!streams || sampling::is_small(signals)) {
            return self.fit(&signals.load()?, progress, checkpointer);
        }
        if !streams {
            let copies = 1 + usize::from(self.missing);
            check::memory("the residuals", signals.bytes().saturating_mul(copies))?;
        }
        let values = self.atoms.saturating_mul(signals.columns());
        let copies = if self.is_linear() && !self.missing { 2 } else { 4 };
        check::memory(
            "the atoms and their sums",
            values.saturating_mul(copies * size_of::<f64>()),
        )?;
        let signals = Checked::new(signals, self.missing)?;
        let mut learned = self.begin(&signals)?;
        let resumed = checkpointer.as_mut().and_then(|it| it.resumed());
        let checkpointer = checkpointer.map(|it| it as &mut dyn Checkpointer);
        let watch =
            &mut Watch { settings: self, signals: &signals, progress, checkpointer, resumed };
        match self.method {
            Method::Online => online::run(self, &signals, &mut learned, watch)?,
            _ => alternation::run(self, &signals, &mut learned, watch)?,
        }
        signals.check_lengths()?;
        learned.check_fitted(self.coder).map(|()| learned)
    }

    /// The starting atoms, with no history.
    pub fn begin<T: Real>(&self, signals: &dyn Signals<T>) -> Result<Learned<T>> {
        let filled = ZeroFilled(signals);
        let signals = if self.missing { &filled } else { signals };
        let (constraint, team) = (self.constraint(), &*self.team);
        Ok(Learned {
            dictionary: self.start.dictionary(signals, self.atoms, constraint, self.seed, team)?,
            history: Vec::new(),
            stop: if self.iterations.is_some() { Stop::Iterations } else { Stop::Bound },
            replaced: 0,
            nonzeros: 0.0,
            unconverged: 0,
        })
    }

    pub fn constraint(&self) -> Constraint {
        Constraint { nonnegative: self.nonnegative_atoms, unit: !self.coder.penalty().sum_to_one }
    }

    /// The multiply-adds in one product of so many `rows` of the signals with the atoms.
    pub fn work<T: Real>(&self, rows: usize, signals: &dyn Signals<T>) -> f64 {
        rows as f64 * signals.columns() as f64 * self.atoms as f64
    }

    /// The mini-batches of `size` before online learning may stop by default.
    pub fn least_batches(&self, size: usize, signals: usize) -> usize {
        if self.is_linear() {
            stop::least_batches(self.atoms, size, signals)
        } else {
            stop::BATCHES.0
        }
    }

    /// Whether to stop by default, given a `test` of a measure's history. Pursuit to a residual
    /// bound holds the objective still and lowers the nonzeros, so they must have levelled too.
    pub fn has_levelled(
        &self,
        test: fn(&[f64]) -> bool,
        objectives: &[f64],
        nonzeros: &[f64],
    ) -> Result<bool> {
        let pursuit = matches!(self.coder, AnyCoder::Omp(_));
        Ok(self.iterations.is_none()
            && self.team.any(test(objectives) && (!pursuit || test(nonzeros)))?)
    }

    pub fn encode<T: Real>(&self, atoms: &Dictionary<T>, signals: View<T>) -> Result<Encoded<T>> {
        self.encode_by(self.coder, atoms, signals)
    }

    pub fn encode_by<T: Real>(
        &self,
        coder: AnyCoder,
        atoms: &Dictionary<T>,
        signals: View<T>,
    ) -> Result<Encoded<T>> {
        let encoder = coder.prepare(atoms)?;
        if self.missing { encoder.encode_missing(signals) } else { encoder.encode(signals) }
    }
}
