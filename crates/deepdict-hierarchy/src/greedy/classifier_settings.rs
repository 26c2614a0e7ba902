//! The kinds of classifier after a greedy hierarchy, and their settings.

use super::layer::{MOST_ATOMS, MOST_ITERATIONS};
use crate::Result;
use deepdict_classifiers::Loss;
use deepdict_core::{Shape, Source, check};
use serde::{Deserialize, Serialize};

pub(super) const MOST_NEIGHBOURS: usize = 1024;
const MOST_ROTATIONS: usize = 360;
/// Values in the features of all training samples and their copies: 4 GiB.
const MOST_FEATURE_VALUES: usize = 1 << 30;
const LLC_NEIGHBOURS: usize = 10;
const KSVD_NONZEROS: usize = 10;

/// The classifier after a greedy hierarchy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ClassifierKind {
    /// A vote of the nearest training samples.
    #[default]
    Knn,
    /// The linear classifier.
    Linear,
    /// The class whose training samples best rebuild a sample, from its sparse code on all of them.
    Src,
    /// The class with the largest share of a sample's affine code on its nearest training samples.
    Llc,
    /// A dictionary and a linear classifier of its codes, learned together by K-SVD.
    DKsvd,
    /// The same, with atoms that belong to one class each.
    LcKsvd,
}

impl ClassifierKind {
    /// Its name in a config.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Knn => "knn",
            Self::Linear => "linear",
            Self::Src => "src",
            Self::Llc => "llc",
            Self::DKsvd => "d-ksvd",
            Self::LcKsvd => "lc-ksvd",
        }
    }

    /// What a message calls it.
    pub const fn description(self) -> &'static str {
        match self {
            Self::Knn => "a kNN classifier",
            Self::Linear => "a linear classifier",
            Self::Src => "an SRC classifier",
            Self::Llc => "an LLC classifier",
            Self::DKsvd => "a D-KSVD classifier",
            Self::LcKsvd => "an LC-KSVD classifier",
        }
    }

    /// Whether it uses one of the keys that not all kinds have.
    pub(crate) fn takes(self, key: &str) -> bool {
        let keys: &[&str] = match self {
            Self::Knn => &["neighbours"],
            Self::Linear => &["loss", "penalty"],
            Self::Src => &["l1", "nonzeros"],
            Self::Llc => &["neighbours", "ridge"],
            Self::DKsvd => &["atoms", "nonzeros", "iterations", "label_weight"],
            Self::LcKsvd => &["atoms", "nonzeros", "iterations", "label_weight", "consistency"],
        };
        keys.contains(&key)
    }
}

/// The keys of [`ClassifierConfig`](crate::ClassifierConfig), with the defaults that do not depend
/// on the data.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ClassifierSettings {
    pub kind: ClassifierKind,
    pub neighbours: Option<usize>,
    pub rotations: usize,
    pub rotation_step: f64,
    pub loss: Loss,
    pub penalty: f64,
    pub l1: f64,
    pub nonzeros: Option<usize>,
    pub ridge: f64,
    pub atoms: Option<usize>,
    pub iterations: usize,
    pub label_weight: f64,
    pub consistency: f64,
}

impl ClassifierSettings {
    /// Checks all that does not depend on the data.
    pub fn validate(&self) -> Result<()> {
        check::count("neighbours", self.neighbours.unwrap_or(1), MOST_NEIGHBOURS)?;
        check::count("rotations", self.rotations, MOST_ROTATIONS)?;
        let step = self.rotation_step;
        check::that(step > 0.0 && step <= 360.0, "rotation_step", step, "above 0 and at most 360")?;
        // Samples are scaled to unit length, so from 1 on every code is zero.
        check::that(self.l1 > 0.0 && self.l1 < 1.0, "classifier.l1", self.l1, "between 0 and 1")?;
        check::positive("ridge", self.ridge)?;
        let sized = self.atoms.is_some() || !self.kind.takes("atoms");
        check::that(sized, "classifier.atoms", "missing", "given")?;
        let atoms = self.atoms.unwrap_or(MOST_ATOMS);
        check::count("classifier.atoms", atoms, MOST_ATOMS)?;
        check::count("classifier.nonzeros", self.nonzeros.unwrap_or(1), atoms)?;
        check::count("classifier.iterations", self.iterations, MOST_ITERATIONS)?;
        check::positive("label_weight", self.label_weight)?;
        check::non_negative("consistency", self.consistency)?;
        Ok(check::non_negative("penalty", self.penalty)?)
    }

    /// Checks against the training data, so that a long run does not fail at its end.
    pub fn check_data(&self, source: &dyn Source, features: usize, classes: usize) -> Result<()> {
        let Shape { height, width, .. } = source.shape();
        let turnable = self.rotations == 1 || height.min(width) > 1;
        check::that(turnable, "rotations", self.rotations, "1 for samples that are not images")?;
        check::count("the number of classes", classes, check::MOST_CLASSES)?;
        let rows = source.count().saturating_mul(self.rotations);
        check::count("neighbours", self.neighbours_among(rows), rows)?;
        let atoms = self.atoms.unwrap_or(0);
        let enough = atoms >= classes || self.kind != ClassifierKind::LcKsvd;
        let each = format_args!("at least {classes}, one for each class");
        check::that(enough, "classifier.atoms", atoms, each)?;
        // K-SVD joins each sample's features to its one-hot label.
        let width = if atoms > 0 { features.saturating_add(classes) } else { features };
        let values = rows.max(classes).max(atoms).saturating_mul(width);
        let name = "the size of the features of all training samples";
        Ok(check::count(name, values, MOST_FEATURE_VALUES)?)
    }

    pub(super) fn neighbours_among(&self, rows: usize) -> usize {
        let default = if self.kind == ClassifierKind::Llc { LLC_NEIGHBOURS.min(rows) } else { 1 };
        self.neighbours.unwrap_or(default)
    }

    /// Of D-KSVD or LC-KSVD. By default a code stays well short of spanning all the `features`,
    /// where any atoms would do.
    pub(super) fn atoms_and_nonzeros(&self, features: usize) -> (usize, usize) {
        let atoms = self.atoms.unwrap_or(1);
        (atoms, self.nonzeros.unwrap_or((atoms.min(features) / 4).clamp(1, KSVD_NONZEROS)))
    }
}
