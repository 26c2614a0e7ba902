//! Finished cells, kept so that an interrupted table goes on where it stopped.

use crate::method::Method;
use anyhow::{Context, Result};
use deepdict_core::files;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::path::PathBuf;

/// One method's result on one split.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Measurement {
    /// From 0 to 1.
    pub accuracy: f64,
    /// For training and scoring.
    pub seconds: f64,
}

/// A folder with one file for each finished cell.
pub struct Cache(PathBuf);

impl Cache {
    pub fn open(folder: PathBuf) -> Result<Self> {
        std::fs::create_dir_all(&folder)
            .and_then(|()| files::check_writable(&folder.join("cell")))
            .with_context(|| format!("cannot write to {}", folder.display()))?;
        Ok(Self(folder))
    }

    /// A name that changes with any setting of the method, any value in the data, and the seed.
    pub fn key(method: &Method, fingerprint: &str, seed: u64) -> Result<String> {
        let identity = serde_json::to_vec(&(env!("CARGO_PKG_VERSION"), method, fingerprint, seed))?;
        Ok(Sha256::digest(identity).iter().map(|byte| format!("{byte:02x}")).collect())
    }

    /// A damaged entry counts as absent.
    pub fn get(&self, key: &str) -> Option<Measurement> {
        serde_json::from_slice(&std::fs::read(self.0.join(key)).ok()?).ok()
    }

    pub fn put(&self, key: &str, measurement: Measurement) -> Result<()> {
        let path = self.0.join(key);
        files::replace(&path, |file| Ok(serde_json::to_writer(file, &measurement)?))
            .with_context(|| path.display().to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bundled::config;

    #[test]
    fn any_change_to_a_config_changes_the_key() {
        let key = |config| Cache::key(&Method::Hierarchy(config), "data", 0).unwrap();
        let mut changed = config!("mnist").unwrap();
        assert_eq!(key(changed.clone()), key(config!("mnist").unwrap()));
        changed.layers[7].l2 = Some(0.051);
        assert_ne!(key(changed), key(config!("mnist").unwrap()));
    }
}
