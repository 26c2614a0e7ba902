//! A config that suits a data set's shape and size.

use crate::fit::labelled;
use crate::{Config, Dataset, Error, Files, Result, Shape, Source};
use std::path::Path;
use toml::Value;

/// Image files are scaled down to this many pixels along their longer side.
const LONGEST_SIDE: usize = 64;
/// Pixels or features to train on in all: about a minute on one core.
const VALUES_IN_A_RUN: usize = 180_000_000;
/// Small data sets get more epochs, up to this many samples in all.
const FEWEST_SAMPLES_IN_A_RUN: usize = 8_000;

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
        settings(data)?,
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

/// The shape at which to read image files of this shape.
fn image_shape(shape: Shape) -> Shape {
    let longest = shape.height.max(shape.width).max(LONGEST_SIDE);
    let side = |side: usize| (side * LONGEST_SIDE).div_ceil(longest);
    Shape::new(side(shape.height), side(shape.width), shape.channels)
}

/// The commented TOML for layers, preprocessing, classifier and training.
fn settings(data: &Dataset) -> Result<String> {
    let shape = if data.recipe().resize { image_shape(data.shape()) } else { data.shape() };
    let (count, flat) = (data.count(), shape.positions() == 1);
    let values = if flat { shape.channels.max(256) } else { shape.positions() };
    let epochs =
        (VALUES_IN_A_RUN / values / count).clamp(2, 40).max(FEWEST_SAMPLES_IN_A_RUN / count);
    let batch = if count < 10_000 { 32 } else { 64 };
    let (network, training) = if flat { for_signals(data)? } else { for_images(shape) };
    Ok(format!(
        "{network}\
         loss = \"cross-entropy\" # or \"relu\"\n\n\
         [training]\n\
         epochs = {epochs} # more are slower, and usually better\n\
         batch = {batch}\n\
         rate = 0.01 # lower it if training diverges\n\
         {training}"
    ))
}

/// The layers and the last training keys, as cross-validation chose them on nine small tables.
///
/// One layer's codes scale with their input, so it can only cut the space into cones about the mean.
/// The second sees them after batch norm's shift. A large l2 keeps codes smooth, and quick to find.
fn for_signals(data: &Dataset) -> Result<(String, String)> {
    let atoms = (4 * data.shape().channels).clamp(64, 256);
    // Enough for the classifier to tell many classes apart.
    let second = (2 * labelled(data)?.classes.len()).clamp(32, 256);
    let standardise = if share_a_unit(data)? { "overall" } else { "channels" };
    let network = format!(
        "# Each layer codes the output of the one before it.\n\
         layers = [{{ atoms = {atoms} }}, {{ atoms = {second} }}]\n\n\
         [every_layer]\n\
         l1 = 0.02 # larger gives sparser codes\n\
         l2 = 5 # larger gives smoother codes\n\n\
         [preprocess]\n\
         # \"channels\" scales each feature alone; \"overall\" suits features in one unit.\n\
         standardise = \"{standardise}\"\n\n\
         [classifier]\n"
    );
    Ok((network, "penalty = 100 # larger gives smaller weights in the classifier\n".into()))
}

/// Whether there are many features, and most span about as much as the widest: pixels or samples
/// of one signal, whose quiet features should stay quiet.
fn share_a_unit(data: &Dataset) -> Result<bool> {
    let features = data.shape().channels;
    let (mut sample, mut ranges) = (vec![0.0; features], vec![(f32::MAX, f32::MIN); features]);
    for index in 0..data.count() {
        data.read(index, &mut sample)?;
        for ((least, most), &value) in ranges.iter_mut().zip(&sample) {
            (*least, *most) = (least.min(value), most.max(value));
        }
    }
    let spans = || ranges.iter().map(|(least, most)| most - least).filter(|&span| span > 0.0);
    let widest = spans().fold(0.0, f32::max);
    let wide = spans().filter(|&span| span >= 0.5 * widest).count();
    // One feature on a far smaller scale may be in another unit, and must not be drowned.
    Ok(features >= 32
        && 3 * wide >= 2 * spans().count()
        && spans().all(|span| span >= widest / 300.0))
}

fn for_images(shape: Shape) -> (String, String) {
    let longest = shape.height.max(shape.width);
    // Halve the image until it is at most 8 pixels long.
    let halvings = longest.div_ceil(8).next_power_of_two().ilog2() as usize;
    let mut strides = vec![2; halvings];
    if halvings < 3 {
        strides.insert(halvings.min(1), 1);
    }
    strides.push(1);
    let mut layers = String::new();
    for (index, stride) in strides.iter().enumerate() {
        let atoms = if index + 1 == strides.len() { 96 } else { (16 * (index + 1)).min(64) };
        let window = if index == 0 && halvings > 1 { 5 } else { 3 };
        layers += &format!("    {{ atoms = {atoms}, window = {window}, stride = {stride} }},\n");
    }
    // Colour suggests photos, whose subject may be anywhere.
    let pooling = if shape.channels == 3 { "average" } else { "flatten" };
    let network = format!(
        "# Each layer codes the windows of the one before it.\n\
         layers = [\n{layers}]\n\n\
         [every_layer]\n\
         l1 = 0.1 # larger gives sparser codes\n\
         l2 = 0.05\n\n\
         [classifier]\n\
         pooling = \"{pooling}\" # \"flatten\" keeps where things are; \"average\" does not\n"
    );
    let shift = shape.height.min(shape.width) / if shape.channels == 3 { 12 } else { 28 };
    let augment = format!(
        "augment = {{ shift = {shift}, flip = false }} # flip if a mirror image has the same class\n"
    );
    (network, augment)
}
