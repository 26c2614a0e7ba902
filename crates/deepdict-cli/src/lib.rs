//! The `deepdict` command, for its own binary and for the Python package to start.

mod coder;
mod commands;
mod context;
mod data;
mod drawing;
mod memory;
mod ranks;
mod report;
mod stop;

use clap::Parser;
use commands::Command;
use context::Context;
use std::ffi::OsString;
use std::io::Write;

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

/// Runs the command on these arguments, the first being its name, and gives its exit code.
///
/// It takes over the process: its threads, its signals and, on wrong usage, its exit.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    // After freeing so large a block, glibc keeps freed memory, which spares loops page faults.
    drop(std::hint::black_box(Vec::<u8>::with_capacity(1 << 24)));
    let Cli { command, mut context } = Cli::parse_from(arguments);
    let shares = matches!(command, Command::Learn(_) | Command::Train(_));
    let report = context.start(shares).and_then(|()| command.run(&context));
    let print =
        |report: report::Report| if context.leads() { report.print(context.json) } else { Ok(()) };
    let Err(error) = report.and_then(print) else { return 0 };
    let message = report::explain(&error);
    let complain = |rank: &str| drop(writeln!(std::io::stderr(), "error: {rank}{message}"));
    if error.is::<stop::Interrupted>() {
        if context.leads() {
            complain("");
        }
        return 130;
    }
    complain(&ranks::wait_to_complain());
    context.job.abort();
    1
}
