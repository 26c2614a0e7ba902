//! The `deepdict` command.

mod atoms;
mod checkpoints;
mod coder;
mod commands;
mod config_file;
mod context;
mod data;
mod output;
mod report;
mod rows;
mod suggest;
mod training_data;

use clap::Parser;
use commands::Command;
use context::Context;
use deepdict_cli::progress;
use std::io::Write;
use std::process::ExitCode;

const EXAMPLES: &str = "\
Examples:
  deepdict init --data photos --output photos.toml
  deepdict train photos.toml --output photos.safetensors
  deepdict predict photos.safetensors --data new.jpg
  deepdict help train

Exit codes: 0 done, 1 failed, 2 wrong usage, 130 interrupted.";

/// Sparse coding, dictionary learning and deep dictionary networks.
#[derive(Parser)]
#[command(name = "deepdict", version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    context: Context,
}

fn main() -> ExitCode {
    let Cli { command, context } = Cli::parse();
    let outcome = context.start().and_then(|()| command.run(&context)?.print(context.json));
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    let _ = writeln!(std::io::stderr(), "error: {error:#}");
    ExitCode::from(if error.is::<progress::Interrupted>() { 130 } else { 1 })
}
