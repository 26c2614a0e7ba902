//! From a file of signals to a file of codes.

use super::centre::centred;
use super::{Atoms, Quality, check_apart};
use crate::error::require;
use crate::output::{self, Written};
use crate::support::timed;
use crate::{Account, AnyCoder, Coder, Coverage, Error, Files, Progress, Real, Result, View};
use deepdict_coders::Nan;
use deepdict_data::{Recipe, RowWriter, Rows};
use std::path::{Path, PathBuf};

/// Codes files of signals, in memory that does not grow with them.
#[derive(Clone, Debug)]
pub struct Encode {
    dictionary: PathBuf,
    coder: AnyCoder,
    missing: bool,
    residuals: Option<PathBuf>,
}

/// What [`Encode::run`] did.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Encoding {
    /// What was read.
    pub account: Account,
    /// The signals × atoms codes.
    pub codes: Written,
    /// How well they stand for the signals.
    pub quality: Quality,
    /// Signals that missed the coder's goal, and hold the best codes found.
    pub unconverged: usize,
    /// The row of the first of those.
    pub first_unconverged: Option<usize>,
}

impl Encode {
    /// Codes with `coder`, on a file with one atom in each row. If the file holds a mean, that is
    /// first taken from the signals.
    pub fn new(dictionary: impl Into<PathBuf>, coder: impl Coder) -> Self {
        Self { dictionary: dictionary.into(), coder: coder.into(), missing: false, residuals: None }
    }

    /// Whether NaN, and a table's empty cells, are missing values and not errors.
    pub fn missing(self, missing: bool) -> Self {
        Self { missing, ..self }
    }

    /// Also writes each signal's `‖x − aD‖` to a `.npy` file of one column.
    pub fn residuals(self, path: Option<PathBuf>) -> Self {
        Self { residuals: path, ..self }
    }

    /// Writes the codes to a dense `.npy` or a sparse `.npz` file.
    pub fn run(
        &self,
        signals: &Files,
        output: &Path,
        progress: &mut dyn Progress,
    ) -> Result<Encoding> {
        self.coder.validate()?;
        let inputs = [signals.paths(), vec![&self.dictionary]].concat();
        output::check_matrix_name(output, true)?;
        output::check(output, &inputs)?;
        if let Some(residuals) = &self.residuals {
            output::extension(residuals, &["npy"])?;
            output::check(residuals, &inputs)?;
            require!(!output::is_same(residuals, output), "the codes and residuals need two files");
        }
        check_apart(signals, &[&self.dictionary])?;
        let atoms = Atoms::open(&self.dictionary, Recipe::default(), progress)?;
        let rows = atoms.signals(signals, self.missing, progress)?;
        let double = rows.is_double() || atoms.rows.is_double();
        let run = if double { Self::run_in::<f64> } else { Self::run_in::<f32> };
        run(self, signals, (rows, atoms), output, progress)
    }

    fn run_in<T: Real>(
        &self,
        files: &Files,
        (rows, atoms): (Rows, Atoms),
        output: &Path,
        progress: &mut dyn Progress,
    ) -> Result<Encoding> {
        let (account, (dictionary, mean)) = (rows.account(), atoms.load::<T>()?);
        let signals = centred(rows.stream::<T>(files.memory_limit())?, mean);
        let mut writer = output::rows(output, signals.rows())?;
        let residuals = self.residuals.as_ref().map(|path| RowWriter::dense(path, signals.rows()));
        let (mut residuals, mut coverage) = (residuals.transpose()?, Coverage::new(&dictionary));
        let (mut unconverged, mut first_unconverged, mut not_coding) = (0, None, 0.0);
        let nan = if self.missing { Nan::Missing } else { Nan::Refused };
        let (done, seconds) = timed(|| {
            let encoder = self.coder.prepare(&dictionary)?;
            encoder.encode_blocks(&*signals, nan, progress, |first, block, codes| {
                let (written, took) = timed(|| {
                    unconverged += codes.unconverged.len();
                    let missed = codes.unconverged.first().map(|row| first + row);
                    first_unconverged = first_unconverged.or(missed);
                    let norms = coverage.add(block, &codes)?;
                    if let Some(residuals) = &mut residuals {
                        residuals.push(View::new(norms.len(), 1, &norms)?)?;
                    }
                    Ok::<_, Error>(writer.push_sparse(&codes)?)
                });
                not_coding += took;
                written
            })
        });
        done.map_err(|error| name_file(files, error))?;
        writer.finish()?;
        residuals.map(RowWriter::finish).transpose()?;
        let (rows, columns, seconds) = (signals.rows(), dictionary.size(), seconds - not_coding);
        let (codes, quality) = (Written { rows, columns, seconds }, Quality::from(&coverage));
        Ok(Encoding { account, codes, quality, unconverged, first_unconverged })
    }
}

/// A coder knows a bad signal's row, but not its file.
pub(super) fn name_file(files: &Files, error: Error) -> Error {
    use deepdict_core::Error::{NotFinite, Numerical};
    match error {
        Error::Core(NotFinite { .. } | Numerical(_)) => {
            Error::Refused(format!("{}: {error}", files.path().display()))
        }
        other => other,
    }
}
