//! An architecture with its parameters.

use crate::cpu::ChannelMap;
use crate::norm::Moments;
use crate::plan::{LayerPlan, Plan};
use crate::{Architecture, Predictor};
use deepdict_core::{Dictionary, Matrix, Real, Result, Shape, View, check, linalg, random};
use std::fmt::Display;

/// Random streams below this one belong to the trainer.
const FIRST_LAYER_STREAM: u64 = 1 << 62;
/// Values that all layers may hold for one batch: 16 GB for their codes and outputs in `f32`.
const MOST_BATCH_VALUES: usize = 1 << 31;

/// A network: its architecture, and all its values in one flat buffer.
#[derive(Clone, Debug)]
pub struct Network<T = f32> {
    architecture: Architecture,
    pub(crate) plan: Plan,
    pub(crate) values: Vec<T>,
}

impl<T: Real> Network<T> {
    /// An untrained network with Gaussian unit atoms.
    pub fn new(architecture: Architecture, seed: u64) -> Result<Self> {
        let plan = Plan::new(&architecture)?;
        let mut values = vec![T::zero(); plan.values];
        for (stream, layer) in (FIRST_LAYER_STREAM..).zip(&plan.layers) {
            let mut generator = random::stream(seed, stream);
            for atom in values[layer.atoms.clone()].chunks_exact_mut(layer.features()) {
                atom.fill_with(|| T::of(random::normal(&mut generator)));
                linalg::normalise(atom);
            }
            let channels = layer.norm.len() / 2;
            values[layer.norm.clone()][..channels].fill(T::one());
            values[layer.statistics.clone()][channels..].fill(T::one());
        }
        values[plan.classifier.clone()].copy_from_slice(&plan.head.start());
        Ok(Self { architecture, plan, values })
    }

    /// Rebuilds a network from its [`Self::values`].
    pub fn from_values(architecture: Architecture, values: Vec<T>) -> Result<Self> {
        let plan = Plan::new(&architecture)?;
        View::new(1, plan.values, &values)?.validate("network parameters")?;
        for layer in &plan.layers {
            let variances = &values[layer.statistics.clone()][layer.statistics.len() / 2..];
            variances
                .iter()
                .try_for_each(|value| check::non_negative("a variance", value.wide()))?;
        }
        Ok(Self { architecture, plan, values })
    }

    /// Its architecture.
    pub fn architecture(&self) -> &Architecture {
        &self.architecture
    }

    /// The trained parameters, then batch norm's running statistics. [`Architecture::parts`] names
    /// the pieces.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// Where each tensor lies within [`Self::values`], for a backend.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// [`Self::values`], for a backend to write back what it has trained.
    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.values
    }

    /// The atoms × features dictionary of a layer, counted from 0.
    pub fn atoms(&self, layer: usize) -> Result<View<'_, T>> {
        Ok(self.layer(layer)?.atoms_in(&self.values))
    }

    /// The shape of an atom of a layer, counted from 0.
    pub fn atom_shape(&self, layer: usize) -> Result<Shape> {
        let plan = self.layer(layer)?;
        Ok(plan.layer.sliding_window().shape(plan.input.channels))
    }

    /// The shape of the codes of a layer, counted from 0.
    pub fn output_shape(&self, layer: usize) -> Result<Shape> {
        Ok(self.layer(layer)?.output)
    }

    /// Replaces the atoms of a layer, counted from 0, by these scaled to unit length.
    pub fn set_atoms(&mut self, layer: usize, dictionary: &Dictionary<T>) -> Result<()> {
        let plan = self.layer(layer)?.clone();
        check::size("atoms", plan.layer.atoms, dictionary.size())?;
        check::size("features of an atom", plan.features(), dictionary.features())?;
        self.values[plan.atoms].copy_from_slice(dictionary.clone().normalised().atoms().values());
        Ok(())
    }

    /// Takes the atoms and the batch norm of a layer, counted from 0, from the same layer of
    /// `other`. The two may differ in their strides, their penalties and their inputs' sizes.
    pub fn copy_layer(&mut self, layer: usize, other: &Self) -> Result<()> {
        let (ours, theirs) = (self.layer(layer)?.clone(), other.layer(layer)?);
        let (new, old) = (ours.layer, theirs.layer);
        fn same<V: PartialEq + Display>(name: &'static str, new: V, old: V) -> Result<()> {
            check::that(
                new == old,
                name,
                &new,
                format_args!("{old}, as in the layer that starts it"),
            )
        }
        same("kind", new.kind.name(), old.kind.name())?;
        same("atoms", new.atoms, old.atoms)?;
        same("window", new.window, old.window)?;
        same("the number of channels", ours.input.channels, theirs.input.channels)?;
        same("batch_norm", new.batch_norm, old.batch_norm)?;
        for (to, from) in [
            (ours.atoms, &theirs.atoms),
            (ours.norm, &theirs.norm),
            (ours.statistics, &theirs.statistics),
        ] {
            self.values[to].copy_from_slice(&other.values[from.clone()]);
        }
        Ok(())
    }

    /// The same network with another solver tolerance.
    pub fn with_tolerance(self, tolerance: f64) -> Result<Self> {
        Self::from_values(Architecture { tolerance, ..self.architecture }, self.values)
    }

    /// The same network for samples of another height and width.
    pub(crate) fn with_input(&self, input: Shape) -> Result<Self> {
        Self::from_values(Architecture { input, ..self.architecture.clone() }, self.values.clone())
    }

    /// Prepares for prediction. Keep the result to predict many times.
    pub fn predictor(&self) -> Predictor<'_, T> {
        Predictor::new(self)
    }

    /// The map from a layer's codes to its outputs, in prediction.
    pub(crate) fn running_affine(&self, plan: &LayerPlan) -> ChannelMap<T> {
        Moments::from_running(&self.values[plan.statistics.clone()]).affine(plan, &self.values)
    }

    pub(crate) fn classify(&self, features: View<T>) -> Result<Matrix<T>> {
        self.plan.head.outputs(&self.values[self.plan.classifier.clone()], features)
    }

    pub(crate) fn check_samples(&self, samples: View<T>) -> Result<()> {
        samples.validate("samples")?;
        check::size("values in a sample", self.architecture.input.size(), samples.columns())
    }

    /// Checks samples of which every layer is to be held at once.
    pub(crate) fn check_batch(&self, samples: View<T>) -> Result<()> {
        self.check_rows("the number of samples", samples.rows())?;
        self.check_samples(samples)
    }

    pub(crate) fn check_rows(&self, name: &'static str, rows: usize) -> Result<()> {
        // Memory is taken for whole SIMD vectors of samples.
        let most = MOST_BATCH_VALUES / self.plan.activations() / 16 * 16;
        let fits = format_args!("at most {most} for a network and an input of this size");
        check::that(rows <= most, name, rows, fits)
    }

    pub(crate) fn check_labels(&self, labels: &[u32], samples: usize) -> Result<()> {
        let classes = check::labels(labels, samples)?;
        check::count("the labels' classes", classes, self.architecture.classes)
    }

    pub(crate) fn layer(&self, index: usize) -> Result<&LayerPlan> {
        let layers = self.plan.layers.len();
        check::count("the layer's number", index.saturating_add(1), layers)?;
        Ok(&self.plan.layers[index])
    }
}
