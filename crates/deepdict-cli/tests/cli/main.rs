//! Tests of the `deepdict` command, in one binary.

mod own_data;
mod signals;
mod training;
mod workbench;
