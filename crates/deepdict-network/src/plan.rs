//! A checked architecture: every layer's shapes, and its place in the flat parameters.

use crate::taps::Taps;
use crate::{Architecture, Layer, Pooling};
use deepdict_classifiers::Head;
use deepdict_core::{Real, Result, Shape, View, check};
use std::ops::Range;

const MOST_PARAMETERS: usize = 1 << 29;

/// A named tensor within [`Network::values`](crate::Network::values).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// Such as `layers.0.atoms` or `classifier.bias`.
    pub name: String,
    /// Its dimensions.
    pub shape: Vec<usize>,
    /// Where it lies.
    pub range: Range<usize>,
}

/// A layer's shapes, and its places within [`Network::values`](crate::Network::values).
#[derive(Clone, Debug)]
pub struct LayerPlan {
    /// Its settings.
    pub layer: Layer,
    /// The shape of its input.
    pub input: Shape,
    /// The shape of its codes.
    pub output: Shape,
    /// Its atoms × features dictionary.
    pub atoms: Range<usize>,
    /// Scales, then shifts. Empty without batch norm.
    pub norm: Range<usize>,
    /// Running means, then variances. They follow all the trained parameters.
    pub statistics: Range<usize>,
}

impl LayerPlan {
    /// Values in a window.
    pub fn features(&self) -> usize {
        self.atoms.len() / self.layer.atoms
    }

    /// The inputs that each output reads.
    pub fn taps(&self) -> Taps {
        Taps::new(self.layer.sliding_window(), self.input, self.output)
    }

    /// Values in all the windows of this many samples.
    ///
    /// With c the reconstruction term's weight over this number, the term adds `2c·(AᵀA·D − AᵀX)`
    /// to the atoms' gradient. That is had by taking `B − cA` in BᵀA, and `B − 2cA` in BᵀX.
    pub fn entries(&self, samples: usize) -> f64 {
        samples as f64 * self.output.positions() as f64 * self.features() as f64
    }

    pub(crate) fn atoms_in<'a, T: Real>(&self, values: &'a [T]) -> View<'a, T> {
        View::new(self.layer.atoms, self.features(), &values[self.atoms.clone()])
            .expect("the range was made from this shape")
    }
}

/// The layout of a whole network.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The layers, from the input on.
    pub layers: Vec<LayerPlan>,
    /// The classifier's shape and loss.
    pub head: Head,
    /// The classifier's parameters, which end the trained ones.
    pub classifier: Range<usize>,
    /// Parameters and running statistics together.
    pub values: usize,
}

impl Plan {
    pub(crate) fn new(architecture: &Architecture) -> Result<Self> {
        architecture.validate_settings()?;
        check::count("the number of classes", architecture.classes, check::MOST_CLASSES)?;
        let mut values = 0;
        let mut take = |size: usize| {
            values += size;
            values - size..values
        };
        let (mut input, mut layers) = (architecture.input, Vec::new());
        for (index, &layer) in architecture.layers.iter().enumerate() {
            let output = layer.output(input).map_err(|error| error.in_layer(index))?;
            let atoms = take(layer.atoms * layer.sliding_window().taps() * input.channels);
            let norm = take(if layer.batch_norm { 2 * layer.atoms } else { 0 });
            layers.push(LayerPlan { layer, input, output, atoms, norm, statistics: 0..0 });
            input = output;
        }
        let features = match architecture.pooling {
            Pooling::Average => input.channels,
            Pooling::Flatten => input.size(),
        };
        let head = Head { features, classes: architecture.classes, loss: architecture.loss };
        let classifier = take(head.weights() + head.classes);
        layers.iter_mut().for_each(|layer| layer.statistics = take(layer.norm.len()));
        let grams: usize = layers.iter().map(|plan| plan.layer.atoms.pow(2)).sum();
        check::count("the number of parameters", values, MOST_PARAMETERS)?;
        check::count("the sum of the layers' squared atom counts", grams, MOST_PARAMETERS)?;
        Ok(Self { layers, head, classifier, values })
    }

    /// Values that one sample leaves in all layers together.
    pub fn activations(&self) -> usize {
        self.layers[0].input.size()
            + self.layers.iter().map(|plan| plan.output.size()).sum::<usize>()
    }

    /// Each layer's atoms within the parameters or their gradient.
    pub(crate) fn split_atoms<'a, T>(&self, mut flat: &'a mut [T]) -> Vec<&'a mut [T]> {
        let split = self.layers.iter().map(|plan| {
            let (layer, rest) =
                std::mem::take(&mut flat).split_at_mut(plan.atoms.len() + plan.norm.len());
            flat = rest;
            &mut layer[..plan.atoms.len()]
        });
        split.collect()
    }

    fn parts(&self) -> Vec<Part> {
        let part = |name: String, shape: Vec<usize>, start: usize| {
            let range = start..start + shape.iter().product::<usize>();
            Part { name, shape, range }
        };
        let mut parts = Vec::new();
        for (index, plan) in self.layers.iter().enumerate() {
            let (atoms, window) = (plan.layer.atoms, plan.layer.window);
            let name = |tensor| format!("layers.{index}.{tensor}");
            let shape = vec![atoms, window.height, window.width, plan.input.channels];
            parts.push(part(name("atoms"), shape, plan.atoms.start));
            if plan.layer.batch_norm {
                let (norm, statistics) = (plan.norm.start, plan.statistics.start);
                let starts = [norm, norm + atoms, statistics, statistics + atoms];
                for (tensor, start) in
                    ["scale", "shift", "mean", "variance"].into_iter().zip(starts)
                {
                    parts.push(part(name(tensor), vec![atoms], start));
                }
            }
        }
        let (Head { features, classes, .. }, start) = (self.head, self.classifier.start);
        parts.push(part("classifier.weights".into(), vec![classes, features], start));
        parts.push(part("classifier.bias".into(), vec![classes], start + self.head.weights()));
        parts
    }
}

impl Architecture {
    /// Checks the architecture and lists its tensors, without allocating them.
    pub fn parts(&self) -> Result<Vec<Part>> {
        Ok(Plan::new(self)?.parts())
    }

    /// The number of values in all the dictionaries.
    pub fn dictionary_weights(&self) -> Result<usize> {
        Ok(Plan::new(self)?.layers.iter().map(|plan| plan.atoms.len()).sum())
    }
}
