//! One module for each command.

mod completions;
mod evaluate;
mod init;
mod inspect;
mod predict;
mod train;
mod transform;

use crate::context::Context;
use crate::report::Report;
use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    Init(init::Init),
    Train(train::Train),
    Evaluate(evaluate::Evaluate),
    Predict(predict::Predict),
    Transform(transform::Transform),
    Inspect(inspect::Inspect),
    Completions(completions::Completions),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Report> {
        match self {
            Self::Init(command) => command.run(context),
            Self::Train(command) => command.run(context),
            Self::Evaluate(command) => command.run(context),
            Self::Predict(command) => command.run(context),
            Self::Transform(command) => command.run(context),
            Self::Inspect(command) => command.run(context),
            Self::Completions(command) => command.run(context),
        }
    }
}
