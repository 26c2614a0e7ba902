//! `deepdict predict`

use crate::context::Context;
use crate::data::ModelAndData;
use crate::output;
use crate::report::{Report, printable, timed};
use anyhow::{Context as _, Result};
use deepdict_core::files;
use deepdict_data::Name;
use serde_json::{Value, json};
use std::io::Write;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  deepdict predict photos.safetensors --data new-photos/ --output predictions.csv
  deepdict predict photos.safetensors --data cat.jpg";

/// Write each sample's file or row, class and score
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Predict {
    #[command(flatten)]
    input: ModelAndData,
    /// The .csv or .tsv file to write [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Predict {
    pub fn run(self, context: &Context) -> Result<Report> {
        let kind = self.output.as_ref().map(|path| output::extension(path, &["csv", "tsv", "txt"]));
        let separator = if kind.transpose()? == Some("tsv") { b'\t' } else { b',' };
        let (model, data) = self.input.load(None, self.output.as_deref(), context)?;
        let (predictions, seconds) = timed(|| model.predict(&data, &mut context.progress()));
        let (predictions, classes) = (predictions?, model.classes());
        let source = if matches!(data.name(0), Name::File(_)) { "file" } else { "row" };
        let rows = || {
            let named = predictions.iter().enumerate();
            named.map(|(at, found)| (data.name(at), &classes[found.class as usize], found.score))
        };

        let mut table = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
        table.write_record([source, "class", "score"])?;
        let cell = |text: &str| {
            as_text(&if self.output.is_some() { text.into() } else { printable(text) })
        };
        for (name, class, score) in rows() {
            table.write_record([cell(&name.to_string()), cell(class), format!("{score:.4}")])?;
        }
        let (table, count) = (table.into_inner()?, predictions.len());
        let report = Report::new(seconds)
            .field("samples", count)
            .field("images_per_second", count as f64 / seconds);
        let Some(path) = &self.output else {
            let entry = |(name, class, score): (Name, &String, f32)| {
                let name =
                    if let Name::Row(row) = name { json!(row) } else { json!(name.to_string()) };
                json!({ source: name, "class": class, "score": score })
            };
            let entries = rows().filter(|_| context.json).map(entry).collect::<Value>();
            return Ok(report
                .field("predictions", entries)
                .line(String::from_utf8(table)?.trim_end()));
        };
        files::replace(path, |out| out.write_all(&table))
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(report.line(format_args!("Wrote {count} prediction(s) to {}.", path.display())))
    }
}

/// Puts an apostrophe before what a spreadsheet would run as a formula.
fn as_text(cell: &str) -> String {
    let is_number = cell.parse::<f64>().is_ok_and(f64::is_finite);
    let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']) && !is_number;
    if is_formula { format!("'{cell}") } else { cell.into() }
}
