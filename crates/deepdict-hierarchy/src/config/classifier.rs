//! The classifier as a config gives it, and the defaults that complete it.

use crate::ClassifierKind;
use crate::greedy::ClassifierSettings;
use deepdict_network::{Loss, Pooling};
use serde::{Deserialize, Serialize};

/// The classifier after the last layer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClassifierConfig {
    /// How the last codes reach it.
    pub pooling: Pooling,
    /// What training minimises.
    pub loss: Loss,
    /// Which classifier follows a greedy hierarchy, or stands without any layers.
    pub kind: Option<ClassifierKind>,
    /// The voters in kNN, or the rows on which LLC codes.
    pub neighbours: Option<usize>,
    /// The number of angles at which it sees each training image.
    pub rotations: Option<usize>,
    /// Degrees between those angles. By default they cover a full turn.
    pub rotation_step: Option<f64>,
    /// The weight of `‖W‖²` in the linear classifier after a greedy hierarchy.
    pub penalty: Option<f64>,
    /// The weight of `‖a‖₁` in SRC's lasso.
    pub l1: Option<f64>,
    /// The atoms that pursuit picks: in D-KSVD and LC-KSVD, or in SRC in place of the lasso.
    pub nonzeros: Option<usize>,
    /// LLC's weight of `‖a‖²`, as a share of the neighbours' summed squared distance.
    pub ridge: Option<f64>,
    /// The atoms of D-KSVD or LC-KSVD.
    pub atoms: Option<usize>,
    /// Their iterations without the labels, and as many again with them.
    pub iterations: Option<usize>,
    /// Their weight β of the labels.
    pub label_weight: Option<f64>,
    /// LC-KSVD's weight α, for codes that keep to their own class's atoms.
    pub consistency: Option<f64>,
}

impl ClassifierConfig {
    pub(crate) fn greedy(&self) -> ClassifierSettings {
        let rotations = self.rotations.unwrap_or(1);
        ClassifierSettings {
            kind: self.kind.unwrap_or_default(),
            neighbours: self.neighbours,
            rotations,
            rotation_step: self.rotation_step.unwrap_or(360.0 / rotations as f64),
            loss: self.loss,
            penalty: self.penalty.unwrap_or(0.0),
            l1: self.l1.unwrap_or(0.01),
            nonzeros: self.nonzeros,
            ridge: self.ridge.unwrap_or(0.01),
            atoms: self.atoms,
            iterations: self.iterations.unwrap_or(10),
            label_weight: self.label_weight.unwrap_or(1.0),
            consistency: self.consistency.unwrap_or(0.01),
        }
    }

    /// The keys that only some kinds take, and whether each is given.
    pub(super) fn kind_keys(&self) -> Vec<(&'static str, bool)> {
        vec![
            ("classifier.neighbours", self.neighbours.is_some()),
            ("classifier.penalty", self.penalty.is_some()),
            ("classifier.l1", self.l1.is_some()),
            ("classifier.nonzeros", self.nonzeros.is_some()),
            ("classifier.ridge", self.ridge.is_some()),
            ("classifier.atoms", self.atoms.is_some()),
            ("classifier.iterations", self.iterations.is_some()),
            ("classifier.label_weight", self.label_weight.is_some()),
            ("classifier.consistency", self.consistency.is_some()),
        ]
    }
}
