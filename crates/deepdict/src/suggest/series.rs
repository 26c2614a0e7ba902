//! Settings for time series, as they were chosen on the sets that `docs/series.md` lists.

use super::series_traits::Traits;
use super::{Training, VALUES_IN_A_RUN, layer_line};
use crate::{Dataset, Error, Result, Shape, Source};

/// Layers halve a series until it has at most this many steps.
const LAST_STEPS: usize = 24;
/// A data set with fewer series gets small batches, and as many epochs as make `SERIES_IN_A_RUN`.
const SMALL_DATA_SET: usize = 1000;
const SERIES_IN_A_RUN: usize = 16_000;
/// Stretching interpolates between steps, which blurs a series whose neighbouring steps are less
/// correlated than this.
const LEAST_CORRELATION_TO_STRETCH: f64 = 0.5;
/// Below this, a few loud series set the scale, and the others would look flat.
const LEAST_TYPICAL_AMPLITUDE: f64 = 0.1;
/// The most that `augment.shift` takes.
const LONGEST_SHIFT: usize = 4096;
/// With fewer samples in a class, each is worth more in training than in a noisy held-out score.
const FEWEST_IN_A_CLASS_TO_HOLD_OUT: usize = 30;

/// The series that a sample of this shape is: a flat row, or an array of length × channels.
pub(super) fn shape(sample: Shape) -> Result<Shape> {
    match sample {
        Shape { height: 1, width: 1, channels: steps @ 2.. } => Ok(Shape::series(steps, 1)),
        Shape { height: steps @ 2.., width, channels: 1 } => Ok(Shape::series(steps, width)),
        _ if sample.is_series() => Ok(sample),
        _ => Err(Error::Refused(format!(
            "samples of {sample} are not series, which have the shape length, or length × \
             channels, with at least 2 steps"
        ))),
    }
}

pub(super) fn validation(count: usize, classes: usize) -> f64 {
    if count < FEWEST_IN_A_CLASS_TO_HOLD_OUT * classes { 0.0 } else { 0.1 }
}

/// The commented TOML for layers, classifier and training.
pub(super) fn settings(data: &Dataset, shape: Shape, classes: usize) -> Result<String> {
    let (count, steps) = (data.count(), shape.positions());
    // A step costs about as much as a pixel.
    let mut training = Training::new(count, steps, 40, 0.01);
    if count < SMALL_DATA_SET {
        let epochs = SERIES_IN_A_RUN.min(VALUES_IN_A_RUN / steps) / count;
        training = Training { epochs: epochs.max(training.epochs), batch: 16, ..training };
    }
    let traits = Traits::of(data, shape)?;
    // Several channels would share one mean and one scale, whatever their units.
    let preprocess = match shape.channels == 1 && traits.typical_amplitude < LEAST_TYPICAL_AMPLITUDE
    {
        true => format!(
            "[preprocess]\n\
             # A few series are far louder than the rest. Remove this if loudness tells the class.\n\
             unit_patches = {steps} # centres each series, and scales it to length 1\n\n"
        ),
        false => String::new(),
    };
    Ok(format!(
        "# Each layer codes windows in time of the one before it.\n\
         layers = [\n{}]\n\n\
         [every_layer]\n\
         l1 = 0.02 # larger gives sparser codes\n\
         l2 = 0.05\n\n\
         {preprocess}\
         [classifier]\n\
         pooling = \"average\" # \"flatten\" keeps when things happen; \"average\" does not\n\
         loss = \"cross-entropy\" # or \"relu\"\n\n\
         {training}\
         muon = {{ rate = 0.02 }} # the atoms' own rate\n\
         {}",
        layers(shape, classes),
        augment(&traits, shape),
    ))
}

fn layers(shape: Shape, classes: usize) -> String {
    let length = shape.positions();
    let first_stride = if length <= 4 * LAST_STEPS { 1 } else { 2 };
    let (mut atoms, mut steps) =
        ((2 * shape.channels).clamp(16, 64), length.div_ceil(first_stride));
    let mut layers = vec![[atoms, 9, first_stride]];
    while steps > LAST_STEPS {
        (atoms, steps) = ((atoms * 3 / 2).min(48), steps.div_ceil(2));
        layers.push([atoms, 5, 2]);
    }
    if layers.len() == 1 {
        layers.push([48, 5, 1]);
    }
    layers.push([(2 * classes).clamp(96, 256), 3, 1]);
    // Only an odd window keeps the length.
    let longest = (length - 1) | 1;
    let fitted = |[atoms, window, stride]: [usize; 3]| [atoms, window.min(longest), stride];
    layers.into_iter().map(fitted).map(layer_line).collect()
}

pub(super) fn augment(traits: &Traits, shape: Shape) -> String {
    let shift = (shape.positions() / 20).min(LONGEST_SHIFT);
    let scale = if traits.correlation >= LEAST_CORRELATION_TO_STRETCH { 0.1 } else { 0.0 };
    // Where series differ mostly in their level, a larger offset would hide that.
    let offset = (traits.amplitude.min(0.5) * 100.0).round() / 100.0;
    format!(
        "\n# Set to 0 any change that could alter a series' class.\n\
         [training.augment]\n\
         shift = {shift} # moves it in time, by up to so many steps\n\
         scale = {scale} # stretches time, by up to this share\n\
         gain = 0.2 # changes its amplitude, by up to this share\n\
         offset = {offset} # moves its baseline, by up to so many standard deviations\n"
    )
}
