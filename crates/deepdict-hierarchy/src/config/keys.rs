//! Refusing keys that would have no effect.

use super::{Config, LayerConfig, Method};
use crate::greedy::{CODER_KEYS, takes};
use crate::{ClassifierKind, Error, Result};
use deepdict_network::{Kind, Recipe};

const SHARED_KEYS: [&str; 6] = ["atoms", "window", "stride", "padding", "l1", "l2"];
const SUPERVISED_KEYS: [&str; 3] = ["kind", "max_nonzeros", "batch_norm"];
const GREEDY: &str = "method = \"greedy\"";
const SUPERVISED: &str = "method = \"supervised\"";

fn refuse(key: String, setting: &str) -> Result<()> {
    Err(Error::Unused { key, setting: setting.into() })
}

impl Config {
    /// Refuses the first key without effect. Keys with a default are looked up in `written`.
    pub(super) fn check_keys(&self, written: &toml::Table) -> Result<()> {
        let classifier = &self.classifier;
        let in_classifier =
            |key| written.get("classifier").and_then(|table| table.get(key)).is_some();
        let training = written.contains_key("training") || self.training != Recipe::default();
        let kind = classifier.kind.unwrap_or_default();
        let of_kind = format!("kind = {:?}", kind.name());
        let mut kind_keys = classifier.kind_keys();
        let unused: &[(&[(&str, bool)], &str)] = match self.method {
            Method::Supervised => {
                kind_keys.push(("classifier.kind", classifier.kind.is_some()));
                kind_keys.push(("classifier.rotations", classifier.rotations.is_some()));
                kind_keys.reverse();
                &[(&kind_keys, SUPERVISED)]
            }
            Method::Greedy => {
                kind_keys.push(("classifier.loss", in_classifier("loss")));
                kind_keys.retain(|(key, _)| !kind.takes(key.trim_start_matches("classifier.")));
                let start = ("start_from", self.start_from.is_some());
                let pooling = ("classifier.pooling", in_classifier("pooling"));
                let harden = ("harden", self.harden.is_some());
                &[
                    (&[("training", training), start, harden, pooling], GREEDY),
                    (&kind_keys, &of_kind),
                ]
            }
        };
        for (keys, setting) in unused {
            if let Some((key, _)) = keys.iter().find(|(_, given)| *given) {
                return refuse(format!("`{key}`"), setting);
            }
        }
        if classifier.rotation_step.is_some() && classifier.rotations.is_none() {
            return refuse("`classifier.rotation_step`".into(), "no `rotations`");
        }
        if kind == ClassifierKind::Src && classifier.l1.is_some() && classifier.nonzeros.is_some() {
            return refuse("`classifier.l1`".into(), "`classifier.nonzeros`");
        }
        let convolves =
            |layer: &LayerConfig| layer.or(&self.every_layer).kind == Some(Kind::Convolution);
        if self.training.reconstruction != 0.0 && self.layers.iter().all(convolves) {
            return refuse("`training.reconstruction`".into(), "no coding layer");
        }
        self.check_layer_keys()
    }

    fn check_layer_keys(&self) -> Result<()> {
        for (number, layer) in (1..).zip(&self.layers) {
            for key in layer.keys() {
                if let Some(setting) = self.obstacle(layer, key) {
                    return refuse(format!("layer {number}: `{key}`"), &setting);
                }
            }
        }
        for key in self.every_layer.keys() {
            let obstacles: Option<Vec<_>> =
                self.layers.iter().map(|layer| self.obstacle(layer, key)).collect();
            if let Some(all) = obstacles {
                let setting = all.first().map_or("no layers", String::as_str);
                return refuse(format!("`every_layer.{key}`"), setting);
            }
        }
        Ok(())
    }

    /// The setting that leaves `key` without effect in this layer, if there is one.
    fn obstacle(&self, layer: &LayerConfig, key: &str) -> Option<String> {
        let (layer, supervised_only) =
            (layer.or(&self.every_layer), SUPERVISED_KEYS.contains(&key));
        let coder = layer.coder.unwrap_or_default();
        Some(match (self.method, key) {
            (Method::Supervised, _) if supervised_only || SHARED_KEYS.contains(&key) => {
                return None;
            }
            (Method::Supervised, _) => SUPERVISED.into(),
            _ if supervised_only => GREEDY.into(),
            _ if CODER_KEYS.contains(&key) && !takes(coder, key) => {
                format!("coder = {:?}", coder.name())
            }
            (_, "stride" | "padding" | "pool") if layer.window.is_none() => "no `window`".into(),
            (_, "pool_stride" | "pool_padding") if layer.pool.is_none() => "no `pool`".into(),
            _ => return None,
        })
    }
}
