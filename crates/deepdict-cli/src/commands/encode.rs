//! `deepdict encode`

use crate::coder::CoderFlags;
use crate::context::Context;
use crate::output;
use crate::report::{Report, timed};
use crate::rows::Rows;
use anyhow::{Result, ensure};
use deepdict_coders::{AnyCoder, Coder, Encoded};
use deepdict_core::{Dictionary, Error, Progress, Real, SparseCodes, View};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  deepdict encode patches.npy --dictionary atoms.npy --coder ormp --nonzeros 8 --output codes.npz
  deepdict encode patches.npy --dictionary atoms.npy --coder elastic-net --l1 0.15 --output codes.npy";

/// Products of a signal's and an atom's values between reports of progress: about a second's work.
const BLOCK_PRODUCTS: usize = 1 << 34;
const LEAST_BLOCK_ROWS: usize = 4096;

/// Find the codes of signals on a dictionary
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Encode {
    /// Signals, one in each row: .npy, .npz or .csv
    signals: PathBuf,
    /// Atoms, one in each row, of any length
    #[arg(long, value_name = "FILE")]
    dictionary: PathBuf,
    /// Read NaN in the signals as a missing value, which the error leaves out
    #[arg(long)]
    missing: bool,
    /// Signals × atoms codes: dense in .npy, or in .npz for scipy.sparse.load_npz
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    coder: CoderFlags,
}

impl Encode {
    pub fn run(self, context: &Context) -> Result<Report> {
        let coder = self.coder.coder()?;
        let dense = output::extension(&self.output, &["npy", "npz"])? == "npy";
        output::check(&self.output, &[&self.signals, &self.dictionary])?;
        let (atoms, signals) = (Rows::read(&self.dictionary)?, Rows::read(&self.signals)?);
        signals.check_width(&atoms)?;
        if signals.is_double() || atoms.is_double() {
            self.encode::<f64>(coder, signals, atoms, dense, context)
        } else {
            self.encode::<f32>(coder, signals, atoms, dense, context)
        }
    }

    fn encode<T: Real>(
        &self,
        coder: AnyCoder,
        signals: Rows,
        atoms: Rows,
        dense: bool,
        context: &Context,
    ) -> Result<Report> {
        let signals = signals.with_gaps::<T>(self.missing)?;
        let dictionary = Dictionary::new(atoms.finite()?)?;
        let (rows, atoms) = (signals.rows(), dictionary.size());
        let fits = || Vec::<T>::new().try_reserve_exact(rows.saturating_mul(atoms)).is_ok();
        ensure!(!dense || fits(), "{rows} × {atoms} dense codes do not fit in memory; write .npz");
        let (encoded, seconds) =
            timed(|| self.in_blocks(coder, &dictionary, signals.view(), context));
        let encoded = encoded?;
        if dense {
            deepdict_data::write_matrix(&self.output, &encoded.to_dense())?;
        } else {
            deepdict_data::write_sparse(&self.output, &encoded)?;
        }
        let missed = encoded.unconverged.len();
        if let Some(first) = encoded.unconverged.first() {
            context.note(format!(
                "{missed} signals, from row {first} on, missed the coder's goal and hold the best codes found"
            ));
        }
        let nonzeros = encoded.values().len() as f64 / rows as f64;
        Ok(Report::new(seconds)
            .field("signals", rows)
            .field("atoms", atoms)
            .field("nonzeros", nonzeros)
            .field("unconverged", missed)
            .line(format_args!(
                "Wrote {rows} × {atoms} codes to {}, with {nonzeros:.1} nonzeros a signal, in {seconds:.2} s",
                self.output.display()
            )))
    }

    fn in_blocks<T: Real>(
        &self,
        coder: AnyCoder,
        dictionary: &Dictionary<T>,
        signals: View<T>,
        context: &Context,
    ) -> Result<Encoded<T>> {
        let (encoder, mut progress) = (coder.prepare(dictionary)?, context.progress());
        let size = (BLOCK_PRODUCTS / dictionary.atoms().values().len()).max(LEAST_BLOCK_ROWS);
        let mut whole =
            Encoded { codes: SparseCodes::new(dictionary.size()), unconverged: Vec::new() };
        for first in (0..signals.rows()).step_by(size) {
            progress.report("coding", first, signals.rows(), None)?;
            let block = signals.slice(first..first + size);
            let part = if self.missing {
                let observed: Vec<bool> = block.values().iter().map(|x| !x.is_nan()).collect();
                encoder.encode_masked(block, &observed)
            } else {
                encoder.encode(block)
            };
            let place = |error: Error| {
                anyhow::anyhow!("{}, counting rows from {first}: {error}", self.signals.display())
            };
            let part = part.map_err(place)?;
            if first == 0 {
                whole = part;
            } else {
                whole.codes.append(&part);
                whole.unconverged.extend(part.unconverged.iter().map(|row| first + row));
            }
        }
        Ok(whole)
    }
}
