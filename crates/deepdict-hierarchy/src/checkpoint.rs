//! Saving a run, and going on with it.

use crate::container::Container;
use crate::error::about;
use crate::{Error, Model, Result, Run};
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
}

impl Checkpoint {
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
            "start_from": { "checksum": self.start_sha256.as_ref().and_then(|sum| sum.get(..16)) },
        }))
    }
}

impl Run<'_> {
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
        let ours = self.checkpoint()?.identity(&self.model())?;
        about(path, || {
            let container = Container::load(path)?;
            let model = Model::from_container(&container)?;
            let stored: Option<Checkpoint> = container.section(SECTION)?;
            let stored =
                stored.ok_or_else(|| Error::Format("a finished model, not a checkpoint".into()))?;
            let mut differences = Vec::new();
            compare("", &stored.identity(&model)?, &ours, &mut differences);
            if !differences.is_empty() {
                differences.truncate(MOST_DIFFERENCES_SHOWN);
                return Err(Error::OtherRun(differences));
            }
            let moments = container.tensor(MOMENTS, &[self.trainer.state().moments.len()])?;
            let state = TrainState { step: stored.step, loss: stored.loss, moments };
            Ok(self.trainer.restore_with(model.network()?, &state)?)
        })
    }

    fn checkpoint(&self) -> Result<Checkpoint> {
        let data_sha256 = match self.fingerprint.get() {
            Some(known) => known.clone(),
            None => self.data.fingerprint()?,
        };
        Ok(Checkpoint {
            step: self.trainer.steps_done(),
            loss: self.trainer.loss(),
            seed: self.seed,
            validation: self.config.validation,
            training: self.config.training,
            harden: self.config.harden,
            start_sha256: self.start.clone(),
            samples: self.data.labels.len(),
            data_sha256: self.fingerprint.get_or_init(|| data_sha256).clone(),
        })
    }
}

/// Describes every place where two JSON values of the same form differ. Lists count from 1.
fn compare(name: &str, was: &Value, now: &Value, differences: &mut Vec<String>) {
    match (was, now) {
        (Value::Object(was), Value::Object(_)) => {
            for (key, was) in was {
                compare(
                    format!("{name}.{key}").trim_start_matches('.'),
                    was,
                    &now[key],
                    differences,
                );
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
