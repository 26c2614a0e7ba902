//! `deepdict evaluate`

use crate::context::Context;
use crate::data::{LabelFlags, ModelAndData};
use crate::report::{Report, aligned, percent, printable, timed};
use anyhow::Result;
use deepdict::{ClassScore, Evaluation};
use serde_json::{Value, json};

const EXAMPLES: &str = "\
Examples:
  deepdict evaluate digits.safetensors --data datasets/digits
  deepdict evaluate model.safetensors --data x.npy --labels y.npy --json";

/// With more classes, the text lists the commonest mistakes instead.
const WIDEST_TEXT_MATRIX: usize = 20;
const WIDEST_JSON_MATRIX: usize = 2048;
const MISTAKES_SHOWN: usize = 15;

/// Measure a model on labelled data: accuracy, figures for each class, and confusions
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Evaluate {
    #[command(flatten)]
    input: ModelAndData,
    /// The error allowed in each layer's codes [default: the model's]
    #[arg(long, value_name = "X")]
    tolerance: Option<f64>,
    #[command(flatten)]
    labels: LabelFlags,
}

impl Evaluate {
    pub fn run(self, context: &Context) -> Result<Report> {
        let (mut model, data) = self.input.load(Some(&self.labels), None, context)?;
        if let Some(tolerance) = self.tolerance {
            model = model.with_tolerance(tolerance)?;
        }
        let (found, seconds) = timed(|| model.evaluate(&data, &mut context.progress()));
        let found = found?;
        let strangers = found.classes[found.known_classes..].iter().filter(|it| it.samples > 0);
        if let Some(stranger) = strangers.clone().next() {
            context.note(format_args!(
                "{} sample(s) count as wrong: the model lacks their class, such as {:?}",
                strangers.map(|class| class.samples).sum::<usize>(),
                stranger.name
            ));
        }
        let (samples, mut summary) = (found.samples(), accuracy_line(&found));
        if found.on_training_data {
            context.note(
                "the model was trained on this very data, so these figures overstate how it will do \
                 on new data; use the held-out accuracy that `train` printed",
            );
            summary += " This is the training data.";
        }
        Ok(Report::new(seconds)
            .field("accuracy", found.accuracy())
            .field("balanced_accuracy", found.balanced_accuracy())
            .field("on_training_data", found.on_training_data)
            .field("samples", samples)
            .field("images_per_second", samples as f64 / seconds)
            .field("classes", found.classes.iter().map(class_json).collect::<Value>())
            .field("confusion", matrix(&found, WIDEST_JSON_MATRIX))
            .read("data", &data.account())
            .line(format_args!("{}\n\n{}\n", class_table(&found.classes), confusions(&found)))
            .line(summary))
    }
}

fn accuracy_line(found: &Evaluation) -> String {
    let (accuracy, correct, samples) =
        (percent(found.accuracy()), found.correct(), found.samples());
    format!("Accuracy: {accuracy} ({correct} of {samples}).{}", balanced(found))
}

/// A sentence to follow the accuracy, if the classes are uneven.
pub fn balanced(found: &Evaluation) -> String {
    let sentence = format!(" Balanced accuracy: {}.", percent(found.balanced_accuracy()));
    if found.is_uneven() { sentence } else { String::new() }
}

fn class_json(class: &ClassScore) -> Value {
    json!({
        "name": class.name,
        "samples": class.samples,
        "precision": class.precision(),
        "recall": class.recall(),
        "f1": class.f1(),
    })
}

fn class_table(classes: &[ClassScore]) -> String {
    let shown = |score: Option<f64>| score.map_or("-".into(), |x| format!("{:.1}%", 100.0 * x));
    let mut rows = vec![["class", "samples", "precision", "recall", "F1"].map(String::from).into()];
    for class in classes {
        let start = [printable(&class.name), class.samples.to_string()];
        let scores = [class.precision(), class.recall(), class.f1()].map(shown);
        rows.push(start.into_iter().chain(scores).collect());
    }
    aligned(&rows)
}

fn matrix(found: &Evaluation, widest: usize) -> Option<Vec<Vec<usize>>> {
    let side = found.classes.len();
    let row = |truth| (0..side).map(|predicted| found.confusion(truth, predicted)).collect();
    (side <= widest).then(|| (0..side).map(row).collect())
}

fn confusions(found: &Evaluation) -> String {
    let name = |class: usize| printable(&found.classes[class].name);
    if let Some(matrix) = matrix(found, WIDEST_TEXT_MATRIX) {
        let short = (0..matrix.len()).map(|class| name(class).chars().take(6).collect());
        let mut rows = vec![std::iter::once("true \\ predicted".into()).chain(short).collect()];
        for (truth, counts) in matrix.iter().enumerate() {
            rows.push(
                [name(truth)].into_iter().chain(counts.iter().map(usize::to_string)).collect(),
            );
        }
        return aligned(&rows);
    }
    let mut mistakes: Vec<_> = found.confusions.iter().filter(|([a, b], _)| a != b).collect();
    mistakes.sort_by_key(|&(_, &count)| std::cmp::Reverse(count));
    let mut rows = vec![["true", "mistaken for", "samples"].map(String::from).into()];
    for (&[truth, predicted], count) in mistakes.into_iter().take(MISTAKES_SHOWN) {
        rows.push(vec![name(truth), name(predicted), count.to_string()]);
    }
    aligned(&rows)
}
