//! Where the tolerance leaves room for the 11 significant bits of tensor cores.

use crate::tiles::{MOST_SOLVER_GROUPS, groups};
use deepdict_network::{Architecture, Kind, Layer};

const ROUNDING: f64 = 1.0 / 2048.0;
/// The share of the tolerance that rounding may take at worst.
const ROUNDING_SHARE: f64 = 2.0 / 3.0;

/// With unit atoms, a solve enlarges an error by up to its diagonal over its least eigenvalue.
fn bears_rounding(layer: &Layer, tolerance: f64) -> bool {
    let growth = if layer.kind == Kind::Coding { 1.0 + 0.5 / layer.l2 } else { 1.0 };
    ROUNDING * growth <= ROUNDING_SHARE * tolerance
}

/// Whether correlations and outer products must keep the precision of `f32`.
pub fn needs_precise_products(architecture: &Architecture) -> bool {
    !architecture.layers.iter().all(|layer| bears_rounding(layer, architecture.tolerance))
}

/// Whether a coding layer can use the tensor-core solver.
pub fn suits_tensor_cores(layer: &Layer, tolerance: f64) -> bool {
    let capped = layer.max_nonzeros.is_some_and(|cap| cap < layer.atoms);
    bears_rounding(layer, tolerance) && groups(layer.atoms) <= MOST_SOLVER_GROUPS && !capped
}

#[cfg(test)]
mod tests {
    use super::*;
    use deepdict_core::Shape;

    #[test]
    fn default_layers_take_the_fast_kernels_and_demanding_ones_do_not() {
        let (layer, tolerance) = (Layer::coding(512, 3), Architecture::DEFAULT_TOLERANCE);
        let network = |last| Architecture::new(Shape::flat(3), vec![layer, last], 2);
        assert!(suits_tensor_cores(&layer, tolerance) && !needs_precise_products(&network(layer)));

        let ill_conditioned = Layer { l2: 0.01, ..layer };
        assert!(needs_precise_products(&network(ill_conditioned)));
        assert!(!suits_tensor_cores(&layer, 1e-3));
        let capped = Layer { max_nonzeros: Some(9), ..layer };
        for other in [ill_conditioned, capped, Layer::coding(513, 3)] {
            assert!(!suits_tensor_cores(&other, tolerance));
        }
    }
}
