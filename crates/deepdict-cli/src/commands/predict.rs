//! `deepdict predict`

use crate::context::Context;
use crate::data::ModelAndData;
use crate::output;
use crate::report::{Report, printable, printed, timed};
use crate::stop;
use anyhow::{Context as _, Result};
use deepdict_core::files::Draft;
use deepdict_core::{Progress, Source, Subset, Update};
use deepdict_data::{Name, StreamedDataset};
use deepdict_hierarchy::Model;
use serde_json::json;
use std::io::{self, Write};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  deepdict predict photos.safetensors --data new-photos/ --output predictions.csv
  deepdict predict photos.safetensors --data cat.jpg";

/// Samples whose predictions are held at a time.
const CHUNK: usize = 1 << 18;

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
        let (count, samples) = (data.count(), Samples { model, data });
        let report = |seconds: f64| {
            let speed = count as f64 / seconds;
            Report::new(seconds).field("samples", count).field("images_per_second", speed)
        };
        if let Some(path) = &self.output {
            let seconds = stop::while_writing(context, |progress| {
                let failed = || format!("cannot write {}", path.display());
                let draft = Draft::new(path).with_context(failed)?;
                let written = samples.write(draft.file(), separator, as_text, progress)?;
                written.and_then(|seconds| draft.commit().map(|()| seconds)).with_context(failed)
            })?;
            let line = format_args!("Wrote {count} prediction(s) to {}.", path.display());
            return Ok(report(seconds).line(line));
        }
        let progress = &mut context.progress();
        if context.json {
            let (mut entries, source) = (Vec::new(), samples.source());
            let seconds = samples.predict(progress, |name, class, score| {
                let name =
                    if let Name::Row(row) = name { json!(row) } else { json!(name.to_string()) };
                entries.push(json!({ source: name, "class": class, "score": score }));
                Ok(())
            })??;
            return Ok(report(seconds).field("predictions", entries));
        }
        let cell = |text: &str| as_text(&printable(text));
        printed(samples.write(io::stdout(), separator, cell, progress)?.map(drop))?;
        Ok(Report::default())
    }
}

struct Samples {
    model: Model,
    data: StreamedDataset,
}

impl Samples {
    fn source(&self) -> &'static str {
        if matches!(self.data.name(0), Name::File(_)) { "file" } else { "row" }
    }

    /// Passes `take` each name, class and score. Gives its failure, or the seconds spent predicting.
    fn predict(
        &self,
        progress: &mut dyn Progress,
        mut take: impl FnMut(Name, &str, f32) -> io::Result<()>,
    ) -> Result<io::Result<f64>> {
        let (Self { model, data }, mut seconds) = (self, 0.0);
        for first in (0..data.count()).step_by(CHUNK) {
            let chunk = Subset::new(data, Vec::from_iter((first..data.count()).take(CHUNK)))?;
            let mut overall = |update: Update| {
                let done = first as u64 + chunk.count() as u64 * update.done / update.total.max(1);
                progress.update(Update { done, total: data.count() as u64, ..update })
            };
            let (predictions, took) = timed(|| model.predict(&chunk, &mut overall));
            seconds += took;
            let taken = (first..).zip(predictions?).try_for_each(|(at, found)| {
                take(data.name(at), &model.classes()[found.class as usize], found.score)
            });
            if let Err(error) = taken {
                return Ok(Err(error));
            }
        }
        Ok(Ok(seconds))
    }

    /// Like [`Self::predict`], into a table.
    fn write(
        &self,
        out: impl Write,
        separator: u8,
        cell: impl Fn(&str) -> String,
        progress: &mut dyn Progress,
    ) -> Result<io::Result<f64>> {
        let mut table = csv::WriterBuilder::new().delimiter(separator).from_writer(out);
        // The header waits for the first prediction, so that a failure prints nothing.
        let mut header = Some([self.source(), "class", "score"].map(String::from));
        let written = self.predict(progress, |name, class, score| {
            let row = [cell(&name.to_string()), cell(class), format!("{score:.4}")];
            let written =
                header.take().into_iter().chain([row]).try_for_each(|row| table.write_record(row));
            written.map_err(|error| match error.into_kind() {
                csv::ErrorKind::Io(error) => error,
                other => io::Error::other(format!("{other:?}")),
            })
        })?;
        Ok(written.and_then(|seconds| table.flush().map(|()| seconds)))
    }
}

/// Puts an apostrophe before what a spreadsheet would run as a formula.
fn as_text(cell: &str) -> String {
    let is_number = cell.parse::<f64>().is_ok_and(f64::is_finite);
    let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']) && !is_number;
    if is_formula { format!("'{cell}") } else { cell.into() }
}
