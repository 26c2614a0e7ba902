//! The tables and figures that can be reproduced.

use crate::bench::Bench;
use crate::figures::{curves, information, reconstruction, theory};
use crate::output::{Heading, Outcome};
use crate::robustness::{noise, universal};
use crate::tables::{digits, faces, greedy, objects, sizes, transfer};
use anyhow::Result;

/// One table or figure of a paper.
pub struct Experiment {
    pub heading: Heading,
    pub run: fn(&Bench) -> Result<Outcome>,
}

impl Experiment {
    const fn new(
        name: &'static str,
        title: &'static str,
        run: fn(&Bench) -> Result<Outcome>,
    ) -> Self {
        Self { heading: Heading { name, title }, run }
    }

    pub fn is_figure(&self) -> bool {
        self.heading.name.starts_with("fig")
    }
}

pub static EXPERIMENTS: [Experiment; 16] = [
    Experiment::new("table1", "architectures and their sizes", sizes::run),
    Experiment::new("table2", "faces of Extended Yale B", faces::run),
    Experiment::new("table3", "digits of MNIST", digits::run),
    Experiment::new("table4", "objects of CIFAR-10 and CIFAR-100", objects::run),
    Experiment::new("table5", "fooling rates of universal perturbations", universal::run),
    Experiment::new(
        "fig3",
        "mutual information between the input and each layer",
        information::run,
    ),
    Experiment::new("fig4", "the second moment of the codes", theory::second_moment),
    Experiment::new("fig5", "the reconstruction error of a random layer", theory::error),
    Experiment::new("fig6", "the learning curve on CIFAR-10", curves::longest),
    Experiment::new("fig7", "reconstructions from each depth", reconstruction::run),
    Experiment::new("fig8", "random noise on MNIST", noise::digits),
    Experiment::new("fig9", "random noise on CIFAR-10", noise::objects),
    Experiment::new("fig10", "learning curves at four depths", curves::by_depth),
    Experiment::new("transfer", "from CIFAR-10 to few images of CIFAR-100", transfer::run),
    Experiment::new("greedy-table1", "unsupervised features under noise", greedy::under_noise),
    Experiment::new(
        "greedy-table2",
        "unsupervised features from fewer images",
        greedy::from_fewer_images,
    ),
];
