//! How a network is trained.

use crate::{Augment, Muon, Shrink};
use deepdict_core::optimise::{Method, Schedule};
use deepdict_core::{Result, check};
use serde::{Deserialize, Serialize};

const MOST_EPOCHS: usize = 1_000_000;
const MOST_IN_A_BATCH: usize = 65_536;

/// The settings of a training run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    /// Passes over the data.
    pub epochs: usize,
    /// Samples in a step, at most: an epoch is cut into batches of nearly equal size.
    pub batch: usize,
    /// Adam or SGD.
    pub optimiser: Method,
    /// Adam's β₁, or SGD's Nesterov momentum.
    pub momentum: f64,
    /// The peak learning rate. A wide classifier takes a share of it.
    pub rate: f64,
    /// If set, it steps the atoms, and leaves only the other parameters to `optimiser`.
    #[serde(skip_serializing_if = "is_default")]
    pub muon: Option<Muon>,
    /// The share of all steps over which the rate rises to its peak.
    pub warmup: f64,
    /// How the rate then falls.
    pub schedule: Schedule,
    /// λ in `(Σ loss + λ·‖W‖²) / n`, for the classifier's weights W and n training samples.
    pub penalty: f64,
    /// The weight of the reconstruction term of Eq. 3: each coding layer's mean squared error per
    /// entry, which moves only that layer's atoms.
    #[serde(skip_serializing_if = "is_default")]
    pub reconstruction: f64,
    /// Random changes to the training images.
    pub augment: Augment,
    /// How long the run starts on smaller images.
    #[serde(skip_serializing_if = "is_default")]
    pub shrink: Shrink,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Default for Recipe {
    fn default() -> Self {
        Self {
            epochs: 10,
            batch: 64,
            optimiser: Method::Adam,
            momentum: 0.9,
            rate: 3e-3,
            muon: None,
            warmup: 0.1,
            schedule: Schedule::Linear,
            penalty: 0.0,
            reconstruction: 0.0,
            augment: Augment::default(),
            shrink: Shrink::default(),
        }
    }
}

impl Recipe {
    /// Refuses the first value that is out of range.
    pub fn validate(&self) -> Result<()> {
        check::count("epochs", self.epochs, MOST_EPOCHS)?;
        let range = format_args!("from 2 to {MOST_IN_A_BATCH}");
        check::that((2..=MOST_IN_A_BATCH).contains(&self.batch), "batch", self.batch, range)?;
        check::fraction("momentum", self.momentum)?;
        check::positive("rate", self.rate)?;
        check::fraction("warmup", self.warmup)?;
        check::non_negative("penalty", self.penalty)?;
        let weight = self.reconstruction;
        check::that((0.0..=1e6).contains(&weight), "reconstruction", weight, "from 0 to 1e6")?;
        self.muon.iter().try_for_each(Muon::validate)?;
        self.shrink.validate()?;
        self.augment.validate()
    }
}
