//! The lasso and the elastic net.

mod active_set;
mod descent;
mod direct;
mod fista;
mod gram;
mod inverse_factor;
mod problem;
mod shortlist;

use crate::Penalty;
use crate::atoms::Atoms;
use crate::batch::Batch;
use crate::plan::Plan;
use active_set::ActiveSet;
use deepdict_core::{Real, Result, check};
use descent::{Descent, Sweeper};
use gram::FromGram;
use problem::Solver;

/// The exact solution of
///
/// `min ½‖x − aD‖² + l1‖a‖₁ + l2‖a‖²`, optionally with `a ≥ 0`.
///
/// With `l2 = 0` this is the lasso. The method is an active set in the manner of Lawson and
/// Hanson (1974), so coherent or repeated atoms do not slow it down. Dense non-negative codes
/// on a few well-conditioned atoms come from coordinate descent instead, certified to the tolerance.
///
/// ```
/// use deepdict_coders::{Coder, Dictionary, ElasticNet, Matrix};
///
/// let axes = Dictionary::new(Matrix::from_rows(&[[1.0f32, 0.0], [0.0, 1.0]])?)?;
/// let signals = Matrix::from_rows(&[[2.0, -3.0]])?;
/// let codes = ElasticNet::new(0.5).prepare(&axes)?.encode(&signals)?;
/// assert_eq!(codes.to_dense().row(0), [1.5, -2.5]);
/// let codes = ElasticNet::new(0.5).nonnegative(true).prepare(&axes)?.encode(&signals)?;
/// assert_eq!(codes.to_dense().row(0), [1.5, 0.0]);
/// # Ok::<(), deepdict_coders::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ElasticNet {
    pub(crate) goal: Goal,
}

/// FISTA (Beck and Teboulle, 2009) for
///
/// `min ½‖x − aD‖² + l1‖a‖₁ + l2‖a‖²`, optionally with `a ≥ 0`.
///
/// Each signal stops on the tolerance. Momentum restarts when it points uphill (O'Donoghue and
/// Candès, 2015), and the iterations run on a working set of atoms, which changes until no
/// other atom can lower the objective. [`ElasticNet`] reaches the same codes, usually sooner.
///
/// ```
/// use deepdict_coders::{Coder, Dictionary, Fista, random};
///
/// let dictionary = Dictionary::<f32>::random(64, 16, 0)?;
/// let signals = random::gaussian(10, 16, &mut random::stream(1, 0));
/// let codes = Fista::new(0.2).l2(0.01).tolerance(1e-4).prepare(&dictionary)?.encode(&signals)?;
/// assert!(codes.unconverged.is_empty());
/// # Ok::<(), deepdict_coders::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fista {
    pub(crate) goal: Goal,
    max_iterations: usize,
}

macro_rules! goal_setters {
    () => {
        /// Sets the weight of `‖a‖²`, which is 0 by default.
        pub fn l2(mut self, l2: f64) -> Self {
            self.goal.penalty.l2 = l2;
            self
        }

        /// Sets whether codes are held at zero or above.
        pub fn nonnegative(mut self, nonnegative: bool) -> Self {
            self.goal.penalty.nonnegative = nonnegative;
            self
        }

        /// Sets how far a signal's objective may be above its minimum, relative to it. The
        /// default is 1e-6. With `l1 = 0` it bounds the gradient instead, relative to the signal.
        pub fn tolerance(mut self, tolerance: f64) -> Self {
            self.goal.tolerance = tolerance;
            self
        }
    };
}

impl ElasticNet {
    /// The lasso with this weight of `‖a‖₁`.
    pub fn new(l1: f64) -> Self {
        Self { goal: Goal::new(l1) }
    }

    goal_setters!();

    /// Sets whether each signal's codes are held at zero or above and add up to 1, like the shares
    /// of materials in a mixture. `‖a‖₁` is then constant, and the atoms' lengths matter.
    ///
    /// ```
    /// use deepdict_coders::{Coder, Dictionary, ElasticNet, Matrix};
    ///
    /// let pure = Dictionary::new(Matrix::from_rows(&[[4.0f64, 0.0], [0.0, 4.0]])?)?;
    /// let encoder = ElasticNet::new(0.0).sum_to_one(true).prepare(&pure)?;
    /// let shares = encoder.encode(&Matrix::from_rows(&[[4.0, 2.0]])?)?.to_dense();
    /// assert!((shares.row(0)[0] - 0.75).abs() < 1e-12);
    /// # Ok::<(), deepdict_coders::Error>(())
    /// ```
    pub fn sum_to_one(mut self, sum_to_one: bool) -> Self {
        self.goal.penalty.sum_to_one = sum_to_one;
        self
    }

    pub(crate) fn plan<'a, T: Real>(self, atoms: &'a Atoms<T>, batch: Batch<T>) -> Plan<'a, T> {
        let gram = batch.gram(atoms, direct::passes(atoms));
        let sweeper = gram.and_then(|_| Sweeper::new(&self.goal, atoms, batch.place.among));
        let Some((gram, sweeper)) = gram.zip(sweeper) else {
            return self.goal.plan(atoms, batch, ActiveSet::new);
        };
        let rows = batch.tile_rows(descent::TILE_ROWS, 2);
        let exact = move || FromGram::new(self.goal, atoms, gram, rows, ActiveSet::new());
        Plan::new(rows, move || Descent::new(exact(), sweeper.clone()))
    }
}

impl Fista {
    /// The lasso with this weight of `‖a‖₁`.
    pub fn new(l1: f64) -> Self {
        Self::with_goal(Goal::new(l1))
    }

    pub(crate) fn with_goal(goal: Goal) -> Self {
        Self { goal, max_iterations: 20_000 }
    }

    goal_setters!();

    /// Sets the iterations after which a signal is reported as unconverged: 20,000 by default.
    pub fn max_iterations(self, max_iterations: usize) -> Self {
        Self { max_iterations, ..self }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        check::that(self.max_iterations > 0, "max_iterations", 0, "at least 1")?;
        self.goal.validate()
    }

    pub(crate) fn plan<'a, T: Real>(self, atoms: &'a Atoms<T>, batch: Batch<T>) -> Plan<'a, T> {
        self.goal.plan(atoms, batch, move || fista::Accelerated::new(self.max_iterations))
    }
}

/// What to minimise, and how closely.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Goal {
    pub penalty: Penalty,
    pub tolerance: f64,
}

impl Goal {
    fn new(l1: f64) -> Self {
        Self { penalty: Penalty { l1, ..Penalty::default() }, tolerance: 1e-6 }
    }

    pub fn validate(&self) -> Result<()> {
        check::fraction("tolerance", self.tolerance)
    }

    fn plan<'a, T: Real, S: Solver<T> + 'a>(
        self,
        atoms: &'a Atoms<T>,
        batch: Batch<T>,
        solver: impl Fn() -> S + Sync + 'a,
    ) -> Plan<'a, T> {
        if let Some(gram) = batch.gram(atoms, direct::passes(atoms)) {
            let rows = batch.tile_rows(96, 4);
            return Plan::new(rows, move || FromGram::new(self, atoms, gram, rows, solver()));
        }
        let rows = batch.tile_rows(((64 << 20) / (size_of::<T>() * atoms.stride())).min(192), 2);
        atoms.expect_tiles(rows);
        Plan::new(rows, move || direct::Direct::new(self, atoms, rows, solver()))
    }
}
