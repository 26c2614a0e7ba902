//! The greedy hierarchy of Singhal, Gogna and Majumdar: each layer learns a dictionary for the
//! output of the one before it, without labels.

mod classifier;
mod classifier_file;
mod classifier_settings;
mod file;
mod fit;
mod health;
mod layer;
mod plan;
mod rotate;
mod stage;
mod summarise;

pub(crate) use classifier::Classifier;
pub use classifier_settings::ClassifierKind;
pub(crate) use classifier_settings::ClassifierSettings;
pub(crate) use fit::fit;
pub(crate) use layer::{CODER_KEYS, takes};
pub use layer::{GreedyLayer, Normalise};
pub(crate) use plan::Design;

use crate::Result;
use crate::chunks::in_chunks;
use deepdict_core::{Dictionary, Matrix, Progress, Shape, Source, View, check};
use plan::LayerPlan;
use rayon::prelude::*;
use stage::Stage;

/// Values of the widest layer in the samples that one thread takes through all layers.
const TILE_VALUES: usize = 1 << 17;
const CHUNK_VALUES: usize = 1 << 24;

/// The learned layers of a greedy hierarchy.
#[derive(Clone, Debug)]
pub struct Greedy {
    pub(crate) input: Shape,
    tolerance: f64,
    layers: Vec<Fitted>,
}

/// A layer with all that it learned.
#[derive(Clone, Debug)]
struct Fitted {
    plan: LayerPlan,
    dictionary: Dictionary,
    /// Taken from each input. Empty unless the layer centres whole inputs.
    mean: Vec<f32>,
    /// Multiplies each atom's codes. Empty unless the layer whitens.
    scale: Vec<f32>,
}

impl Greedy {
    /// Each layer's settings, from the input on.
    pub fn layers(&self) -> impl ExactSizeIterator<Item = &GreedyLayer> {
        self.layers.iter().map(|fitted| &fitted.plan.layer)
    }

    /// The atoms × features dictionary of a layer, counted from 0.
    pub fn atoms(&self, layer: usize) -> Result<View<'_>> {
        Ok(self.layer(layer)?.dictionary.atoms())
    }

    /// The shape of an atom of a layer, counted from 0: its window, or else its whole input.
    pub fn atom_shape(&self, layer: usize) -> Result<Shape> {
        Ok(self.layer(layer)?.plan.atom)
    }

    /// The shape of the codes of a layer, counted from 0, before pooling.
    pub fn code_shape(&self, layer: usize) -> Result<Shape> {
        Ok(self.layer(layer)?.plan.codes)
    }

    /// The shape of what the last layer passes on.
    pub fn output_shape(&self) -> Shape {
        self.layers.last().map_or(self.input, |fitted| fitted.plan.output)
    }

    pub(crate) fn with_tolerance(self, tolerance: f64) -> Result<Self> {
        let changed = Self { tolerance, ..self };
        changed.design().validate_settings()?;
        Ok(changed)
    }

    fn design(&self) -> Design {
        let layers = self.layers().copied().collect();
        Design { input: self.input, layers, tolerance: self.tolerance }
    }

    fn layer(&self, index: usize) -> Result<&Fitted> {
        check::count("the layer's number", index.saturating_add(1), self.layers.len())?;
        Ok(&self.layers[index])
    }

    /// Passes `take` the codes of a layer, or else the last layer's output, a few rows at a time.
    pub(crate) fn transform_into(
        &self,
        source: &dyn Source,
        layer: Option<usize>,
        task: &str,
        progress: &mut dyn Progress,
        take: &mut dyn FnMut(View) -> Result<()>,
    ) -> Result<()> {
        layer.map(|layer| self.layer(layer)).transpose()?;
        let layers = &self.layers[..layer.map_or(self.layers.len(), |layer| layer + 1)];
        let stages = layers.iter().enumerate().map(|(index, fitted)| {
            Stage::new(fitted, self.tolerance).map_err(|error| error.in_layer(index))
        });
        let stages = stages.collect::<Result<Vec<_>, _>>()?;
        let through_layers = |samples: View| -> deepdict_core::Result<Matrix> {
            let mut values: Option<Matrix> = None;
            for (index, stage) in stages.iter().enumerate() {
                let input = values.as_ref().map_or(samples, Matrix::view);
                let output =
                    if layer == Some(index) { stage.codes(input) } else { stage.output(input) };
                values = Some(output.map_err(|error| error.in_layer(index))?);
            }
            let values = values.unwrap_or_else(|| samples.cast());
            values.view().validate("the hierarchy's output")?;
            Ok(values)
        };
        let widest = layers.iter().map(|fitted| fitted.plan.codes.size());
        let widest = widest.fold(self.input.size(), usize::max);
        // Whole vectors of samples, since the window coder puts one sample in each lane.
        let tile = (TILE_VALUES / widest).clamp(1, 256).next_multiple_of(16);
        let chunk = tile * (CHUNK_VALUES / (tile * widest)).clamp(1, 32);
        in_chunks(source, chunk, task, progress, &mut |samples| {
            let starts = (0..samples.rows()).into_par_iter().step_by(tile);
            let tiles = starts.map(|start| through_layers(samples.slice(start..start + tile)));
            tiles.collect::<Vec<_>>().into_iter().try_for_each(|tile| take(tile?.view()))
        })
    }

    /// The last layer's output for every sample.
    fn outputs(
        &self,
        source: &dyn Source,
        task: &str,
        progress: &mut dyn Progress,
    ) -> Result<Matrix> {
        let (rows, columns) = (source.count(), self.output_shape().size());
        check::memory("the features", rows.saturating_mul(columns * size_of::<f32>()))?;
        let mut values = Vec::with_capacity(rows * columns);
        self.transform_into(source, None, task, progress, &mut |rows| {
            values.extend_from_slice(rows.values());
            Ok(())
        })?;
        Ok(Matrix::new(rows, columns, values)?)
    }

    /// The dictionaries of the first layers, for as long as they code windows non-negatively.
    /// The first may also code whole samples.
    pub(crate) fn starting_atoms(&self) -> impl Iterator<Item = (&Dictionary, Shape)> {
        let layers = self.layers.iter().enumerate().take_while(|&(index, fitted)| {
            let layer = fitted.plan.layer;
            layer.nonnegative && (layer.window.is_some() || index == 0)
        });
        layers.map(|(_, fitted)| (&fitted.dictionary, fitted.plan.atom))
    }
}
