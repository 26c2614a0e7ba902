//! One step of the optimiser.

use crate::backend::Step;
use crate::{Muon, Network};
use deepdict_core::optimise::Optimiser;
use deepdict_core::{Real, linalg};
use rayon::prelude::*;

/// Steps the parameters, moving atoms along the unit sphere.
pub(super) fn descend<T: Real>(
    Network { plan, values, .. }: &mut Network<T>,
    gradient: &mut [T],
    (optimiser, muon): &mut (Optimiser<T>, Option<Muon>),
    Step { number, rate, atom_rate, .. }: Step,
) {
    let (slopes, means) = (plan.split_atoms(gradient), plan.split_atoms(optimiser.moments_mut()));
    let layers = (plan.split_atoms(values), slopes, means, &plan.layers).into_par_iter();
    layers.rev().with_max_len(1).for_each(|(atoms, slopes, means, layer)| {
        let features = layer.features();
        for (slope, atom) in slopes.chunks_exact_mut(features).zip(atoms.chunks_exact(features)) {
            let radial = linalg::dot(slope, atom);
            linalg::add_scaled(slope, -radial, atom);
        }
        if let Some(muon) = &*muon {
            let length = atom_rate * Muon::row_scale(layer.layer.atoms, features);
            let direction = muon.direction(slopes, means, features);
            linalg::add_scaled(atoms, T::of(-length), direction.values());
        }
    });
    let head = &plan.classifier;
    let bias = head.start + plan.head.weights();
    let head_rate = rate * plan.head.rate_share(optimiser.method());
    let atoms = plan.layers.iter().filter(|_| muon.is_none());
    let parts = (atoms.map(|layer| (layer.atoms.clone(), atom_rate)))
        .chain(plan.layers.iter().map(|layer| (layer.norm.clone(), rate)))
        .chain([(head.start..bias, head_rate), (bias..head.end, rate)]);
    for (part, rate) in parts {
        optimiser.update(number, rate, part, &mut values[..head.end], gradient);
    }
    plan.split_atoms(values).into_par_iter().zip(&plan.layers).for_each(|(atoms, layer)| {
        atoms.chunks_exact_mut(layer.features()).for_each(|atom| _ = linalg::normalise(atom));
    });
}
