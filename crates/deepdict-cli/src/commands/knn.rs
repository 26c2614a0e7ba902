//! `deepdict knn`

use crate::context::Context;
use crate::output;
use crate::report::{Report, timed};
use crate::rows::Rows;
use anyhow::{Result, ensure};
use deepdict_classifiers::Metric;
use deepdict_core::Real;
use deepdict_data::Labels;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  deepdict knn test.npy --train train.npy --labels labels.npy -k 1 --output predictions.npy
  deepdict knn test.npy --train train.npz --labels train.npz -k 5 --metric cosine --output predictions.npy";

/// Classify signals by their exact nearest neighbours
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Knn {
    /// Signals to classify, one in each row: .npy, .npz or .csv
    queries: PathBuf,
    /// Training signals, one in each row
    #[arg(long, value_name = "FILE")]
    train: PathBuf,
    /// A whole number or a name for each training signal
    #[arg(long, value_name = "FILE")]
    labels: PathBuf,
    /// Neighbours that vote; a tie goes to the class with the nearest member
    #[arg(short, value_name = "N", default_value_t = 1)]
    k: usize,
    /// How distance is measured
    #[arg(long, default_value = "euclidean", ignore_case = true)]
    metric: Distance,
    /// The .npy file for each query's label: int64, or text if the labels are names
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Distance {
    Euclidean,
    Cosine,
}

impl Knn {
    pub fn run(self, context: &Context) -> Result<Report> {
        output::extension(&self.output, &["npy"])?;
        output::check(&self.output, &[&self.queries, &self.train, &self.labels])?;
        let labels = deepdict_data::read_labels(&self.labels)?;
        let (queries, train) = (Rows::open(&self.queries)?, Rows::open(&self.train)?);
        queries.check_width(&train)?;
        let (classes, seconds) = if queries.is_double() || train.is_double() {
            self.classify::<f64>(queries, train, &labels, context)?
        } else {
            self.classify::<f32>(queries, train, &labels, context)?
        };
        let count = classes.len();
        deepdict_data::write_labels(
            &self.output,
            &Labels::new(classes, labels.classes().to_vec())?,
        )?;
        let output = self.output.display();
        let line = format!("Wrote {count} predictions to {output} in {seconds:.2} s");
        Ok(Report::new(seconds).field("queries", count).line(line))
    }

    fn classify<T: Real>(
        &self,
        queries: Rows,
        train: Rows,
        labels: &Labels,
        context: &Context,
    ) -> Result<(Vec<u32>, f64)> {
        let (queries, train, labels) = (queries.finite::<T>()?, train.finite()?, labels.indices());
        ensure!(
            labels.len() == train.rows(),
            "{} has {} labels, but {} has {} rows",
            self.labels.display(),
            labels.len(),
            self.train.display(),
            train.rows(),
        );
        let knn = deepdict_classifiers::Knn::new(self.k).metric(match self.metric {
            Distance::Euclidean => Metric::Euclidean,
            Distance::Cosine => Metric::Cosine,
        });
        let (classes, seconds) =
            timed(|| knn.fit(&train, labels)?.predict_with(&queries, &mut context.progress()));
        Ok((classes?, seconds))
    }
}
