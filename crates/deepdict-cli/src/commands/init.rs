//! `deepdict init`

use crate::context::Context;
use crate::data::LabelFlags;
use crate::report::Report;
use anyhow::{Context as _, Result, ensure};
use deepdict::{Shape, Source, Suggest, output};
use std::io::Write;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  deepdict init --data photos/ --output photos.toml
  deepdict init --data signals.csv --label-column state --output signals.toml
  deepdict init --data x.npy --labels y.npy > config.toml
  deepdict init --data recordings.npz --series --output recordings.toml
  deepdict init --data birds/ --start-from photos.safetensors --output birds.toml";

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
    /// Each sample is a time series: a row of steps, or length × channels
    #[arg(long)]
    series: bool,
    /// Fine-tune this supervised model's layers; its classes and size may differ from the data's
    #[arg(long, value_name = "MODEL")]
    start_from: Option<PathBuf>,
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
            output::check(path, &[&files.paths(), self.start_from.as_deref().as_slice()].concat())?;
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
        let mut suggest = Suggest::new(&data).series(self.series);
        if let Some(model) = &self.start_from {
            suggest = suggest.start_from(model);
        }
        let Shape { height, width, channels } = data.shape();
        if self.series && channels == 1 && (2..width).contains(&height) {
            context.note(format_args!(
                "warning: each series has {height} steps and {width} channels; if it is the other \
                 way round, swap the array's last two axes"
            ));
        }
        let text = suggest.text(&files, self.output.as_deref())?;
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
