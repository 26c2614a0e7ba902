//! The flags that say which data to read, and how.

use crate::context::Context;
use anyhow::Result;
use deepdict::{Config, Dataset, Files, Input, Model, Part, output};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

/// Flags that tell a table's features from its other columns.
#[derive(clap::Args)]
pub struct ColumnFlags {
    /// The table's column of labels; without a header, its number from 1
    #[arg(long, value_name = "NAME")]
    label_column: Option<String>,
    /// Columns of the table that are not features
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    ignore_columns: Vec<String>,
    /// Columns that are features, although they look like row numbers or labels
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    keep_columns: Vec<String>,
}

impl ColumnFlags {
    pub fn apply(&self, files: Files) -> Files {
        files.input(Input {
            label_column: self.label_column.clone(),
            ignore_columns: self.ignore_columns.clone(),
            keep_columns: self.keep_columns.clone(),
            ..Input::default()
        })
    }
}

/// Flags that tell the labels from the features.
#[derive(clap::Args)]
pub struct LabelFlags {
    /// A file with one label for each sample, for an array that has none
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    #[command(flatten)]
    pub columns: ColumnFlags,
}

impl LabelFlags {
    pub fn apply(&self, files: Files) -> Files {
        self.columns.apply(files).input(Input { labels: self.labels.clone(), ..Input::default() })
    }
}

/// The flag that picks a part.
#[derive(clap::Args)]
pub struct PartFlag {
    /// The part to read, of data that comes in parts [default: train to learn from, and else test]
    #[arg(long, value_parser = ["train", "test"])]
    part: Option<String>,
}

impl PartFlag {
    pub fn apply(&self, files: Files) -> Files {
        let part = |name: &str| if name == "train" { Part::Train } else { Part::Test };
        files.part(self.part.as_deref().map(part))
    }
}

/// The flags of a command that trains by a config.
#[derive(clap::Args)]
pub struct TrainingData {
    /// A folder, table or array, or a known data set's name [default: the config's]
    #[arg(long, value_name = "PATH")]
    data: Option<PathBuf>,
    /// Use only this many samples
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    #[command(flatten)]
    labels: LabelFlags,
}

impl TrainingData {
    pub fn files(&self, config: &Config, context: &Context) -> Result<Files> {
        let files = match (&self.data, &config.data) {
            (Some(path), _) => Files::new(path),
            (None, Some(_)) => Files::of(config)?,
            (None, None) => anyhow::bail!("the config names no data; give --data"),
        };
        Ok(self.labels.apply(files).limit(self.limit.map(usize::from)).memory(context.memory()))
    }
}

/// A model, and the data to run it on.
#[derive(clap::Args)]
pub struct ModelAndData {
    /// A model, or a checkpoint
    pub model: PathBuf,
    /// A folder, table, array or image, or a known data set's name
    #[arg(long, value_name = "PATH")]
    pub data: PathBuf,
    #[command(flatten)]
    pub part: PartFlag,
    /// Use only this many samples
    #[arg(long, value_name = "N")]
    pub limit: Option<NonZeroUsize>,
}

impl ModelAndData {
    /// Checks `output`, loads the model, and opens the data, with its labels if `labels` is given.
    pub fn load(
        &self,
        labels: Option<&LabelFlags>,
        output: Option<&Path>,
        context: &Context,
    ) -> Result<(Model, Dataset)> {
        output.map(|output| output::check(output, &[&self.model, &self.data])).transpose()?;
        let model = Model::load(&self.model)?.on(context.device()?)?;
        let files = self.part.apply(context.files(&self.data)).limit(self.limit.map(usize::from));
        let data = match labels {
            Some(labels) => model.open_labelled(labels.apply(files), &mut context.progress())?,
            None => model.open(files, &mut context.progress())?,
        };
        context.note_omissions(&data.account());
        Ok((model, data))
    }
}
