//! A layer's orthogonalised step.

use super::Resident;
use super::products::{Factor, Update, product};
use crate::buffers::{MuonBuffers, NetworkBuffers};
use crate::kernels::{MUON_DESCEND, MUON_FACTOR, MUON_MOMENTUM, MUON_NORMALISE};
use crate::launch::{Queue, launch, threads};
use deepdict_network::Muon;

impl Resident {
    /// The layer's gradient becomes X, which then moves between it and a spare buffer.
    pub(super) fn muon_step(&self, queue: &mut Queue, layer: usize, muon: Muon) {
        let NetworkBuffers { gradient, moments, step, status, .. } = self.buffers;
        let MuonBuffers { mut spare, gram, factor } = self.buffers.layers[layer].muon;
        let plan = self.plan(layer);
        let (atoms, features) = (plan.layer.atoms, plan.features());
        let [mut x, means] = [gradient, moments].map(|all| all.part(plan.atoms.clone()));
        launch!(queue, MUON_MOMENTUM, atoms;
            x, spare, means, self.atoms(layer), features, muon.momentum as f32, status);
        launch!(queue, MUON_NORMALISE, atoms; x, spare, atoms, features, status);

        let (side, [a, b, c]) = (atoms.min(features), Muon::COEFFICIENTS.map(|it| it as f32));
        let [grams, factors] = [gram, factor].map(|it| Factor::new(it, side, side));
        for _ in 0..Muon::ITERATIONS {
            let rows = Factor::new(x, atoms, features);
            let wide = if atoms <= features { rows } else { rows.t() };
            product(queue, gram, Update::Replace, wide, wide.t());
            product(queue, factor, Update::Replace, grams, grams);
            launch!(queue, MUON_FACTOR, threads(side * side); factor, gram, side, a, b, c);
            let [left, right] = if atoms <= features { [factors, rows] } else { [rows, factors] };
            product(queue, spare, Update::Replace, left, right);
            std::mem::swap(&mut x, &mut spare);
        }
        let scale = Muon::row_scale(atoms, features) as f32;
        launch!(queue, MUON_DESCEND, atoms; self.atoms(layer), x, features, scale, step, status);
    }
}
