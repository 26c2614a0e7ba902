//! How each layer of a model behaves on data.

use crate::chunks::in_chunks;
use crate::model::Body;
use crate::{Model, Result};
use deepdict_core::{Matrix, Progress, Shape, Source, View, Window, linalg};
use deepdict_network::{Differentiable, Kind, Network, Probe};
use rayon::prelude::*;
use serde::Serialize;
use std::ops::Range;

/// Values in all layers of the samples that are held at a time.
const CHUNK_VALUES: usize = 1 << 24;
const GATHERED_VALUES: usize = 1 << 17;

/// One layer's behaviour on some samples.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Health {
    /// The share of codes that are zero.
    pub sparsity: f64,
    /// Atoms that no sample used.
    pub dead_atoms: usize,
    /// Of `DDᵀ + 2·l2·I`, which bounds how hard the codes are to solve for. It is infinite for
    /// dependent atoms without `l2`, and absent in a convolution.
    pub condition: Option<f64>,
    /// `1 − ‖X − AD‖² / ‖X‖²` over the layer's windows X. It is absent in a convolution, and
    /// where the input is all zero.
    pub energy_kept: Option<f64>,
}

/// How a layer's input becomes the signals that it codes.
#[derive(Clone, Copy)]
pub(crate) struct Signals<'a> {
    pub input: Shape,
    /// Without one, each input is one signal.
    pub window: Option<Window>,
    /// Whether each signal loses its own mean.
    pub centred: bool,
    /// Taken from each signal, unless it is empty.
    pub mean: &'a [f32],
}

/// Sums over samples, from which [`Health`] follows.
pub(crate) struct Tally<'a> {
    atoms: View<'a>,
    /// The signals and `l2` of a layer that codes.
    coding: Option<(Signals<'a>, f64)>,
    uses: Vec<usize>,
    rows: usize,
    energy: f64,
    error: f64,
}

impl<'a> Tally<'a> {
    pub fn new(atoms: View<'a>, coding: Option<(Signals<'a>, f64)>) -> Self {
        Self { atoms, coding, uses: vec![0; atoms.rows()], rows: 0, energy: 0.0, error: 0.0 }
    }

    /// Adds samples: one input, and one image of codes, in each row.
    pub fn add(&mut self, inputs: View, codes: View) -> deepdict_core::Result<()> {
        let (atoms, features) = (self.atoms.rows(), self.atoms.columns());
        let positions = codes.columns() / atoms;
        let codes = View::new(codes.rows() * positions, atoms, codes.values())?;
        self.rows += codes.rows();
        for code in codes.iter() {
            self.uses.iter_mut().zip(code).for_each(|(uses, &a)| *uses += usize::from(a != 0.0));
        }
        let Some((signals, _)) = self.coding else { return Ok(()) };
        let block = GATHERED_VALUES.div_ceil(features);
        let energies = (0..codes.rows()).into_par_iter().step_by(block).map(|first| {
            let codes = codes.slice(first..first + block);
            let mut rows = signals.extract(inputs, first..first + codes.rows())?;
            let energy = linalg::norm(rows.values()).powi(2);
            linalg::multiply_add(rows.values_mut(), -1.0, codes, self.atoms);
            Ok((energy, linalg::norm(rows.values()).powi(2)))
        });
        for (energy, error) in energies.collect::<deepdict_core::Result<Vec<_>>>()? {
            (self.energy, self.error) = (self.energy + energy, self.error + error);
        }
        Ok(())
    }

    fn health(&self) -> Result<Health> {
        let nonzeros: usize = self.uses.iter().sum();
        Ok(Health {
            sparsity: 1.0 - nonzeros as f64 / (self.rows * self.uses.len()) as f64,
            dead_atoms: self.uses.iter().filter(|&&uses| uses == 0).count(),
            condition: self.coding.map(|(_, l2)| condition(self.atoms, l2)).transpose()?,
            energy_kept: (self.energy > 0.0).then(|| 1.0 - self.error / self.energy),
        })
    }
}

impl Signals<'_> {
    fn extract(&self, inputs: View, signals: Range<usize>) -> deepdict_core::Result<Matrix> {
        let mut rows = match self.window {
            Some(window) => window.extract_some(inputs, self.input, signals)?,
            None => inputs.slice(signals).cast(),
        };
        for row in 0..rows.rows() {
            let signal = rows.row_mut(row);
            linalg::add_scaled(signal, -1.0, self.mean);
            if self.centred {
                let mean = signal.iter().sum::<f32>() / signal.len() as f32;
                signal.iter_mut().for_each(|value| *value -= mean);
            }
        }
        Ok(rows)
    }
}

fn condition(atoms: View, l2: f64) -> Result<f64> {
    // DDᵀ and DᵀD share their nonzero eigenvalues, so the smaller serves.
    let (atoms, overcomplete) = (atoms.cast::<f64>(), atoms.rows() > atoms.columns());
    let gram = match overcomplete {
        true => linalg::product(atoms.view().t(), &atoms),
        false => linalg::product(&atoms, atoms.view().t()),
    };
    let values = linalg::symmetric_eigen(gram.view())?.values;
    let least = if overcomplete { 0.0 } else { values[values.len() - 1].max(0.0) };
    Ok((values[0] + 2.0 * l2) / (least + 2.0 * l2))
}

impl Model {
    /// Measures every layer on these samples.
    pub fn health(&self, source: &dyn Source, progress: &mut dyn Progress) -> Result<Vec<Health>> {
        let source = self.preprocessed(source)?;
        let tallies = match &self.body {
            Body::Supervised(network) => self.tally(network, &source, progress)?,
            Body::Greedy(layers, _) => layers.tally(&source, progress)?,
        };
        tallies.iter().map(Tally::health).collect()
    }

    fn tally<'a>(
        &self,
        network: &'a Network,
        source: &dyn Source,
        progress: &mut dyn Progress,
    ) -> Result<Vec<Tally<'a>>> {
        let (mut probe, mut tallies) = (Probe::new(&*self.device, network)?, Vec::new());
        for (index, plan) in network.plan().layers.iter().enumerate() {
            let window = Some(plan.layer.sliding_window());
            let signals = Signals { input: plan.input, window, centred: false, mean: &[] };
            let coding = (plan.layer.kind == Kind::Coding).then_some((signals, plan.layer.l2));
            tallies.push(Tally::new(network.atoms(index)?, coding));
        }
        in_chunks(
            source,
            chunk(network.plan().activations()),
            "measuring",
            progress,
            &mut |samples| {
                probe.outputs(samples)?;
                for (index, tally) in tallies.iter_mut().enumerate() {
                    tally.add(probe.input(index)?.view(), probe.codes(index)?.view())?;
                }
                Ok(())
            },
        )?;
        Ok(tallies)
    }
}

/// Samples to hold at a time, if each has this many values in all layers.
pub(crate) fn chunk(values: usize) -> usize {
    (CHUNK_VALUES / values).clamp(1, 1024).next_multiple_of(16)
}
