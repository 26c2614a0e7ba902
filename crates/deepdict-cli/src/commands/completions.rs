//! `deepdict completions`

use crate::context::Context;
use crate::report::Report;
use anyhow::Result;
use clap::CommandFactory;

const EXAMPLES: &str = "\
Examples:
  deepdict completions bash > ~/.local/share/bash-completion/completions/deepdict
  deepdict completions fish > ~/.config/fish/completions/deepdict.fish";

/// Print a script that completes deepdict's commands in a shell
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Completions {
    /// The shell to complete in
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, _: &Context) -> Result<Report> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut crate::Cli::command(), "deepdict", &mut script);
        let script = String::from_utf8(script)?;
        Ok(Report::default().verbatim(script.trim_end()).field("script", script))
    }
}
