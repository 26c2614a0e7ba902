//! `deepdict decode`

use crate::context::Context;
use crate::report::Report;
use crate::stop;
use anyhow::Result;
use deepdict::output::Written;
use deepdict::signals::decode;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  deepdict decode codes.npz --dictionary atoms.npy --output signals.npy";

/// Write the signals that codes stand for
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Decode {
    /// Signals × atoms codes, dense or sparse, as `encode` writes them
    codes: PathBuf,
    /// Atoms, one in each row. A mean that is stored with them is added to the signals
    #[arg(long, value_name = "FILE")]
    dictionary: PathBuf,
    /// The .npy or .safetensors file for the signals
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
}

impl Decode {
    pub fn run(self, context: &Context) -> Result<Report> {
        let codes = context.files(&self.codes);
        let Written { rows, columns, seconds } = stop::while_writing(context, |progress| {
            Ok(decode(&codes, &self.dictionary, &self.output, progress)?)
        })?;
        let output = self.output.display();
        Ok(Report::new(seconds)
            .field("shape", vec![rows, columns])
            .line(format_args!("Wrote {rows} signals of {columns} features to {output}.")))
    }
}
