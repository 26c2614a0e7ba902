//! One module for each command.

mod completions;

use crate::context::Context;
use crate::report::Report;
use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    Completions(completions::Completions),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Report> {
        match self {
            Self::Completions(command) => command.run(context),
        }
    }
}
