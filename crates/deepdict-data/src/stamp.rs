//! Notices that a file was rewritten while it was being read.

use crate::error::{At, Result, require};
use std::fs::Metadata;
use std::io;
use std::path::Path;
use std::time::SystemTime;

/// A file's length and the time of its last change. A pipe has neither.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp(Option<(u64, Option<SystemTime>)>);

impl Stamp {
    pub fn of(about: &Metadata) -> Self {
        Self(about.is_file().then(|| (about.len(), about.modified().ok())))
    }

    /// Call this after reading, as the system stamps a file before it changes the bytes.
    pub fn check(self, now: io::Result<Metadata>, path: &Path) -> Result<()> {
        require!(
            Self::of(&now.at(path)?) == self,
            path,
            "the file changed while it was being read"
        );
        Ok(())
    }
}

/// What `read` gives, unless the file changed meanwhile.
pub fn unchanged<T>(path: &Path, read: impl FnOnce() -> Result<T>) -> Result<T> {
    let (before, result) = (Stamp::of(&path.metadata().at(path)?), read());
    before.check(path.metadata(), path).and(result)
}
