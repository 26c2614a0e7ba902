//! `deepdict predict`

use crate::context::Context;
use crate::data::ModelAndData;
use crate::report::{Report, printable, printed, timed};
use crate::stop;
use anyhow::{Context as _, Result};
use deepdict::base::files::Draft;
use deepdict::{Dataset, Model, Name, Prediction, Progress, Source, output};
use serde_json::{Value, json};
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  deepdict predict photos.safetensors --data new-photos/ --output predictions.csv
  deepdict predict photos.safetensors --data cat.jpg --top 5";

/// Write each sample's file or row, class and score
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Predict {
    #[command(flatten)]
    input: ModelAndData,
    /// Give the N likeliest classes, each with its probability
    #[arg(long, value_name = "N")]
    top: Option<NonZeroUsize>,
    /// The .csv or .tsv file to write [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Predict {
    pub fn run(self, context: &Context) -> Result<Report> {
        let kind = self.output.as_ref().map(|path| output::extension(path, &["csv", "tsv", "txt"]));
        let separator = if kind.transpose()? == Some("tsv") { b'\t' } else { b',' };
        let (model, data) = self.input.load(None, self.output.as_deref(), context)?;
        let (count, calibrated) = (data.count(), model.is_calibrated());
        let samples = Samples { model, data, top: self.top.map(usize::from) };
        let report = |seconds: f64| {
            Report::new(seconds)
                .field("samples", count)
                .field("images_per_second", count as f64 / seconds)
                .field("calibrated", calibrated)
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
            let mut entries = Vec::new();
            let seconds = samples.predict(progress, |name, ranked| {
                entries.push(samples.entry(name, ranked));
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
    data: Dataset,
    top: Option<usize>,
}

impl Samples {
    fn source(&self) -> &'static str {
        if matches!(self.data.name(0), Name::File(_)) { "file" } else { "row" }
    }

    /// Passes `take` each name with its classes. Gives its failure, or the seconds spent predicting.
    fn predict(
        &self,
        progress: &mut dyn Progress,
        mut take: impl FnMut(Name, &[Prediction]) -> io::Result<()>,
    ) -> Result<io::Result<f64>> {
        let mut taking = 0.0;
        let (done, seconds) = timed(|| {
            self.model.predict_into(&self.data, self.top, progress, |first, samples| {
                let mut each = (first..).zip(samples);
                let (taken, took) =
                    timed(|| each.try_for_each(|(at, ranked)| take(self.data.name(at), ranked)));
                taking += took;
                taken.map_err(anyhow::Error::from)
            })
        });
        match done {
            Ok(()) => Ok(Ok(seconds - taking)),
            Err(error) => error.downcast().map(Err),
        }
    }

    fn entry(&self, name: Name, ranked: &[Prediction]) -> Value {
        let scored = |found: &Prediction| json!({ "class": found.class, "score": found.score });
        let mut entry = scored(&ranked[0]);
        entry[self.source()] =
            if let Name::Row(row) = name { json!(row) } else { json!(name.to_string()) };
        if self.top.is_some() {
            entry["top"] = ranked.iter().map(scored).collect();
        }
        entry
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
        let mut is_first = true;
        let written = self.predict(progress, |name, ranked| {
            if std::mem::take(&mut is_first) {
                let more = (2..=ranked.len()).map(|n| [format!("class_{n}"), format!("score_{n}")]);
                let header = [self.source(), "class", "score"].map(String::from);
                table
                    .write_record(header.into_iter().chain(more.flatten()))
                    .map_err(system_error)?;
            }
            let pairs = ranked.iter().map(|it| [cell(it.class), format!("{:.4}", it.score)]);
            let row = [cell(&name.to_string())].into_iter().chain(pairs.flatten());
            table.write_record(row).map_err(system_error)
        })?;
        Ok(written.and_then(|seconds| table.flush().map(|()| seconds)))
    }
}

fn system_error(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}

/// Puts an apostrophe before what a spreadsheet would run as a formula.
fn as_text(cell: &str) -> String {
    let is_number = cell.parse::<f64>().is_ok_and(f64::is_finite);
    let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@']) && !is_number;
    if is_formula { format!("'{cell}") } else { cell.into() }
}
