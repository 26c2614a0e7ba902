//! An architecture with its parameters.

use crate::plan::{LayerPlan, Plan};
use crate::{Architecture, Predictor};
use deepdict_core::{Dictionary, Real, Result, Shape, View, check, linalg, random};

/// Random streams below this one belong to the trainer.
const FIRST_LAYER_STREAM: u64 = 1 << 62;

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

    /// The atoms × features dictionary of a layer, counted from 0.
    pub fn atoms(&self, layer: usize) -> Result<View<'_, T>> {
        Ok(self.layer(layer)?.atoms_in(&self.values))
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

    /// The same network with another solver tolerance.
    pub fn with_tolerance(self, tolerance: f64) -> Result<Self> {
        Self::from_values(Architecture { tolerance, ..self.architecture }, self.values)
    }

    /// Prepares for prediction. Keep the result to predict many times.
    pub fn predictor(&self) -> Predictor<'_, T> {
        Predictor::new(self)
    }

    pub(crate) fn layer(&self, index: usize) -> Result<&LayerPlan> {
        let layers = self.plan.layers.len();
        check::count("the layer's number", index.saturating_add(1), layers)?;
        Ok(&self.plan.layers[index])
    }
}
