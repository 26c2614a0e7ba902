//! A config that suits a data set's shape and size.

mod images;
mod series;
mod series_traits;
mod signals;
mod transfer;

use crate::error::require;
use crate::fit::labelled;
use crate::{Config, Dataset, Error, Files, Model, Result, Shape, Source};
use images::image_shape;
use std::path::{Path, PathBuf};
use toml::Value;

/// Pixels or features to train on in all: about a minute on one core.
const VALUES_IN_A_RUN: usize = 180_000_000;
/// Small data sets get more epochs, up to this many samples in all.
const FEWEST_SAMPLES_IN_A_RUN: usize = 8_000;
/// From this many samples, larger batches still leave enough steps.
const LARGE_DATA_SET: usize = 10_000;
const BALANCED: &str =
    "# class_weights = \"balanced\" # makes rare classes count as much as common ones\n";

/// A supervised config that suits labelled data, with the `[input]` that reads it as it was read.
/// [`Suggest`] has the other settings.
pub fn suggest(data: &Dataset) -> Result<Config> {
    Suggest::new(data).config()
}

/// [`suggest`] as commented TOML; see [`Suggest::text`].
pub fn suggest_text(data: &Dataset, files: &Files, destination: Option<&Path>) -> Result<String> {
    Suggest::new(data).text(files, destination)
}

/// What [`suggest`] cannot tell from the data.
///
/// ```
/// use deepdict::{Dataset, Labels, Shape, Suggest};
///
/// // Slow and fast waves, one in each row of a table.
/// let waves = (0..20 * 64).map(|at| ((at * (1 + at / 64 % 2)) as f32 / 3.0).sin()).collect();
/// let speeds = Labels::from_names(&["slow", "fast"].repeat(10))?;
/// let data = Dataset::new(Shape::flat(64), waves, Some(speeds))?;
///
/// let config = Suggest::new(&data).series(true).config()?;
/// assert_eq!(config.input.shape, Some([1, 64, 1]));
/// # Ok::<(), deepdict::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Suggest<'a> {
    data: &'a Dataset,
    series: bool,
    start: Option<PathBuf>,
}

/// How a config names its files.
#[derive(Default)]
struct Names {
    data: Option<Value>,
    labels: Option<Value>,
    start: Option<Value>,
}

impl<'a> Suggest<'a> {
    /// For labelled data.
    pub fn new(data: &'a Dataset) -> Self {
        Self { data, series: false, start: None }
    }

    /// Says that each sample is a series: a flat row of steps, or an array of length × channels.
    /// Samples of [`Shape::series`] are taken so in any case.
    pub fn series(self, series: bool) -> Self {
        Self { series, ..self }
    }

    /// Takes the layers of the supervised model in this file, and fine-tunes them. The data may have
    /// other classes, and another size.
    pub fn start_from(self, model: impl Into<PathBuf>) -> Self {
        Self { start: Some(model.into()), ..self }
    }

    /// The config.
    pub fn config(&self) -> Result<Config> {
        Ok(self.written(Names::default())?.0)
    }

    /// The config as commented TOML, which also names the `files` that the data came from.
    ///
    /// Paths are relative if they lie in the folder of `destination`, where the text is to go.
    pub fn text(&self, files: &Files, destination: Option<&Path>) -> Result<String> {
        let name = |path| name_in_config(path, destination);
        let names = Names {
            data: Some(name(files.path())?),
            labels: files.label_file().map(name).transpose()?,
            start: self.start.as_deref().map(name).transpose()?,
        };
        Ok(self.written(names)?.1)
    }

    fn written(&self, names: Names) -> Result<(Config, String)> {
        let (data, labelled) = (self.data, labelled(self.data)?);
        let (count, classes) = (data.count(), labelled.classes.len());
        deepdict_core::check::that(count > 0, "the number of samples", count, "at least 1")?;
        let start = self.start.as_ref().map(Model::load).transpose()?;
        let read_at = self.shape(start.as_ref())?;
        let is_series = read_at.is_series() && !data.recipe().resize;
        let settings = match &start {
            Some(model) => transfer::settings(model, data, read_at)?,
            None if read_at.positions() == 1 => signals::settings(data, classes)?,
            None if is_series => series::settings(data, read_at, classes)?,
            None => images::settings(read_at, count),
        };
        let samples = match is_series {
            true => {
                format!("series of {} steps × {} channels", read_at.positions(), read_at.channels)
            }
            false => format!("samples of {}", data.shape()),
        };
        let line = |key: &str, name: Option<Value>| {
            name.map(|name| format!("{key} = {name}\n")).unwrap_or_default()
        };
        let uneven = data.labels().is_some_and(|labels| crate::is_uneven(labels.counts()));
        let text = format!(
            "# For {count} {samples} in {classes} classes.\n{}{}\
             validation = {} # the share held out of training; 0 trains on everything\n\
             {}\n{settings}{}",
            line("data", names.data),
            line("start_from", names.start),
            if is_series { series::validation(count, classes) } else { 0.1 },
            if uneven { BALANCED } else { "" },
            input_table(data, read_at, names.labels),
        );
        let config = Config { start_from: self.start.clone(), ..Config::parse(&text)? };
        config.check_start(read_at, labelled.classes)?;
        Ok((config, text))
    }

    /// The shape at which to read the samples.
    fn shape(&self, start: Option<&Model>) -> Result<Shape> {
        let (shape, are_files) = (self.data.shape(), self.data.recipe().resize);
        let start = start.map(Model::input);
        if self.series || start.is_some_and(Shape::is_series) {
            require!(!are_files, "image files are not series; give an array or a table");
            return series::shape(shape);
        }
        Ok(match start {
            // The model's atoms know things at the size at which it saw them.
            Some(input) if are_files => input,
            Some(input) if shape == Shape::flat(input.size()) => input,
            _ if are_files => image_shape(shape),
            _ => shape,
        })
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
        name = resolved(path).map_or_else(|| path.canonicalize(), Ok).map_err(Error::io(path))?;
        let config = config.and_then(resolved);
        if let Some(within) = config.and_then(|config| name.strip_prefix(config.parent()?).ok()) {
            name = if within == Path::new("") { ".".into() } else { within.into() };
        }
    }
    let unfit = || Error::Refused(format!("a config cannot hold the name {name:?}"));
    Ok(name.to_str().ok_or_else(unfit)?.into())
}

fn input_table(data: &Dataset, shape: Shape, labels: Option<Value>) -> String {
    let (recipe, mut lines) = (data.recipe(), String::new());
    if recipe.resize || shape.is_series() || shape != data.shape() {
        let meaning = match recipe.resize {
            true => "height, width and channels; images are scaled to it",
            false if shape.is_series() => "1, length and channels",
            false => "height, width and channels",
        };
        let sides = [shape.height, shape.width, shape.channels];
        lines += &format!("shape = {sides:?} # {meaning}\n");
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

fn layer_line([atoms, window, stride]: [usize; 3]) -> String {
    format!("    {{ atoms = {atoms}, window = {window}, stride = {stride} }},\n")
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
