//! The shared types, as their users meet them.

mod codes;
#[cfg(feature = "files")]
mod files;
mod images;
mod interop;
mod linalg;
