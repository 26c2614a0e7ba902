//! One step of the optimiser.

use super::Resident;
use crate::buffers::{NetworkBuffers, STEP_WORDS};
use crate::kernels::{CHECK_FINITE, DESCEND_ATOMS, DESCEND_PLAIN};
use crate::launch::{Queue, launch, threads};
use deepdict_core::optimise::{ADAM_SQUARE_DECAY, Method, adam_correction};
use deepdict_network::backend::{Purpose, Step};
use std::ops::Range;

impl Resident {
    /// The kernels' `Step`, in training.
    pub fn step_words(&self, step: Step) -> Option<[f32; STEP_WORDS]> {
        let Purpose::Training { optimiser, momentum, .. } = self.purpose else { return None };
        let rate = match optimiser {
            Method::Adam => step.rate * adam_correction(momentum, step.number),
            Method::Sgd => step.rate,
        };
        let classifier_rate = rate * self.network.plan().head.rate_share(optimiser);
        let square_scale = adam_correction(ADAM_SQUARE_DECAY, step.number);
        let Step { atom_rate, penalty, reconstruction, statistics_share, .. } = step;
        let words = [
            rate,
            classifier_rate,
            atom_rate,
            square_scale,
            penalty,
            reconstruction,
            statistics_share,
        ];
        Some(words.map(|value| value as f32))
    }

    pub fn descend(&self, queue: &mut Queue) {
        let Purpose::Training { optimiser, momentum, muon } = self.purpose else { return };
        let (plan, adam, momentum) =
            (self.network.plan(), optimiser == Method::Adam, momentum as f32);
        let NetworkBuffers { values, gradient, moments, step, status, .. } = self.buffers;
        let plain = |queue: &mut Queue, part: &Range<usize>, weights: usize| {
            launch!(queue, DESCEND_PLAIN, threads(part.len());
                values, gradient, moments,
                gradient.words, adam, momentum, step, status,
                part.start, part.end, part.start + weights);
        };
        queue.branches(plan.layers.iter().enumerate(), |queue, (index, layer)| {
            match muon {
                Some(muon) => self.muon_step(queue, index, muon),
                None => launch!(queue, DESCEND_ATOMS, layer.layer.atoms;
                    values, gradient, moments,
                    gradient.words, adam, momentum, step, status,
                    layer.atoms.start, layer.features()),
            }
            plain(queue, &layer.norm, 0);
        });
        plain(queue, &plan.classifier, plan.head.weights());
        launch!(queue, CHECK_FINITE, threads(values.words); status, values, values.words);
    }
}
