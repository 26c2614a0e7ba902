//! One module for each command.

mod checkpoints;
mod completions;
mod decode;
mod denoise;
mod encode;
mod evaluate;
mod init;
mod inpaint;
mod inspect;
mod inspect_atoms;
mod knn;
mod learn;
mod predict;
mod train;
mod transform;
mod tune;

use crate::context::Context;
use crate::report::Report;
use anyhow::{Result, ensure};
use deepdict::DeviceKind;

#[derive(clap::Subcommand)]
pub enum Command {
    Init(init::Init),
    Train(train::Train),
    Tune(tune::Tune),
    Evaluate(evaluate::Evaluate),
    Predict(predict::Predict),
    Transform(transform::Transform),
    Inspect(inspect::Inspect),
    Learn(learn::Learn),
    Encode(encode::Encode),
    Decode(decode::Decode),
    Knn(knn::Knn),
    Denoise(denoise::Denoise),
    Inpaint(inpaint::Inpaint),
    Completions(completions::Completions),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Report> {
        let on_signals = matches!(
            self,
            Self::Learn(_)
                | Self::Encode(_)
                | Self::Decode(_)
                | Self::Knn(_)
                | Self::Denoise(_)
                | Self::Inpaint(_)
        );
        ensure!(
            !on_signals || context.device == DeviceKind::Cpu,
            "this command runs only on the CPU; --device cuda is for supervised hierarchies"
        );
        match self {
            Self::Init(command) => command.run(context),
            Self::Train(command) => command.run(context),
            Self::Tune(command) => command.run(context),
            Self::Evaluate(command) => command.run(context),
            Self::Predict(command) => command.run(context),
            Self::Transform(command) => command.run(context),
            Self::Inspect(command) => command.run(context),
            Self::Learn(command) => command.run(context),
            Self::Encode(command) => command.run(context),
            Self::Decode(command) => command.run(context),
            Self::Knn(command) => command.run(context),
            Self::Denoise(command) => command.run(context),
            Self::Inpaint(command) => command.run(context),
            Self::Completions(command) => command.run(context),
        }
    }
}
