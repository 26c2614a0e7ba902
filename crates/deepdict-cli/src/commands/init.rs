//! `deepdict init`

use super::train::labelled;
use crate::config_file::Input;
use crate::context::Context;
use crate::data::{self, LabelFlags};
use crate::report::Report;
use crate::{output, suggest};
use anyhow::{Context as _, Result, ensure};
use deepdict_core::{Source, files};
use deepdict_data::{LabelUse, Reader, StreamedDataset};
use std::io::Write;
use std::path::{Path, PathBuf};
use toml::Value;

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
        let input = self.labels.over(Input::default());
        if let Some(path) = &self.output {
            let inputs: Vec<&Path> =
                input.labels.iter().chain([&self.data]).map(AsRef::as_ref).collect();
            output::check(path, &inputs)?;
            let is_free = self.force || !path.metadata().is_ok_and(|old| old.len() > 0);
            ensure!(
                is_free,
                "{} exists and may hold your edits; --force replaces it",
                path.display()
            );
        }
        let reader = Reader {
            labels: LabelUse::Required,
            label_file: input.labels.clone(),
            recipe: input.recipe(),
            ..Reader::default()
        };
        let dataset =
            data::open(&data::locate(Path::new(""), &self.data, context)?, &reader, context)?;
        let classes = labelled(&dataset)?.classes.len();
        let name = |path: &Path| name_in_config(path, self.output.as_deref());
        let (count, shape) = (dataset.count(), dataset.shape());
        let text = format!(
            "# For {count} samples of {shape} in {classes} classes.\n\
             data = {}\n\
             validation = 0.1 # the share held out of training; 0 trains on everything\n\n{}{}",
            name(&self.data)?,
            suggest::settings(&dataset)?,
            input_table(&dataset, input.labels.as_deref().map(name).transpose()?),
        );
        let report = Report::new(0.0)
            .field("samples", count)
            .field("classes", classes)
            .field("config", &*text);
        let Some(path) = &self.output else { return Ok(report.line(text.trim_end())) };
        files::replace(path, |out| out.write_all(text.as_bytes()))
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(report.line(format_args!(
            "Wrote {}, for {count} samples of {shape} in {classes} classes. Give it to `deepdict train`.",
            path.display()
        )))
    }
}

/// A path from the config's folder if it lies within that, else in full. Other names stay.
fn name_in_config(path: &Path, config: Option<&Path>) -> Result<Value> {
    let resolved = |path: &Path| {
        // A link's own name may say what the file is.
        let full = std::path::absolute(path).ok()?;
        Some(full.parent()?.canonicalize().ok()?.join(full.file_name()?))
    };
    let mut name = path.to_owned();
    if path.exists() {
        name = resolved(path).map_or_else(|| path.canonicalize(), Ok)?;
        let config = config.and_then(resolved);
        if let Some(within) = config.and_then(|config| name.strip_prefix(config.parent()?).ok()) {
            name = if within == Path::new("") { ".".into() } else { within.into() };
        }
    }
    Ok(name.to_str().with_context(|| format!("a config cannot hold the name {name:?}"))?.into())
}

fn input_table(dataset: &StreamedDataset, labels: Option<Value>) -> String {
    let (recipe, mut lines) = (dataset.recipe(), String::new());
    if recipe.resize {
        let shape = suggest::image_shape(dataset.shape());
        let sides = [shape.height, shape.width, shape.channels];
        lines +=
            &format!("shape = {sides:?} # height, width and channels; images are scaled to it\n");
    }
    if let Some(labels) = labels {
        lines += &format!("labels = {labels}\n");
    }
    if let Some(name) = &recipe.label_column {
        lines += &format!("label_column = {}\n", Value::from(name.as_str()));
        lines += &format!("ignore_columns = {}\n", Value::from(recipe.ignore_columns.clone()));
    }
    if lines.is_empty() { lines } else { format!("\n[input]\n{lines}") }
}
