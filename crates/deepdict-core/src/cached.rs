//! Values that are made on first use.

use std::sync::OnceLock;

/// `OnceLock::get_or_init` without its lock, which would deadlock under rayon's work stealing.
pub fn cached<V>(cell: &OnceLock<V>, make: impl FnOnce() -> V) -> &V {
    cell.get().unwrap_or_else(|| {
        let value = make();
        cell.get_or_init(|| value)
    })
}
