//! Saving a run, and going on with it.

use crate::config::Axes;
use crate::container::Container;
use crate::error::about;
use crate::run::Rules;
use crate::split::SmallClasses;
use crate::{ClassWeights, Config, Error, History, Labelled, Model, Result, Run};
use deepdict_network::{Recipe, TrainState};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::path::Path;

const SECTION: &str = "checkpoint";
const MOMENTS: &str = "optimiser.moments";
const MOST_DIFFERENCES_SHOWN: usize = 8;

/// What a checkpoint holds beside its model and the optimiser's memory.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Checkpoint {
    step: usize,
    loss: f64,
    seed: u64,
    validation: f64,
    training: Recipe,
    samples: usize,
    data_sha256: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    start_sha256: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    harden: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    class_weights: Option<ClassWeights>,
    /// False in a run that version 0.1.0 began.
    #[serde(default)]
    pools_small_classes: bool,
    #[serde(default)]
    history: History,
}

impl Checkpoint {
    /// The rules under which `config` began the run of this checkpoint and its `model`.
    fn rules(&self, model: &Model, config: &Config) -> Result<Rules> {
        let stored = model.network()?.architecture();
        let square = config.architecture_along(Axes::Both, stored.input, stored.classes)?;
        let is_image = stored.input.height.min(stored.input.width) > 1;
        Ok(Rules {
            small_classes: match self.pools_small_classes {
                true => SmallClasses::Pooled,
                false => SmallClasses::Kept,
            },
            square_windows: !is_image && square.layers == stored.layers,
        })
    }

    /// All that two runs must share to be the same run, under the names that users know.
    fn identity(&self, model: &Model) -> Result<Value> {
        let network = model.network()?.architecture();
        let mut training = json!(self.training);
        // It is left out of a file when it is 0, but must be compared all the same.
        training["reconstruction"] = self.training.reconstruction.into();
        Ok(json!({
            "data": {
                "samples": self.samples,
                "shape": network.input.to_string(),
                "classes": model.classes,
                "checksum": self.data_sha256.get(..16),
            },
            "seed": self.seed,
            "validation": self.validation,
            "tolerance": network.tolerance,
            "layers": network.layers,
            "preprocess": model.preprocessor.steps,
            "classifier": { "pooling": network.pooling, "loss": network.loss },
            "training": training,
            "harden": self.harden,
            "class_weights": self.class_weights,
            "start_from": { "checksum": self.start_sha256.as_ref().and_then(|sum| sum.get(..16)) },
        }))
    }
}

/// [`Model::reading`] of a checkpoint whose run version 0.1.0 began; none for any other.
///
/// That version took other columns of some tables for features, and the run must go on with those.
pub fn first_release_reading(path: &Path) -> Result<Option<Value>> {
    about(path, || {
        let container = Container::load(path)?;
        let stored: Option<Checkpoint> = container.section(SECTION)?;
        stored
            .filter(|it| !it.pools_small_classes)
            .map(|_| container.section("reading"))
            .transpose()
    })
}

/// A checkpoint's file, the model in it, and the rest.
fn open(path: &Path) -> Result<(Container, Model, Checkpoint)> {
    about(path, || {
        let container = Container::load(path)?;
        let model = Model::from_container(&container)?;
        let stored: Option<Checkpoint> = container.section(SECTION)?;
        let finished = || Error::Format("a finished model, not a checkpoint".into());
        Ok((container, model, stored.ok_or_else(finished)?))
    })
}

impl<'a> Run<'a> {
    /// Like [`Self::new`], for a run that is to [resume](Self::resume) from this checkpoint. If
    /// version 0.1.0 began it, it may have windows that a new run refuses.
    pub fn for_checkpoint(
        config: &'a Config,
        data: Labelled<'a>,
        seed: u64,
        path: &Path,
    ) -> Result<Self> {
        let (_, model, stored) = open(path)?;
        Self::under(stored.rules(&model, config)?, config, data, seed)
    }

    /// Writes a checkpoint. On any failure a file already at `path` stays as it was.
    pub fn save_checkpoint(&self, path: &Path) -> Result<()> {
        let checkpoint = self.checkpoint()?;
        about(path, || {
            let (mut container, moments) =
                (self.model().to_container()?, self.trainer.state().moments);
            container.put_section(SECTION, &checkpoint)?;
            container.put_tensor(MOMENTS, &[moments.len()], &moments);
            container.save(path)
        })
    }

    /// Goes on from a checkpoint, which must come from the same config, data and seed.
    pub fn resume(&mut self, path: &Path) -> Result<()> {
        let (container, model, stored) = open(path)?;
        let rules = stored.rules(&model, self.config)?;
        let again = (rules != self.rules).then(|| self.again(rules)).transpose()?;
        let run = again.as_ref().unwrap_or(self);
        let ours = run.checkpoint()?.identity(&run.model())?;
        about(path, || {
            let mut differences = Vec::new();
            compare("", &stored.identity(&model)?, &ours, &mut differences);
            if !differences.is_empty() {
                differences.truncate(MOST_DIFFERENCES_SHOWN);
                return Err(Error::OtherRun(differences));
            }
            if let Some(again) = again {
                *self = again;
            }
            let moments = container.tensor(MOMENTS, &[self.trainer.state().moments.len()])?;
            let state = TrainState { step: stored.step, loss: stored.loss, moments };
            self.trainer.restore_with(model.network()?, &state)?;
            self.history = stored.history;
            Ok(())
        })
    }

    fn checkpoint(&self) -> Result<Checkpoint> {
        let fingerprint = self.fingerprint()?;
        Ok(Checkpoint {
            step: self.trainer.steps_done(),
            loss: self.trainer.loss(),
            seed: self.seed,
            validation: self.config.validation,
            training: self.config.training,
            harden: self.config.harden,
            start_sha256: self.start.clone(),
            samples: fingerprint.samples,
            data_sha256: fingerprint.sha256.clone(),
            class_weights: self.config.class_weights.clone(),
            pools_small_classes: self.rules.small_classes == SmallClasses::Pooled,
            history: self.history.clone(),
        })
    }
}

/// Describes every place where two JSON values of the same form differ. Lists count from 1.
fn compare(name: &str, was: &Value, now: &Value, differences: &mut Vec<String>) {
    match (was, now) {
        (Value::Object(old), Value::Object(new)) => {
            // A key at its default may be left out of either.
            for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
                let name = format!("{name}.{key}");
                compare(name.trim_start_matches('.'), &was[key], &now[key], differences);
            }
        }
        (Value::Array(was), Value::Array(now)) if was.len() != now.len() => {
            differences.push(format!(
                "the number of {name} was {}, is now {}",
                was.len(),
                now.len()
            ));
        }
        (Value::Array(was), Value::Array(now)) => {
            for (number, (was, now)) in (1..).zip(was.iter().zip(now)) {
                compare(&format!("{name}.{number}"), was, now, differences);
            }
        }
        _ if was != now => differences.push(format!("{name} was {was}, is now {now}")),
        _ => {}
    }
}
