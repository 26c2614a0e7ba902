//! The settings of one greedy layer.

use deepdict_coders::{AnyCoder, CoderKind, CoderSettings};
use deepdict_core::{Result, Window, check};
use deepdict_learners::{Learner, Method as LearnerKind, StartKind};
use serde::{Deserialize, Serialize};

pub(super) const MOST_ATOMS: usize = 16_384;
pub(super) const MOST_ITERATIONS: usize = 1_000_000;
const MOST_SAMPLES: usize = 10_000_000;

/// The keys of a layer that only some coders take.
pub(crate) const CODER_KEYS: [&str; 4] = ["nonzeros", "l1", "l2", "nonnegative"];

/// Whether a greedy layer with this coder takes one of [`CODER_KEYS`].
pub(crate) fn takes(coder: CoderKind, key: &str) -> bool {
    // Configs rely on `every_layer.nonnegative` passing over their layers of pursuit.
    coder.takes(key) && (key != "nonnegative" || coder.takes("l1"))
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
    /// Whether atoms are held at zero or above.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub nonnegative_atoms: bool,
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
    pub(super) fn coder(&self) -> Result<AnyCoder> {
        let takes = |key| takes(self.coder, key);
        self.coder.coder(&CoderSettings {
            nonzeros: takes("nonzeros").then_some(self.nonzeros),
            l1: takes("l1").then_some(self.l1),
            l2: takes("l2").then_some(self.l2),
            nonnegative: takes("nonnegative") && self.nonnegative,
            ..CoderSettings::default()
        })
    }

    pub(super) fn learner(&self, seed: u64) -> Result<Learner> {
        // A dense layer's weakest atoms look unused, but are the best that there are.
        Ok(Learner::with_method(self.learner, self.atoms, self.coder()?)
            .start(self.start)
            .iterations(self.iterations)
            .replace_atoms(self.coder != CoderKind::LeastSquares)
            .nonnegative_atoms(self.nonnegative_atoms)
            .seed(seed))
    }

    /// Checks all that does not depend on the input.
    pub(super) fn validate(&self) -> Result<()> {
        let Self { iterations, whiten, power, .. } = *self;
        check::count("atoms", self.atoms, MOST_ATOMS)?;
        check::count("samples", self.samples, MOST_SAMPLES)?;
        let most = format_args!("at most {MOST_ITERATIONS}");
        check::that(iterations <= MOST_ITERATIONS, "iterations", iterations, most)?;
        if takes(self.coder, "nonzeros") {
            check::count("nonzeros", self.nonzeros, self.atoms)?;
        }
        self.coder()?;
        let signed = self.nonnegative_atoms && self.centre;
        check::that(!signed, "centre", true, "false with `nonnegative_atoms`")?;
        check::that((0.0..=1.0).contains(&whiten), "whiten", whiten, "from 0 to 1")?;
        check::that((0.1..=10.0).contains(&power), "power", power, "from 0.1 to 10")?;
        self.window.map_or(Ok(()), Window::validate)?;
        self.pool.map_or(Ok(()), |pool| pool.validate_as(["pool", "pool_stride", "pool_padding"]))
    }
}
