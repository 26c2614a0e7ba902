//! Gives arrays and tables the shape and the unit of a recipe.

use crate::dataset::Dataset;
use crate::error::{Result, invalid, require};
use crate::images::UNKNOWN_UNIT;
use crate::limits;
use crate::recipe::{BRIGHTEST_PIXEL, Recipe, Scale};
use crate::stored::{LazySamples, Stored};
use crate::values::Values;
use deepdict_core::{Progress, Shape, Signals, View};
use std::path::Path;

const BLOCK_VALUES: usize = 1 << 20;
/// Whole numbers that reach half of white are taken for 8-bit pixels, and smaller ones for counts.
const MID_GREY: f32 = 128.0;

/// What values say of their unit.
#[derive(Clone, Copy)]
struct Span {
    least: f32,
    most: f32,
    /// Whether all are whole numbers from 0 to 255.
    are_bytes: bool,
}

impl Span {
    const ZERO: Self = Self { least: 0.0, most: 0.0, are_bytes: true };

    fn with(self, values: &[f32]) -> Self {
        let widen = |(least, most): (f32, f32), &x: &f32| (least.min(x), most.max(x));
        let (least, most) = values.iter().fold((self.least, self.most), widen);
        let are_bytes = self.are_bytes && values.iter().all(|&x| f32::from(x as u8) == x);
        Self { least, most, are_bytes }
    }

    /// Checks numbers in memory. Those in files are passed over, unless their span is `needed`.
    fn of(data: &Dataset, needed: bool, progress: &mut dyn Progress) -> Result<Self> {
        let mut span = Self::ZERO;
        match &data.stored {
            Stored::Memory(Values::Floats(floats)) => {
                let checked = View::new(data.count, data.shape.size(), floats)?.validate("data");
                checked.map_err(|error| invalid(&data.about.path, error))?;
                span = span.with(floats);
            }
            Stored::Array(LazySamples { rows, bytes: false, .. }) if needed => {
                let signals: &dyn Signals<f32> = rows.source.signals();
                let (count, step) = (signals.rows(), BLOCK_VALUES.div_ceil(signals.columns()));
                signals.in_blocks(0..count, step, |first, block| {
                    span = span.with(block.values());
                    progress.report("checking values", first, count, None)
                })?;
            }
            _ => {}
        }
        Ok(span)
    }
}

/// Whether the samples are bytes, and none is above 1.
fn are_binary_bytes(stored: &Stored) -> Result<bool> {
    match stored {
        Stored::Memory(Values::Bytes(bytes)) => Ok(bytes.iter().all(|&byte| byte <= 1)),
        Stored::Array(LazySamples { rows, bytes: true, .. }) => {
            let signals: &dyn Signals<f32> = rows.source.signals();
            let mut values = vec![0.0; signals.columns()];
            for row in 0..signals.rows() {
                rows.read(row, &mut values)?;
                if values.iter().any(|&value| value > 1.0) {
                    return Ok(false);
                }
            }
            Ok(true)
        }
        _ => Ok(false),
    }
}

/// [`Recipe::binary_bytes`] of data that was read by `recipe` and has `scale`.
pub fn has_binary_bytes(recipe: &Recipe, scale: Scale) -> bool {
    scale == Scale::Pixels && (recipe.binary_bytes || !recipe.is_settled())
}

/// Flat rows take any shape of their size, and any sample can be flattened.
pub fn check_shape(found: Shape, wanted: Shape, path: &Path) -> Result<()> {
    let flat = found.positions() == 1 || wanted.positions() == 1;
    let fits = found == wanted || flat && found.size() == wanted.size();
    require!(fits, path, "the samples have shape {found}, but {wanted} is expected");
    Ok(())
}

/// Gives `data` the recipe's shape and unit, or says why it cannot have them.
pub fn settle(mut data: Dataset, recipe: &Recipe, progress: &mut dyn Progress) -> Result<Dataset> {
    let (path, wanted) = (&data.about.path, recipe.shape.unwrap_or(data.shape));
    // An array of length × channels is read as a grey image, with its values in a series' order.
    if data.shape.channels > 1 || wanted != Shape::series(data.shape.height, data.shape.width) {
        check_shape(data.shape, wanted, path)?;
    }
    let is_series = recipe.shape.is_some_and(Shape::is_series);
    let is_image = wanted.positions() > 1;
    let needed = recipe.scale.map_or(is_image, |scale| scale == Scale::Pixels);
    let Span { least, most, are_bytes } = Span::of(&data, needed, progress)?;
    let look_like_pixels =
        is_image && !is_series && (least >= 0.0 && most <= 1.0 || most >= MID_GREY && are_bytes);
    let were_pixels = data.about.recipe.scale == Some(Scale::Pixels);
    let guess = if were_pixels || look_like_pixels { Scale::Pixels } else { Scale::Raw };
    let scale = recipe.scale.unwrap_or(guess);
    // An array may hold plain numbers, if it has the very form of the training data.
    let may_be_numbers = !were_pixels || data.pages.is_empty() && is_image;
    require!(scale == Scale::Pixels || may_be_numbers, path, "{UNKNOWN_UNIT}");
    let are_levels = scale == Scale::Pixels && most > BRIGHTEST_PIXEL && !were_pixels;
    require!(
        !are_levels || are_bytes,
        path,
        "the values run from {least} to {most}, but pixels are expected: \
         numbers from 0 to 1, or whole numbers from 0 to 255"
    );
    let binary_bytes = has_binary_bytes(recipe, scale);
    let as_written = scale == Scale::Raw
        || binary_bytes && data.pages.is_empty() && are_binary_bytes(&data.stored)?;
    match &mut data.stored {
        Stored::Memory(values) => match values {
            Values::Bytes(bytes) if as_written => {
                *values = Values::Floats(limits::collect(bytes.iter().map(|&x| x.into()), path)?);
            }
            Values::Floats(floats) if are_levels => {
                *values = Values::Bytes(limits::collect(floats.iter().map(|&x| x as u8), path)?);
            }
            _ => {}
        },
        Stored::Array(array) => array.bytes = are_levels || array.bytes && !as_written,
        Stored::Images(_) => {}
    }
    let own = &mut data.about.recipe;
    (data.shape, own.shape, own.scale) = (wanted, Some(wanted), Some(scale));
    own.binary_bytes = binary_bytes;
    Ok(data)
}
