//! `deepdict evaluate`

use crate::context::Context;
use crate::data::{LabelFlags, ModelAndData};
use crate::report::{Report, aligned, printable, timed};
use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};
use std::collections::BTreeMap;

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
        let (mut model, data) = self.input.load(Some(self.labels), None, context)?;
        model.check_classifier()?;
        if let Some(tolerance) = self.tolerance {
            model = model.with_tolerance(tolerance)?;
        }
        let labels = data.labels().context("the data has no labels")?.matched_to(model.classes());
        let (known, samples) = (model.classes(), labels.indices().len());
        let unknown: usize = labels.counts()[known.len()..].iter().sum();
        if unknown > 0 {
            let stranger = &labels.classes()[known.len()];
            let example = known.first().map_or("", String::as_str);
            ensure!(
                unknown < samples,
                "the data has classes such as {stranger:?}, but the model's are such as {example:?}"
            );
            context.note(format_args!(
                "{unknown} sample(s) count as wrong: the model lacks their class, such as {stranger:?}"
            ));
        }
        let (predictions, seconds) = timed(|| model.predict(&data, &mut context.progress()));
        let mut confusion = Confusion { classes: labels.classes(), counts: BTreeMap::new() };
        for (&label, found) in labels.indices().iter().zip(predictions?) {
            *confusion.counts.entry([label, found.class].map(|at| at as usize)).or_default() += 1;
        }
        let classes = confusion.by_class();
        let correct: usize = classes.iter().map(|class| class.correct).sum();
        let accuracy = correct as f64 / samples as f64;
        Ok(Report::new(seconds)
            .field("accuracy", accuracy)
            .field("samples", samples)
            .field("images_per_second", samples as f64 / seconds)
            .field("classes", classes.iter().map(Class::json).collect::<Value>())
            .field("confusion", confusion.matrix(WIDEST_JSON_MATRIX))
            .line(format_args!("{}\n\n{}\n", class_table(&classes), confusion.text()))
            .line(format_args!("Accuracy: {:.2}% ({correct} of {samples}).", 100.0 * accuracy)))
    }
}

struct Class<'a> {
    name: &'a str,
    samples: usize,
    predicted: usize,
    correct: usize,
}

impl Class<'_> {
    /// Precision, recall and F1, where they are defined.
    fn scores(&self) -> [Option<f64>; 3] {
        let Self { samples, predicted, correct, .. } = *self;
        [(correct, predicted), (correct, samples), (2 * correct, samples + predicted)]
            .map(|(part, whole)| (whole > 0).then(|| part as f64 / whole as f64))
    }

    fn json(&self) -> Value {
        let [precision, recall, f1] = self.scores();
        json!({ "name": self.name, "samples": self.samples, "precision": precision, "recall": recall, "f1": f1 })
    }
}

fn class_table(classes: &[Class]) -> String {
    let percent = |score: Option<f64>| score.map_or("-".into(), |x| format!("{:.1}%", 100.0 * x));
    let mut rows = vec![["class", "samples", "precision", "recall", "F1"].map(String::from).into()];
    for class in classes {
        let start = [printable(class.name), class.samples.to_string()];
        rows.push(start.into_iter().chain(class.scores().map(percent)).collect());
    }
    aligned(&rows)
}

struct Confusion<'a> {
    classes: &'a [String],
    /// Samples for each true and predicted class.
    counts: BTreeMap<[usize; 2], usize>,
}

impl Confusion<'_> {
    fn by_class(&self) -> Vec<Class<'_>> {
        let names = self.classes.iter();
        let mut classes: Vec<_> =
            names.map(|name| Class { name, samples: 0, predicted: 0, correct: 0 }).collect();
        for (&[truth, found], &count) in &self.counts {
            classes[truth].samples += count;
            classes[found].predicted += count;
            classes[truth].correct += if truth == found { count } else { 0 };
        }
        classes
    }

    fn matrix(&self, widest: usize) -> Option<Vec<Vec<usize>>> {
        let side = self.classes.len();
        let count = |truth, found| self.counts.get(&[truth, found]).copied().unwrap_or(0);
        let row = |truth| (0..side).map(|found| count(truth, found)).collect();
        (side <= widest).then(|| (0..side).map(row).collect())
    }

    fn text(&self) -> String {
        let name = |class: usize| printable(&self.classes[class]);
        if let Some(matrix) = self.matrix(WIDEST_TEXT_MATRIX) {
            let short = (0..matrix.len()).map(|class| name(class).chars().take(6).collect());
            let mut rows = vec![std::iter::once("true \\ predicted".into()).chain(short).collect()];
            for (truth, counts) in matrix.iter().enumerate() {
                rows.push(
                    [name(truth)].into_iter().chain(counts.iter().map(usize::to_string)).collect(),
                );
            }
            return aligned(&rows);
        }
        let mut mistakes: Vec<_> = self.counts.iter().filter(|([a, b], _)| a != b).collect();
        mistakes.sort_by_key(|&(_, &count)| std::cmp::Reverse(count));
        let mut rows = vec![["true", "mistaken for", "samples"].map(String::from).into()];
        for (&[truth, found], count) in mistakes.into_iter().take(MISTAKES_SHOWN) {
            rows.push(vec![name(truth), name(found), count.to_string()]);
        }
        aligned(&rows)
    }
}
