//! Tests of the `deepdict` command, in one binary.

mod greedy;
mod own_data;
mod signals;
mod training;
mod workbench;
