//! `deepdict transform`

use crate::context::Context;
use crate::data::ModelAndData;
use crate::report::Report;
use crate::stop;
use anyhow::{Result, ensure};
use deepdict::output::{self, Written};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  deepdict transform model.safetensors --data photos/ --output features.npy
  deepdict transform model.safetensors --data photos/ --layer 1 --output codes.npz";

/// Write one row of codes or features for each sample
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Transform {
    #[command(flatten)]
    input: ModelAndData,
    /// The layer whose codes to write, from 1 [default: the features that the classifier sees]
    #[arg(long, value_name = "N")]
    layer: Option<usize>,
    /// A dense .npy file, or an .npz file for scipy.sparse.load_npz
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
}

impl Transform {
    pub fn run(self, context: &Context) -> Result<Report> {
        output::extension(&self.output, &["npy", "npz"])?;
        let (model, data) = self.input.load(None, Some(&self.output), context)?;
        let depth = model.hierarchy().depth();
        let exists = self.layer.is_none_or(|layer| (1..=depth).contains(&layer));
        ensure!(exists || depth > 0, "--layer does not apply, as the model has no layers");
        ensure!(exists, "--layer must be from 1 to {depth}, the model's layers");
        let layer = self.layer.map(|layer| layer - 1);

        let Written { rows, columns, seconds } = stop::while_writing(context, |progress| {
            Ok(model.transform_to(&self.output, &data, layer, progress)?)
        })?;
        let path = self.output.display();
        Ok(Report::new(seconds)
            .field("shape", vec![rows, columns])
            .line(format_args!("Wrote {rows} rows of {columns} values to {path}.")))
    }
}
