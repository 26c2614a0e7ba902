//! `deepdict transform`

use crate::context::Context;
use crate::data::ModelAndData;
use crate::output;
use crate::report::{Report, timed};
use anyhow::{Result, ensure};
use deepdict_core::{Source, SparseCodes, View};
use deepdict_data::{write_rows, write_sparse};
use std::io;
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
        let sparse = output::extension(&self.output, &["npy", "npz"])? == "npz";
        let (model, data) = self.input.load(None, Some(&self.output), context)?;
        let depth = model.depth();
        let exists = self.layer.is_none_or(|layer| (1..=depth).contains(&layer));
        ensure!(exists, "--layer must be from 1 to {depth}, the model's layers");
        let layer = self.layer.map(|layer| layer - 1);

        let (mut seconds, mut columns) = (0.0, 0);
        let mut produce = |take: &mut dyn FnMut(View) -> io::Result<()>| {
            let mut take = |rows: View| {
                let (taken, writing) = timed(|| take(rows));
                (seconds, columns) = (seconds - writing, rows.columns());
                Ok(taken?)
            };
            let (done, in_all) =
                timed(|| model.transform_into(&data, layer, &mut context.progress(), &mut take));
            seconds += in_all;
            done.map_err(io::Error::other)
        };
        if sparse {
            let mut codes: Option<SparseCodes> = None;
            produce(&mut |rows| {
                let all = codes.get_or_insert_with(|| SparseCodes::new(rows.columns()));
                all.append(&SparseCodes::from_dense(rows));
                Ok(())
            })?;
            write_sparse(&self.output, &codes.unwrap_or_else(|| SparseCodes::new(0)))?;
        } else {
            write_rows(&self.output, data.count(), produce)?;
        }
        let (rows, path) = (data.count(), self.output.display());
        Ok(Report::new(seconds)
            .field("shape", vec![rows, columns])
            .line(format_args!("Wrote {rows} rows of {columns} values to {path}.")))
    }
}
