//! The tables that can be reproduced.

mod digits;
mod faces;
mod greedy;

use crate::bench::Bench;
use crate::table::Table;
use anyhow::Result;

/// One table of a paper.
pub struct Experiment {
    pub name: &'static str,
    pub title: &'static str,
    pub run: fn(&Bench) -> Result<Table>,
}

pub const EXPERIMENTS: [Experiment; 4] = [
    Experiment { name: "table2", title: "faces of Extended Yale B", run: faces::run },
    Experiment { name: "table3", title: "digits of MNIST", run: digits::run },
    Experiment {
        name: "greedy-table1",
        title: "unsupervised features under noise",
        run: greedy::under_noise,
    },
    Experiment {
        name: "greedy-table2",
        title: "unsupervised features from fewer images",
        run: greedy::from_fewer_images,
    },
];
