//! `deepdict encode`

use crate::coder::CoderFlags;
use crate::context::Context;
use crate::output;
use crate::report::{Report, timed};
use crate::rows::Rows;
use crate::stop;
use anyhow::Result;
use deepdict_coders::{AnyCoder, Coder, Nan};
use deepdict_core::{Dictionary, Error, Real};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  deepdict encode patches.npy --dictionary atoms.npy --coder ormp --nonzeros 8 --output codes.npz
  deepdict encode patches.npy --dictionary atoms.npy --coder elastic-net --l1 0.15 --output codes.npy";

/// Find the codes of signals on a dictionary
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Encode {
    /// Signals, one in each row: .npy, .npz, .csv, or a folder of .npy shards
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
        output::extension(&self.output, &["npy", "npz"])?;
        output::check(&self.output, &[&self.signals, &self.dictionary])?;
        let (atoms, signals) = (Rows::open(&self.dictionary)?, Rows::open(&self.signals)?);
        signals.check_apart(&[&self.dictionary, &self.output])?;
        signals.check_width(&atoms)?;
        if signals.is_double() || atoms.is_double() {
            self.encode::<f64>(coder, signals, atoms, context)
        } else {
            self.encode::<f32>(coder, signals, atoms, context)
        }
    }

    fn encode<T: Real>(
        &self,
        coder: AnyCoder,
        signals: Rows,
        atoms: Rows,
        context: &Context,
    ) -> Result<Report> {
        let nan = if self.missing { Nan::Missing } else { Nan::Refused };
        let signals = signals.stream::<T>(nan, context.memory())?;
        let dictionary = Dictionary::new(atoms.finite()?)?;
        let (rows, atoms) = (signals.rows(), dictionary.size());
        let (mut nonzeros, mut missed, mut first_missed) = (0, 0, None);
        let seconds = stop::while_writing(context, |progress| {
            let (mut writer, mut writing) = (output::rows(&self.output, rows)?, 0.0);
            let (done, seconds) = timed(|| {
                coder.prepare(&dictionary)?.encode_into(&*signals, nan, progress, |first, block| {
                    nonzeros += block.values().len();
                    missed += block.unconverged.len();
                    first_missed =
                        first_missed.or(block.unconverged.first().map(|row| first + row));
                    let (written, took) = timed(|| writer.push_sparse(&block));
                    writing += took;
                    Ok(written?)
                })
            });
            done.map_err(|error| match error {
                Error::Source(_) => error.into(),
                _ => anyhow::Error::from(error).context(self.signals.display().to_string()),
            })?;
            writer.finish()?;
            Ok(seconds - writing)
        })?;
        if let Some(first) = first_missed {
            context.note(format!(
                "{missed} signals, from row {first} on, missed the coder's goal and hold the best codes found"
            ));
        }
        let nonzeros = nonzeros as f64 / rows as f64;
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
}
