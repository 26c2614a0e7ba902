//! The part of the `deepdict` command that the project's other programs share.

pub mod progress;
