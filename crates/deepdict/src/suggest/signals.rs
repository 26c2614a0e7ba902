//! Settings for flat signals, such as the rows of a table.

use super::Training;
use crate::{Dataset, Result, Source};

/// A table with fewer rows is soon overfitted, and gets fewer and smaller steps.
const LEAST_FOR_FULL_TRAINING: usize = 1000;
/// A sample takes about as long to train on as an image of this many pixels, or of its own size.
const LEAST_COST: usize = 256;

/// The commented TOML for layers, preprocessing, classifier and training, as cross-validation chose
/// them on nine small tables.
///
/// One layer's codes scale with their input, so it can only cut the space into cones about the mean.
/// The second sees them after batch norm's shift. A large l2 keeps codes smooth, and quick to find.
pub(super) fn settings(data: &Dataset, classes: usize) -> Result<String> {
    let (count, features) = (data.count(), data.shape().channels);
    let (first, second) = ((4 * features).clamp(64, 256), (2 * classes).clamp(96, 256));
    let standardise = if share_a_unit(data)? { "overall" } else { "channels" };
    let (most_epochs, rate) =
        if count < LEAST_FOR_FULL_TRAINING { (20, 0.004) } else { (40, 0.01) };
    let training = Training::new(count, features.max(LEAST_COST), most_epochs, rate);
    Ok(format!(
        "# Each layer codes the output of the one before it.\n\
         layers = [{{ atoms = {first} }}, {{ atoms = {second} }}]\n\n\
         [every_layer]\n\
         l1 = 0.02 # larger gives sparser codes\n\
         l2 = 30 # larger gives smoother codes\n\n\
         [preprocess]\n\
         # \"channels\" scales each feature alone; \"overall\" suits features in one unit.\n\
         standardise = \"{standardise}\"\n\n\
         [classifier]\n\
         loss = \"cross-entropy\" # or \"relu\"\n\n\
         {training}\
         penalty = 100 # larger gives smaller weights in the classifier\n"
    ))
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
