//! One step of the optimiser.

use crate::Network;
use crate::backend::Step;
use deepdict_core::optimise::Optimiser;
use deepdict_core::{Real, linalg};
use rayon::prelude::*;

/// Steps the parameters, moving atoms along the unit sphere.
pub(super) fn descend<T: Real>(
    Network { plan, values, .. }: &mut Network<T>,
    gradient: &mut [T],
    optimiser: &mut Optimiser<T>,
    Step { number, rate, .. }: Step,
) {
    plan.split_atoms(gradient).into_par_iter().zip(&plan.layers).for_each(|(gradient, layer)| {
        let atoms = layer.atoms_in(values).iter();
        for (slope, atom) in gradient.chunks_exact_mut(layer.features()).zip(atoms) {
            let radial = linalg::dot(slope, atom);
            linalg::add_scaled(slope, -radial, atom);
        }
    });
    let head = &plan.classifier;
    let bias = head.start + plan.head.weights();
    let head_rate = rate * plan.head.rate_share(optimiser.method());
    for (part, rate) in
        [(0..head.start, rate), (head.start..bias, head_rate), (bias..head.end, rate)]
    {
        optimiser.update(number, rate, part, &mut values[..head.end], gradient);
    }
    plan.split_atoms(values).into_par_iter().zip(&plan.layers).for_each(|(atoms, layer)| {
        atoms.chunks_exact_mut(layer.features()).for_each(|atom| _ = linalg::normalise(atom));
    });
}
