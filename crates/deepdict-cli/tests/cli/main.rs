//! Tests of the `deepdict` command, in one binary.

mod dictionaries;
mod greedy;
mod images;
mod inspect;
mod library;
mod own_data;
mod ranks;
mod series;
mod signals;
mod streaming;
mod training;
mod workbench;
