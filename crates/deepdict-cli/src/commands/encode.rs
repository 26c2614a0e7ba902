//! `deepdict encode`

use crate::coder::CoderFlags;
use crate::context::Context;
use crate::data::{ColumnFlags, PartFlag};
use crate::report::Report;
use crate::stop;
use anyhow::Result;
use deepdict::output::Written;
use deepdict::signals;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  deepdict encode patches.npy --dictionary atoms.npy --coder ormp --nonzeros 8 --output codes.npz
  deepdict encode patches.npy --dictionary atoms.npy --coder elastic-net --l1 0.15 --output codes.npy";

/// Find the codes of signals on a dictionary
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Encode {
    /// Signals, one in each row: .npy, .npz, .safetensors, .csv, or a folder of shards
    signals: PathBuf,
    /// Atoms, one in each row, of any length. A mean that is stored with them is taken from the signals
    #[arg(long, value_name = "FILE")]
    dictionary: PathBuf,
    /// Read NaN and empty cells in the signals as missing values, which the error leaves out
    #[arg(long)]
    missing: bool,
    /// Signals × atoms codes: dense in .npy or .safetensors, or in .npz for scipy.sparse.load_npz
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// A .npy file for the norm of each signal's residual, which is large for an unusual signal
    #[arg(long, value_name = "FILE")]
    residuals: Option<PathBuf>,
    #[command(flatten)]
    part: PartFlag,
    #[command(flatten)]
    columns: ColumnFlags,
    #[command(flatten)]
    coder: CoderFlags,
}

impl Encode {
    pub fn run(self, context: &Context) -> Result<Report> {
        let signals = self.columns.apply(self.part.apply(context.files(&self.signals)));
        let encode = signals::Encode::new(self.dictionary, self.coder.coder()?);
        let encode = encode.missing(self.missing).residuals(self.residuals);
        let done = stop::while_writing(context, |progress| {
            Ok(encode.run(&signals, &self.output, progress)?)
        })?;
        context.note_omissions(&done.account);
        if let Some(first) = done.first_unconverged {
            context.note(format!(
                "{} signals, from row {first} on, missed the coder's goal and hold the best codes found",
                done.unconverged
            ));
        }
        let (Written { rows, columns: atoms, seconds }, output) =
            (done.codes, self.output.display());
        Ok(Report::new(seconds)
            .field("signals", rows)
            .field("atoms", atoms)
            .field("nonzeros", done.quality.nonzeros)
            .field("unconverged", done.unconverged)
            .read("data", &done.account)
            .line(format_args!("Wrote {rows} × {atoms} codes to {output} in {seconds:.2} s"))
            .quality(&done.quality))
    }
}
