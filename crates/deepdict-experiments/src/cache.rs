//! Finished work, kept so that experiments share it and an interrupted one goes on.

use crate::output::write;
use anyhow::{Context, Result};
use deepdict_core::files;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use std::cell::RefCell;
use std::collections::HashSet;
use std::path::PathBuf;

/// A folder with one file for each finished piece of work.
pub struct Cache {
    folder: PathBuf,
    /// The keys that this process has written.
    renewed: RefCell<HashSet<String>>,
}

impl Cache {
    pub fn open(folder: PathBuf) -> Result<Self> {
        std::fs::create_dir_all(&folder)
            .and_then(|()| files::check_writable(&folder.join("cell")))
            .with_context(|| format!("cannot write to {}", folder.display()))?;
        Ok(Self { folder, renewed: RefCell::default() })
    }

    /// A name that changes with any setting of the work, any value in the data, and the seed.
    pub fn key(settings: &impl Serialize, fingerprint: &str, seed: u64) -> Result<String> {
        let identity =
            serde_json::to_vec(&(env!("CARGO_PKG_VERSION"), settings, fingerprint, seed))?;
        Ok(hex::encode(Sha256::digest(identity)))
    }

    /// A damaged entry counts as absent, and so does an earlier process's if it must be `fresh`.
    pub fn get<T: DeserializeOwned>(&self, key: &str, fresh: bool) -> Option<T> {
        if fresh && !self.renewed.borrow().contains(key) {
            return None;
        }
        serde_json::from_slice(&std::fs::read(self.folder.join(key)).ok()?).ok()
    }

    pub fn put(&self, key: &str, value: &impl Serialize) -> Result<()> {
        self.renewed.borrow_mut().insert(key.into());
        write(&self.folder.join(key), serde_json::to_vec(value)?)
    }

    /// Where the model that belongs to an entry is kept.
    pub fn model_path(&self, key: &str) -> PathBuf {
        self.folder.join(key).with_extension("safetensors")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bundled::config;

    #[test]
    fn any_change_to_a_config_changes_the_key() {
        let key = |config| Cache::key(&config, "data", 0).unwrap();
        let mut changed = config!("mnist").unwrap();
        assert_eq!(key(changed.clone()), key(config!("mnist").unwrap()));
        changed.layers[7].l2 = Some(0.051);
        assert_ne!(key(changed), key(config!("mnist").unwrap()));
    }
}
