//! Published data sets, and the folder that keeps them.

mod catalogue;
#[cfg(feature = "download")]
mod download;
mod store;
mod unpack;

pub use catalogue::{Check, Known};
pub use store::Store;
