//! Settings for images.

use super::{LARGE_DATA_SET, Training, layer_line};
use crate::Shape;

/// Image files are scaled down to this many pixels along their longer side.
const LONGEST_SIDE: usize = 64;
/// Half of a shorter side would leave too little of a photo to learn from.
const LEAST_SIDE_TO_SHRINK: usize = 24;
const SHRINK: &str = "shrink = { half = 0.3, three_quarters = 0.3 } \
                      # the shares of the steps that see smaller images\n";

/// The shape at which to read image files of this shape.
pub(super) fn image_shape(shape: Shape) -> Shape {
    let longest = shape.height.max(shape.width).max(LONGEST_SIDE);
    let side = |side: usize| (side * LONGEST_SIDE).div_ceil(longest);
    Shape::new(side(shape.height), side(shape.width), shape.channels)
}

/// The commented TOML for layers, classifier and training.
pub(super) fn settings(shape: Shape, count: usize) -> String {
    let photos = are_photos(shape);
    let pooling = if photos { "average" } else { "flatten" };
    let shrinks = photos && shape.height.min(shape.width) >= LEAST_SIDE_TO_SHRINK;
    // A pixel's cost in the run, in hundredths of the unit that `Training` counts in.
    let (shrink, cost) = if shrinks { (SHRINK, 55) } else { ("", 100) };
    let mut training = Training::new(count, (shape.positions() * cost).div_ceil(100), 40, 0.005);
    let muon_rate = if count < LARGE_DATA_SET { 0.02 } else { 0.03 };
    if count >= LARGE_DATA_SET {
        // Muon's work is the same for any batch, and a larger one repays it.
        training.batch *= 2;
    }
    format!(
        "# Each layer codes the windows of the one before it.\n\
         layers = [\n{}]\n\n\
         [every_layer]\n\
         l1 = 0.1 # larger gives sparser codes\n\
         l2 = 0.05\n\n\
         [classifier]\n\
         pooling = \"{pooling}\" # \"flatten\" keeps where things are; \"average\" does not\n\
         loss = \"cross-entropy\" # or \"relu\"\n\n\
         {training}\
         muon = {{ rate = {muon_rate} }} # the atoms' own rate\n\
         {shrink}\
         {}",
        layers(shape, if photos { 120 } else { 60 }),
        augment(shape),
    )
}

pub(super) fn augment(shape: Shape) -> String {
    let shift = shape.height.min(shape.width) / if are_photos(shape) { 12 } else { 28 };
    format!(
        "augment = {{ shift = {shift}, flip = false }} # flip if a mirror image has the same class\n"
    )
}

/// Colour suggests photos, whose subject may be anywhere and of any size.
fn are_photos(shape: Shape) -> bool {
    shape.channels == 3
}

/// Layers that halve the image until it is at most 8 pixels long, and then end in `last` atoms.
fn layers(shape: Shape, last: usize) -> String {
    let halvings = shape.height.max(shape.width).div_ceil(8).next_power_of_two().ilog2() as usize;
    let deep = [[20, 3, 2], [40, 3, 1], [60, 3, 2], [last, 3, 1]];
    let layers = match halvings {
        0 => vec![[16, 3, 1], [96, 3, 1]],
        1 => vec![[20, 3, 1], [40, 3, 2], [last, 3, 1]],
        2 => [&[[10, 3, 1]], &deep[..]].concat(),
        _ => [&vec![[15, 5, 2]; halvings - 2], &deep[..]].concat(),
    };
    layers.into_iter().map(layer_line).collect()
}
