//! `deepdict knn`

use crate::context::Context;
use crate::data::{LabelFlags, PartFlag};
use crate::report::Report;
use anyhow::Result;
use deepdict::signals::classify;
use deepdict::{Metric, output};
use deepdict_terminal::choice;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  deepdict knn test.npy --train train.npy --labels labels.npy -k 1 --output predictions.npy
  deepdict knn test.csv --train train.csv -k 5 --metric cosine --output predictions.npy";

/// Classify signals by their exact nearest neighbours
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Knn {
    /// Signals to classify, one in each row: .npy, .npz or .csv
    queries: PathBuf,
    /// Training signals, one in each row, with their labels unless --labels has those
    #[arg(long, value_name = "FILE")]
    train: PathBuf,
    /// Neighbours that vote; a tie goes to the class with the nearest member
    #[arg(short, value_name = "N", default_value_t = 1)]
    k: usize,
    /// How distance is measured
    #[arg(long, default_value = "euclidean", ignore_case = true, value_parser = choice::<Metric>())]
    metric: Metric,
    /// The .npy file for each query's label: int64, or text if the labels are names
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    part: PartFlag,
    #[command(flatten)]
    labels: LabelFlags,
}

impl Knn {
    pub fn run(self, context: &Context) -> Result<Report> {
        let train = self.labels.apply(context.files(&self.train));
        let queries = self.part.apply(context.files(&self.queries));
        output::extension(&self.output, &["npy"])?;
        output::check(&self.output, &[queries.paths(), train.paths()].concat())?;
        let knn = deepdict::Knn::new(self.k).metric(self.metric);
        let found = classify(knn, &queries, &train, &mut context.progress())?;
        [&found.train, &found.queries].into_iter().for_each(|read| context.note_omissions(read));
        deepdict::data::write_labels(&self.output, &found.labels)?;
        let (count, output, seconds) =
            (found.queries.samples, self.output.display(), found.seconds);
        Ok(Report::new(seconds)
            .field("queries", count)
            .read("data", &found.queries)
            .read("training_data", &found.train)
            .line(format_args!("Wrote {count} predictions to {output} in {seconds:.2} s")))
    }
}
