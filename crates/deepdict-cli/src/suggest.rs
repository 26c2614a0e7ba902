//! Layers and training settings that suit a data set's shape and size.

use anyhow::Result;
use deepdict_core::{Shape, Source};
use deepdict_data::StreamedDataset;

/// Image files are scaled down to this many pixels along their longer side.
const LONGEST_SIDE: usize = 64;
/// Pixels or features to train on in all: about a minute on one core.
const VALUES_IN_A_RUN: usize = 180_000_000;
/// Small data sets get more epochs, up to this many samples in all.
const FEWEST_SAMPLES_IN_A_RUN: usize = 8_000;

/// The shape at which to read image files of this shape.
pub fn image_shape(shape: Shape) -> Shape {
    let longest = shape.height.max(shape.width).max(LONGEST_SIDE);
    let side = |side: usize| (side * LONGEST_SIDE).div_ceil(longest);
    Shape::new(side(shape.height), side(shape.width), shape.channels)
}

/// The commented TOML for layers, preprocessing, classifier and training.
pub fn settings(data: &StreamedDataset) -> Result<String> {
    let shape = if data.recipe().resize { image_shape(data.shape()) } else { data.shape() };
    let (count, flat) = (data.count(), shape.positions() == 1);
    let values = if flat { shape.channels.max(256) } else { shape.positions() };
    let epochs =
        (VALUES_IN_A_RUN / values / count).clamp(2, 40).max(FEWEST_SAMPLES_IN_A_RUN / count);
    let batch = if count < 10_000 { 32 } else { 64 };
    let (network, augment) =
        if flat { (for_signals(data)?, String::new()) } else { for_images(shape) };
    Ok(format!(
        "{network}\
         loss = \"cross-entropy\" # or \"relu\"\n\n\
         [training]\n\
         epochs = {epochs} # more are slower, and usually better\n\
         batch = {batch}\n\
         rate = 0.01 # lower it if training diverges\n\
         {augment}"
    ))
}

fn for_signals(data: &StreamedDataset) -> Result<String> {
    let atoms = (4 * data.shape().channels).clamp(64, 256);
    let standardise = if share_a_unit(data)? { "overall" } else { "channels" };
    Ok(format!(
        "# Each layer codes the output of the one before it.\n\
         layers = [{{ atoms = {atoms} }}]\n\n\
         [every_layer]\n\
         l1 = 0.3 # larger gives sparser codes\n\
         l2 = 0.05\n\n\
         [preprocess]\n\
         # \"channels\" scales each feature alone; \"overall\" suits features in one unit.\n\
         standardise = \"{standardise}\"\n\n\
         [classifier]\n"
    ))
}

/// Whether there are many features, and most span about as much as the widest: pixels or samples
/// of one signal, whose quiet features should stay quiet.
fn share_a_unit(data: &StreamedDataset) -> Result<bool> {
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
