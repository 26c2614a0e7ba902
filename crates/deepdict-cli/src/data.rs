//! Finds and opens the data that a command is given.

use crate::config_file::Input;
use crate::context::Context;
use crate::output;
use anyhow::{Context as _, Result, bail};
use deepdict_data::{Known, LabelUse, Part, Reader, Recipe, Store, StreamedDataset};
use deepdict_hierarchy::Model;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

/// The path `base/name` if it exists, or else the folder of the known data set with that name.
pub fn locate(base: &Path, name: &Path, context: &Context) -> Result<PathBuf> {
    let path = base.join(name);
    if path.try_exists().with_context(|| path.display().to_string())? {
        return Ok(path);
    }
    let Some(known) = name.to_str().and_then(Known::named) else {
        let names = Known::all().map(|known| known.name).collect::<Vec<_>>().join(", ");
        bail!("{}: no such file or folder, and not a known data set ({names})", path.display());
    };
    Ok(Store::from_environment().fetch(&known, &mut context.progress())?)
}

/// Opens data with progress, and says which images it passed over.
pub fn open(path: &Path, reader: &Reader, context: &Context) -> Result<StreamedDataset> {
    let data = reader.stream(path, context.memory(), &mut context.progress())?;
    if let all @ [first, ..] = data.skipped() {
        context.note(format_args!(
            "skipped {} image(s) in no class folder or in an unsupported format, such as {first:?}",
            all.len()
        ));
    }
    Ok(data)
}

/// Flags that tell the labels from the features.
#[derive(clap::Args)]
pub struct LabelFlags {
    /// A file with one label for each sample, for an array that has none
    #[arg(long, value_name = "FILE")]
    labels: Option<PathBuf>,
    /// The table's column of labels; without a header, its number from 1
    #[arg(long, value_name = "NAME")]
    label_column: Option<String>,
    /// Columns of the table that are not features
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    ignore_columns: Vec<String>,
}

impl LabelFlags {
    /// The flags, with `input` for what they leave out.
    pub fn over(self, mut input: Input) -> Input {
        input.ignore_columns.extend(self.ignore_columns);
        let label_column = self.label_column.or(input.label_column);
        Input { labels: self.labels.or(input.labels), label_column, ..input }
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
    /// The part to read, of data that comes in parts
    #[arg(long, default_value = "test", value_parser = ["train", "test"])]
    pub part: String,
    /// Use only this many samples
    #[arg(long, value_name = "N")]
    pub limit: Option<NonZeroUsize>,
}

impl ModelAndData {
    /// Checks `output`, loads the model, and reads the data as the training data was read.
    /// Labels are needed if `labels` is given.
    pub fn load(
        &self,
        labels: Option<LabelFlags>,
        output: Option<&Path>,
        context: &Context,
    ) -> Result<(Model, StreamedDataset)> {
        if let Some(output) = output {
            output::check(output, &[&self.model, &self.data])?;
        }
        let model = Model::load(&self.model)?.on(context.device.open()?)?;
        let recipe: Option<Recipe> = serde_json::from_value(model.reading.clone())
            .with_context(|| format!("{}: the model is damaged", self.model.display()))?;
        let mut recipe = Recipe { shape: Some(model.input()), ..recipe.unwrap_or_default() };
        let need = if labels.is_some() { LabelUse::Required } else { LabelUse::Ignored };
        let input = labels.map(|flags| flags.over(Input::default())).unwrap_or_default();
        recipe.label_column = input.label_column.or(recipe.label_column);
        recipe.ignore_columns.extend(input.ignore_columns);
        let reader = Reader {
            part: if self.part == "train" { Part::Train } else { Part::Test },
            limit: self.limit.map(usize::from),
            labels: need,
            label_file: input.labels,
            recipe,
        };
        let data = open(&locate(Path::new(""), &self.data, context)?, &reader, context)?;
        Ok((model, data))
    }
}
