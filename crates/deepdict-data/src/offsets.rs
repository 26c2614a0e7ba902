//! Origins for features that vary only in digits which `f32` would drop.

use crate::error::{Result, require};
use deepdict_core::{Progress, Signals};
use std::path::Path;

/// Values that are this many times their range keep under half of the 24 bits of `f32`.
const LARGEST_RATIO: f64 = 4096.0;
const BLOCK_VALUES: usize = 1 << 20;

#[derive(Clone, Copy)]
struct Range {
    least: f64,
    most: f64,
    is_rounded: bool,
}

/// The least value of each feature that needs an origin, and 0 for the others; or nothing.
pub fn choose(signals: &dyn Signals<f64>, progress: &mut dyn Progress) -> Result<Vec<f64>> {
    let (rows, columns) = (signals.rows(), signals.columns());
    let empty = Range { least: f64::INFINITY, most: f64::NEG_INFINITY, is_rounded: false };
    let mut ranges = vec![empty; columns];
    signals.in_blocks(0..rows, BLOCK_VALUES.div_ceil(columns), |first, block| {
        for row in block.iter() {
            for (range, &value) in ranges.iter_mut().zip(row) {
                (range.least, range.most) = (range.least.min(value), range.most.max(value));
                range.is_rounded |= f64::from(value as f32) != value;
            }
        }
        progress.report("checking values", first, rows, None)
    })?;
    let offset = |&Range { least, most, is_rounded }: &Range| {
        // A constant that arithmetic has blurred in its last bits is still a constant.
        let varies = most - least > LARGEST_RATIO * f64::EPSILON * least.abs();
        let is_far = least.abs() > LARGEST_RATIO * (most - least);
        if is_rounded && varies && is_far { least } else { 0.0 }
    };
    let offsets: Vec<f64> = ranges.iter().map(offset).collect();
    Ok(if offsets.iter().any(|&offset| offset != 0.0) { offsets } else { Vec::new() })
}

/// Fails unless a recipe's `offsets` suit samples of `size` values.
pub fn check(offsets: &[f64], size: usize, path: &Path) -> Result<()> {
    let known = offsets.len();
    require!(
        known == 0 || known == size,
        path,
        "there are {size} features, but {known} are expected"
    );
    require!(offsets.iter().all(|x| x.is_finite()), path, "the recipe's offsets are not finite");
    Ok(())
}
