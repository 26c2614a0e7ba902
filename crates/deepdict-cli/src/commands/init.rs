//! `deepdict init`

use crate::context::Context;
use crate::data::LabelFlags;
use crate::report::Report;
use anyhow::{Context as _, Result, ensure};
use deepdict::{output, suggest_text};
use std::io::Write;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  deepdict init --data photos/ --output photos.toml
  deepdict init --data signals.csv --label-column state --output signals.toml
  deepdict init --data x.npy --labels y.npy > config.toml";

/// Write a commented config that suits a data set
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Init {
    /// A folder, table or array, or a known data set's name
    #[arg(long, value_name = "PATH")]
    data: PathBuf,
    /// The config to write [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Replace the config if it exists
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    labels: LabelFlags,
}

impl Init {
    pub fn run(self, context: &Context) -> Result<Report> {
        let files = self.labels.apply(context.files(&self.data));
        if let Some(path) = &self.output {
            output::check(path, &files.paths())?;
            let is_free = self.force || !path.metadata().is_ok_and(|old| old.len() > 0);
            ensure!(
                is_free,
                "{} exists and may hold your edits; --force replaces it",
                path.display()
            );
        }
        let data = files.open(&mut context.progress())?;
        let account = data.account();
        context.note(&account);
        let text = suggest_text(&data, &files, self.output.as_deref())?;
        let report = Report::new(0.0)
            .field("samples", account.samples)
            .field("classes", account.classes.len())
            .field("config", &*text)
            .read("data", &account);
        // TOML has escaped the user's text.
        let Some(path) = &self.output else { return Ok(report.verbatim(text.trim_end())) };
        deepdict::base::files::replace(path, |out| out.write_all(text.as_bytes()))
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(report.line(format_args!("Wrote {}. Give it to `deepdict train`.", path.display())))
    }
}
