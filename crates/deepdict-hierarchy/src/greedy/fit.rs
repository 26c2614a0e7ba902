//! Learning the layers, one after another.

use super::plan::LayerPlan;
use super::stage::{Stage, encode, subtract};
use super::{Design, Fitted, Greedy};
use crate::{Result, StartKind};
use deepdict_coders::Coder;
use deepdict_core::random::{self, Generator};
use deepdict_core::{Dictionary, Matrix, Progress, Source, Subset, Update, View, Window, check};
use rand::RngExt;

/// Values in the signals that one layer learns from: 1 GiB.
const MOST_SIGNAL_VALUES: usize = 1 << 28;
/// The side of the matrix that is decomposed to find singular vectors.
const MOST_DECOMPOSED: usize = 8192;
/// Windows come from no more images than give this many each, since every image must be coded.
const WINDOWS_FROM_AN_IMAGE: usize = 16;
/// Whitening treats smaller codes, relative to the largest, as this large: they are mostly rounding.
const LEAST_WHITENED: f64 = 1e-3;
/// Far from the streams of the validation split and of supervised training.
const FIRST_STREAM: u64 = 3 << 61;

/// Learns every layer from preprocessed samples.
pub(crate) fn fit(
    design: &Design,
    source: &dyn Source,
    seed: u64,
    progress: &mut dyn Progress,
) -> Result<Greedy> {
    let plans = design.plan()?;
    let counts = plans.iter().enumerate().map(|(index, plan)| {
        signal_count(plan, source.count()).map_err(|error| error.in_layer(index))
    });
    let counts = counts.collect::<Result<Vec<_>, _>>()?;
    let mut greedy =
        Greedy { input: design.input, tolerance: design.tolerance, layers: Vec::new() };
    // The present layer's input for every sample, once a layer without windows has held them all.
    let mut known: Option<Matrix> = None;
    for (index, (&plan, &count)) in plans.iter().zip(&counts).enumerate() {
        let generator = &mut random::stream(seed, FIRST_STREAM + index as u64);
        let task = format!("learning layer {}", index + 1);
        let mut signals = match (plan.layer.window, known.take()) {
            (Some(window), _) => {
                greedy.draw_windows(source, (&plan, window), count, generator, progress)?
            }
            (None, Some(known)) => known,
            (None, None) => {
                let drawn = Subset::new(source, draw(source.count(), count, generator))?;
                greedy.outputs(&drawn, "coding", progress)?
            }
        };
        let mut renamed = |update: Update| progress.update(Update { task: &task, ..update });
        let fitted = learn(plan, &mut signals, generator.random(), &mut renamed);
        let fitted = fitted.map_err(|error| match error {
            deepdict_core::Error::Cancelled => error,
            _ => error.in_layer(index),
        })?;
        let holds_all = |index: usize| {
            plans.get(index).is_some_and(|plan| plan.layer.window.is_none())
                && counts[index] == source.count()
        };
        if holds_all(index) && holds_all(index + 1) {
            let on_centred = Fitted { mean: Vec::new(), ..fitted.clone() };
            let output = Stage::new(&on_centred, design.tolerance)
                .and_then(|stage| stage.output(signals.view()));
            known = Some(output.map_err(|error| error.in_layer(index))?);
        }
        greedy.layers.push(fitted);
    }
    Ok(greedy)
}

/// How many signals a layer learns from.
fn signal_count(plan: &LayerPlan, samples: usize) -> deepdict_core::Result<usize> {
    let (layer, features) = (plan.layer, plan.atom.size());
    let available = samples.saturating_mul(plan.codes.positions());
    let count = available.min(layer.samples).min(MOST_SIGNAL_VALUES / features.max(layer.atoms));
    check::that(
        layer.start != StartKind::SingularVectors || count.min(features) <= MOST_DECOMPOSED,
        "samples",
        layer.samples,
        format_args!(
            "at most {MOST_DECOMPOSED} to find singular vectors of {features} values; or pool the layer before, or set start = \"samples\""
        ),
    )?;
    Ok(count)
}

/// `count` different numbers below `total`, in ascending order.
fn draw(total: usize, count: usize, generator: &mut Generator) -> Vec<usize> {
    let mut drawn = random::permutation(total, generator);
    drawn.truncate(count);
    drawn.sort_unstable();
    drawn
}

impl Greedy {
    /// `count` windows of the present output, spread evenly over images drawn at random.
    fn draw_windows(
        &self,
        source: &dyn Source,
        (plan, window): (&LayerPlan, Window),
        count: usize,
        generator: &mut Generator,
        progress: &mut dyn Progress,
    ) -> Result<Matrix> {
        let grid = plan.codes;
        let images =
            count.div_ceil(WINDOWS_FROM_AN_IMAGE.min(grid.positions())).min(source.count());
        let drawn = Subset::new(source, draw(source.count(), images, generator))?;
        let mut windows = Matrix::try_zeros("a layer's signals", count, plan.atom.size())?;
        let (mut filled, mut seen) = (0, 0);
        self.transform_into(&drawn, None, "coding", progress, &mut |outputs| {
            for image in 0..outputs.rows() {
                seen += 1;
                let places = draw(grid.positions(), seen * count / images - filled, generator);
                let image = outputs.slice(image..image + 1);
                let some = window.extract_some(image, plan.input, places.into_iter())?;
                let rest = &mut windows.values_mut()[filled * some.columns()..];
                rest[..some.values().len()].copy_from_slice(some.values());
                filled += some.rows();
            }
            Ok(())
        })?;
        Ok(windows)
    }
}

/// Learns one layer. The signals are left centred, if the layer centres.
fn learn(
    plan: LayerPlan,
    signals: &mut Matrix,
    seed: u64,
    progress: &mut dyn Progress,
) -> deepdict_core::Result<Fitted> {
    let layer = plan.layer;
    let centres_windows = layer.centre && layer.window.is_some();
    let mut mean = Vec::new();
    if centres_windows {
        centre_rows(signals);
    } else if layer.centre {
        mean =
            column_means(signals.view(), |value| value).iter().map(|&mean| mean as f32).collect();
        subtract(signals, &mean);
    }
    let mut dictionary = layer.learner(seed)?.fit_with(&*signals, progress)?.dictionary;
    if centres_windows {
        let mut atoms = dictionary.into_matrix();
        centre_rows(&mut atoms);
        dictionary = Dictionary::new(atoms)?;
    }
    let mut scale = Vec::new();
    if layer.whiten > 0.0 {
        let codes = encode(&layer.coder()?.prepare(&dictionary)?, signals.view())?;
        let squares = column_means(codes.view(), |code| code * code);
        let largest = squares.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
        let share = |square: &f64| (square / largest).sqrt().max(LEAST_WHITENED);
        scale = squares.iter().map(|square| share(square).powf(-layer.whiten) as f32).collect();
    }
    Ok(Fitted { plan, dictionary, mean, scale })
}

fn centre_rows(rows: &mut Matrix) {
    for row in 0..rows.rows() {
        let row = rows.row_mut(row);
        let mean = row.iter().map(|&value| f64::from(value)).sum::<f64>() / row.len() as f64;
        row.iter_mut().for_each(|value| *value -= mean as f32);
    }
}

fn column_means(rows: View, term: impl Fn(f64) -> f64) -> Vec<f64> {
    let mut sums = vec![0.0; rows.columns()];
    for row in rows.iter() {
        sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += term(value.into()));
    }
    sums.iter().map(|sum| sum / rows.rows() as f64).collect()
}
