//! From a file of codes back to signals.

use super::Atoms;
use super::centre::shift;
use crate::error::require;
use crate::output::{self, Written};
use crate::support::timed;
use crate::{Error, Files, Part, Progress, Real, Result, SparseCodes};
use deepdict_data::{LabelUse, Recipe, RowWriter, Rows};
use std::path::Path;

/// Values in the codes, or the signals, of one block.
const BLOCK_VALUES: usize = 1 << 22;

/// Writes to a dense file the signals `AD` that codes `A` stand for on a file of atoms `D`,
/// plus the mean if that file holds one.
pub fn decode(
    codes: &Files,
    dictionary: &Path,
    output: &Path,
    progress: &mut dyn Progress,
) -> Result<Written> {
    output::check_matrix_name(output, false)?;
    output::check(output, &[codes.path(), dictionary])?;
    let atoms = Atoms::open(dictionary, Recipe::default(), progress)?;
    let rows = codes.rows(Part::Test, LabelUse::Ignored, Recipe::default(), false, progress)?;
    require!(
        rows.columns() == atoms.rows.rows(),
        "{} has {} codes in a row, but {} has {} atoms",
        codes.path().display(),
        rows.columns(),
        dictionary.display(),
        atoms.rows.rows()
    );
    let run = if rows.is_double() || atoms.rows.is_double() {
        decode_in::<f64>
    } else {
        decode_in::<f32>
    };
    run((rows, atoms), codes.memory_limit(), output, progress)
}

fn decode_in<T: Real>(
    (codes, atoms): (Rows, Atoms),
    memory: usize,
    output: &Path,
    progress: &mut dyn Progress,
) -> Result<Written> {
    let (codes, (dictionary, mean)) = (codes.stream::<T>(memory)?, atoms.load::<T>()?);
    let (rows, columns, mut seconds) = (codes.rows(), dictionary.features(), 0.0);
    let mut writer = RowWriter::dense(output, rows)?;
    let block = BLOCK_VALUES.div_ceil(columns.max(dictionary.size()));
    codes.in_blocks(0..rows, block, |first, codes| {
        let (signals, took) = timed(|| dictionary.decode(&SparseCodes::from_dense(codes)));
        seconds += took;
        let mut signals = signals?;
        mean.iter().for_each(|mean| shift(signals.values_mut(), T::one(), mean));
        writer.push(signals.view())?;
        Ok::<_, Error>(progress.report("decoding", first + codes.rows(), rows, None)?)
    })?;
    writer.finish()?;
    Ok(Written { rows, columns, seconds })
}
