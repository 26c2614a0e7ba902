//! Settings for images.

use super::Training;
use crate::Shape;

/// Image files are scaled down to this many pixels along their longer side.
const LONGEST_SIDE: usize = 64;

/// The shape at which to read image files of this shape.
pub(super) fn image_shape(shape: Shape) -> Shape {
    let longest = shape.height.max(shape.width).max(LONGEST_SIDE);
    let side = |side: usize| (side * LONGEST_SIDE).div_ceil(longest);
    Shape::new(side(shape.height), side(shape.width), shape.channels)
}

/// The commented TOML for layers, classifier and training.
pub(super) fn settings(shape: Shape, count: usize) -> String {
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
    let shift = shape.height.min(shape.width) / if shape.channels == 3 { 12 } else { 28 };
    let training = Training::new(count, shape.positions(), 40, 0.01);
    format!(
        "# Each layer codes the windows of the one before it.\n\
         layers = [\n{layers}]\n\n\
         [every_layer]\n\
         l1 = 0.1 # larger gives sparser codes\n\
         l2 = 0.05\n\n\
         [classifier]\n\
         pooling = \"{pooling}\" # \"flatten\" keeps where things are; \"average\" does not\n\
         loss = \"cross-entropy\" # or \"relu\"\n\n\
         {training}\
         augment = {{ shift = {shift}, flip = false }} # flip if a mirror image has the same class\n"
    )
}
