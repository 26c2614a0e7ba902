//! The settings of one greedy layer.

use deepdict_coders::{AnyCoder, ElasticNet, Fista, LeastSquares, Omp, Rule};
use deepdict_core::{Result, Window, check};
use deepdict_learners::{Learner, Method, Start};
use serde::{Deserialize, Serialize};

const MOST_ATOMS: usize = 16_384;
const MOST_ITERATIONS: usize = 1_000_000;
const MOST_SAMPLES: usize = 10_000_000;

/// How a greedy layer finds its codes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CoderKind {
    /// Dense codes.
    #[default]
    LeastSquares,
    /// Orthogonal matching pursuit.
    Omp,
    /// Pursuit that picks the atom which lowers the error most.
    Ormp,
    /// The elastic net or lasso.
    ElasticNet,
    /// The elastic net or lasso by FISTA.
    Fista,
}

impl CoderKind {
    /// The keys that only some coders take.
    pub(crate) const KEYS: [&str; 4] = ["nonzeros", "l1", "l2", "nonnegative"];

    /// Those of [`Self::KEYS`] that this coder takes.
    pub(crate) fn keys(self) -> &'static [&'static str] {
        match self {
            Self::LeastSquares => &["l2"],
            Self::Omp | Self::Ormp => &["nonzeros"],
            Self::ElasticNet | Self::Fista => &["l1", "l2", "nonnegative"],
        }
    }

    /// Its name in a config.
    pub fn name(self) -> &'static str {
        match self {
            Self::LeastSquares => "least-squares",
            Self::Omp => "omp",
            Self::Ormp => "ormp",
            Self::ElasticNet => "elastic-net",
            Self::Fista => "fista",
        }
    }
}

/// How a greedy layer learns its atoms.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LearnerKind {
    /// The method of optimal directions.
    #[default]
    Mod,
    /// K-SVD.
    Ksvd,
    /// Online dictionary learning.
    Online,
}

/// The atoms that a greedy layer's learner begins with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StartKind {
    /// The leading singular vectors of its signals.
    SingularVectors,
    /// Signals drawn at random.
    Samples,
}

/// How a greedy layer's output is freed of its contrast.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Normalise {
    /// It is left as it is.
    #[default]
    None,
    /// Each sample's output gets length 1.
    Sample,
    /// Each position's values v become `v / √(‖v‖² + m)`, where m is the sample's mean `‖v‖²`.
    Positions,
}

/// One layer of a greedy hierarchy. Its steps run in the order of the fields.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GreedyLayer {
    /// Atoms, which are its output channels.
    pub atoms: usize,
    /// The window that it slides. With none, its whole input is one signal.
    pub window: Option<Window>,
    /// Whether each window loses its own mean or, with no window, each input the training mean.
    pub centre: bool,
    /// The most signals that it learns from, drawn at random.
    pub samples: usize,
    /// Its first atoms.
    pub start: StartKind,
    /// How it learns.
    pub learner: LearnerKind,
    /// The learner's passes, or mini-batches.
    pub iterations: usize,
    /// How it codes.
    pub coder: CoderKind,
    /// The atoms that pursuit picks for a signal; 0 with other coders.
    pub nonzeros: usize,
    /// The weight of `‖a‖₁`.
    pub l1: f64,
    /// The weight of `‖a‖²`.
    pub l2: f64,
    /// Whether codes are held at zero or above.
    pub nonnegative: bool,
    /// Each atom's codes are divided by this power of their size in training: from 0 to 1.
    pub whiten: f64,
    /// The window over which codes are averaged.
    pub pool: Option<Window>,
    /// Each value keeps its sign, and its size is raised to this power.
    pub power: f64,
    /// The last step.
    pub normalise: Normalise,
}

impl GreedyLayer {
    pub(super) fn coder(&self) -> AnyCoder {
        let Self { nonzeros, l1, l2, nonnegative, .. } = *self;
        match self.coder {
            CoderKind::LeastSquares => LeastSquares::new().l2(l2).into(),
            CoderKind::Omp => Omp::nonzeros(nonzeros).into(),
            CoderKind::Ormp => Omp::nonzeros(nonzeros).rule(Rule::ErrorReduction).into(),
            CoderKind::ElasticNet => ElasticNet::new(l1).l2(l2).nonnegative(nonnegative).into(),
            CoderKind::Fista => Fista::new(l1).l2(l2).nonnegative(nonnegative).into(),
        }
    }

    pub(super) fn learner(&self, seed: u64) -> Learner {
        let method = match self.learner {
            LearnerKind::Mod => Method::Mod,
            LearnerKind::Ksvd => Method::Ksvd,
            LearnerKind::Online => Method::Online,
        };
        let start = match self.start {
            StartKind::SingularVectors => Start::SingularVectors,
            StartKind::Samples => Start::Samples,
        };
        // A dense layer's weakest atoms look unused, but are the best that there are.
        Learner::with_method(method, self.atoms, self.coder())
            .start(start)
            .iterations(self.iterations)
            .replace_atoms(self.coder != CoderKind::LeastSquares)
            .seed(seed)
    }

    /// Checks all that does not depend on the input.
    pub(super) fn validate(&self) -> Result<()> {
        let Self { iterations, whiten, power, .. } = *self;
        check::count("atoms", self.atoms, MOST_ATOMS)?;
        check::count("samples", self.samples, MOST_SAMPLES)?;
        let most = format_args!("at most {MOST_ITERATIONS}");
        check::that(iterations <= MOST_ITERATIONS, "iterations", iterations, most)?;
        if self.coder.keys().contains(&"nonzeros") {
            check::count("nonzeros", self.nonzeros, self.atoms)?;
        }
        self.coder().validate()?;
        check::that((0.0..=1.0).contains(&whiten), "whiten", whiten, "from 0 to 1")?;
        check::that((0.1..=10.0).contains(&power), "power", power, "from 0.1 to 10")?;
        self.window.map_or(Ok(()), Window::validate)?;
        let Some(Window { size, stride, padding }) = self.pool else { return Ok(()) };
        check::that(size > 0, "pool", size, "at least 1")?;
        check::that(stride > 0, "pool_stride", stride, "at least 1")?;
        check::that(padding < size, "pool_padding", padding, "below pool")
    }
}
