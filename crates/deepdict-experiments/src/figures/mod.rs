//! The supervised paper's figures, but for those on robustness.

pub mod curves;
pub mod information;
mod kraskov;
pub mod reconstruction;
pub mod theory;
