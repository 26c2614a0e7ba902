//! A config that suits a data set's shape and size.

mod images;
mod signals;

use crate::fit::labelled;
use crate::{Config, Dataset, Error, Files, Result, Source};
use images::image_shape;
use std::path::Path;
use toml::Value;

/// Pixels or features to train on in all: about a minute on one core.
const VALUES_IN_A_RUN: usize = 180_000_000;
/// Small data sets get more epochs, up to this many samples in all.
const FEWEST_SAMPLES_IN_A_RUN: usize = 8_000;
/// From this many samples, larger batches still leave enough steps.
const LARGE_DATA_SET: usize = 10_000;

/// A supervised config that suits labelled data, with the `[input]` that reads it as it was read.
pub fn suggest(data: &Dataset) -> Result<Config> {
    Ok(Config::parse(&text(data, None, None)?)?)
}

/// [`suggest`] as commented TOML, which also names the `files` that the data came from.
///
/// Their paths are relative if they lie in the folder of `destination`, where the text is to go.
pub fn suggest_text(data: &Dataset, files: &Files, destination: Option<&Path>) -> Result<String> {
    let name = |path| name_in_config(path, destination);
    text(data, Some(name(files.path())?), files.label_file().map(name).transpose()?)
}

fn text(data: &Dataset, name: Option<Value>, labels: Option<Value>) -> Result<String> {
    let (count, shape, classes) = (data.count(), data.shape(), labelled(data)?.classes.len());
    deepdict_core::check::that(count > 0, "the number of samples", count, "at least 1")?;
    let read_at = if data.recipe().resize { image_shape(shape) } else { shape };
    let settings = match read_at.positions() {
        1 => signals::settings(data, classes)?,
        _ => images::settings(read_at, count),
    };
    Ok(format!(
        "# For {count} samples of {shape} in {classes} classes.\n\
         {}\
         validation = 0.1 # the share held out of training; 0 trains on everything\n\
         {}\n{}{}",
        name.map(|name| format!("data = {name}\n")).unwrap_or_default(),
        match data.labels().is_some_and(|labels| crate::is_uneven(labels.counts())) {
            true =>
                "# class_weights = \"balanced\" # makes rare classes count as much as common ones\n",
            false => "",
        },
        settings,
        input_table(data, labels),
    ))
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
        name = resolved(path).map_or_else(|| path.canonicalize(), Ok).map_err(Error::io(path))?;
        let config = config.and_then(resolved);
        if let Some(within) = config.and_then(|config| name.strip_prefix(config.parent()?).ok()) {
            name = if within == Path::new("") { ".".into() } else { within.into() };
        }
    }
    let unfit = || Error::Refused(format!("a config cannot hold the name {name:?}"));
    Ok(name.to_str().ok_or_else(unfit)?.into())
}

fn input_table(data: &Dataset, labels: Option<Value>) -> String {
    let (recipe, mut lines) = (data.recipe(), String::new());
    if recipe.resize {
        let shape = image_shape(data.shape());
        let sides = [shape.height, shape.width, shape.channels];
        lines +=
            &format!("shape = {sides:?} # height, width and channels; images are scaled to it\n");
    }
    if let Some(labels) = labels {
        lines += &format!("labels = {labels}\n");
    }
    if let Some(name) = &recipe.label_column {
        lines += &format!("label_column = {}\n", Value::from(name.as_str()));
    }
    if recipe.label_column.is_some() || !recipe.ignore_columns.is_empty() {
        lines += &format!("ignore_columns = {}\n", Value::from(recipe.ignore_columns.clone()));
    }
    if !recipe.keep_columns.is_empty() {
        lines += &format!("keep_columns = {}\n", Value::from(recipe.keep_columns.clone()));
    }
    if lines.is_empty() { lines } else { format!("\n[input]\n{lines}") }
}

/// The start of a `[training]` table.
struct Training {
    epochs: usize,
    batch: usize,
    rate: f64,
}

impl Training {
    /// For `count` samples that each cost as much as so many `pixels`.
    fn new(count: usize, pixels: usize, most_epochs: usize, rate: f64) -> Self {
        let epochs = (VALUES_IN_A_RUN / pixels / count).clamp(2, most_epochs);
        let batch = if count < LARGE_DATA_SET { 32 } else { 64 };
        Self { epochs: epochs.max(FEWEST_SAMPLES_IN_A_RUN / count), batch, rate }
    }
}

impl std::fmt::Display for Training {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { epochs, batch, rate } = self;
        writeln!(f, "[training]")?;
        writeln!(f, "epochs = {epochs} # more are slower, and usually better")?;
        writeln!(f, "batch = {batch}")?;
        writeln!(f, "rate = {rate} # lower it if training diverges")
    }
}
