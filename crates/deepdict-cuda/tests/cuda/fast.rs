//! The kernels of the default tolerance, which most conformance checks are too tight to reach, and
//! the sizes at which kernels change their tiles.

use crate::{gpu, noise};
use deepdict_coders::layer::implicit_gradient;
use deepdict_core::{Dictionary, Matrix, Shape, SparseCodes, View, linalg};
use deepdict_network::conformance::{assert_close, labels, reference, shaken};
use deepdict_network::{
    Architecture, Backprop, Cpu, Device, Differentiable, Kind, Layer, Loss, Network, Pooling, Probe,
};

/// Atoms, input channels, image side and stride.
const SIZES: [(usize, usize, usize, usize); 8] = [
    (15, 3, 13, 1),
    (30, 120, 5, 1),
    (45, 30, 9, 2),
    (60, 15, 6, 1),
    (70, 70, 3, 1),
    (120, 60, 3, 1),
    (240, 40, 2, 1),
    (520, 40, 2, 1),
];

/// Unit atoms, as training keeps them, and a classifier that sends a gradient down.
fn network(layer: Layer, input: Shape, tolerance: f64) -> Network {
    let plain = Architecture::new(input, vec![layer], 3);
    let mut network = shaken(&Architecture { tolerance, loss: Loss::CrossEntropy, ..plain }, 4);
    let (atoms, features) =
        (network.plan().layers[0].atoms.clone(), network.plan().layers[0].features());
    for atom in network.values_mut()[atoms].chunks_mut(features) {
        linalg::normalise(atom);
    }
    network
}

/// Checks outputs and first codes within `close`, and gradients within `rough`. A gradient jumps
/// where a code reaches zero, so a small error in the codes can make a larger one there.
fn check(network: Network, [close, rough]: [f64; 2]) {
    let (batch, labels, wide) =
        (noise(7, network.architecture().input), labels(7), reference(&network));
    let (wide_batch, name) = (batch.view().cast(), format!("{:?}", network.architecture().layers));
    let (mut found, mut exact) =
        (Probe::new(&gpu(), &network).unwrap(), Probe::new(&Cpu, &wide).unwrap());
    let (outputs, wide_outputs) =
        (found.outputs(batch.view()).unwrap(), exact.outputs(wide_batch.view()).unwrap());
    assert_close(outputs.values(), wide_outputs.values(), close, &name);
    assert_close(found.codes(0).unwrap().values(), exact.codes(0).unwrap().values(), close, &name);
    let expected = exact.gradient(outputs.view().cast().view()).unwrap();
    assert_close(found.gradient(outputs.view()).unwrap().values(), expected.values(), rough, &name);

    let atoms = network.plan().layers[0].atoms.clone();
    let (mut found, mut exact) = (Backprop::on(&gpu(), network).unwrap(), Backprop::new(wide));
    found.run(batch.view(), &labels, 0.0).unwrap();
    exact.run(wide_batch.view(), &labels, 0.0).unwrap();
    for part in [atoms.clone(), atoms.end..exact.gradient().len()] {
        assert_close(&found.gradient()[part.clone()], &exact.gradient()[part], rough, &name);
    }
}

fn check_sizes(kind: Kind, tolerance: f64, shares: [f64; 2]) {
    for (atoms, channels, side, stride) in SIZES {
        let layer = Layer { kind, stride: stride.into(), ..Layer::coding(atoms, 3) };
        check(network(layer, Shape::new(side, side, channels), tolerance), shares);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn coding_layers_of_every_tile_size_match_the_reference() {
    check_sizes(Kind::Coding, 0.01, [0.01, 0.1]);
}

#[test]
#[ignore = "needs a GPU"]
fn convolutions_of_every_tile_size_match_the_reference() {
    check_sizes(Kind::Convolution, 0.01, [1e-3, 0.05]);
    check_sizes(Kind::Convolution, 1e-5, [1e-5, 1e-4]);
}

#[test]
#[ignore = "needs a GPU"]
fn sums_over_many_slabs_match_the_reference() {
    let layer = Layer { kind: Kind::Convolution, ..Layer::coding(5, 1) };
    check(network(layer, Shape::new(50, 53, 3), 1e-5), [1e-5, 1e-3]);
}

#[test]
#[ignore = "needs a GPU"]
fn the_shape_of_the_face_hierarchy_matches_the_reference() {
    let patches = Layer { stride: 6.into(), padding: 0.into(), ..Layer::coding(20, 6) };
    let capped = Layer { padding: 0.into(), max_nonzeros: Some(9), ..Layer::coding(70, 2) };
    let plain = Architecture::new(Shape::new(18, 12, 1), vec![patches, capped], 38);
    let faces = Architecture { pooling: Pooling::Flatten, tolerance: 1e-5, ..plain };
    check(shaken(&faces, 0), [1e-3, 2e-3]);
}

fn scaled(rows: &Matrix, by: f32) -> Matrix {
    Matrix::from_fn(rows.rows(), rows.columns(), |row, column| by * rows.row(row)[column])
}

/// The exact gradient is taken on the GPU's own nonzeros, so it has no jumps to excuse.
#[test]
#[ignore = "needs a GPU"]
fn the_backward_solve_meets_the_tolerance_at_any_scale() {
    for (atoms, features) in [(20, 27), (150, 300), (300, 600)] {
        let layer = Layer { l1: 0.0, batch_norm: false, ..Layer::coding(atoms, 1) };
        let network = network(layer, Shape::flat(features), 0.01);
        let (batch, weights) = (noise(19, Shape::flat(features)), noise(19, Shape::flat(3)));
        let dictionary = Dictionary::new(network.atoms(0).unwrap().cast()).unwrap();
        let classifier = &network.values()[network.plan().classifier.start..][..3 * atoms];
        let upstream = linalg::product(&weights, View::new(3, atoms, classifier).unwrap());

        let mut probe = Probe::new(&gpu(), &network).unwrap();
        // Far outside the range of 16-bit floats.
        for scale in [1.0, 1e-12, 1e12] {
            probe.outputs(scaled(&batch, scale).view()).unwrap();
            let codes = SparseCodes::from_dense(probe.codes(0).unwrap().view());
            let exact =
                implicit_gradient(batch.view(), &dictionary, &codes, upstream.view(), layer.l2);
            let found =
                scaled(&probe.gradient(scaled(&weights, scale).view()).unwrap(), 1.0 / scale);
            assert_close(found.values(), exact.unwrap().signals.values(), 0.01, "the gradient");
        }
    }
}

/// Clamping at zero turns NaN into zero, which would pass for a result.
#[test]
#[ignore = "needs a GPU"]
fn an_overflow_is_an_error() {
    let shape = Shape::flat(400);
    for tolerance in [0.01, 1e-5] {
        let network = network(Layer::coding(20, 1), shape, tolerance);
        let atom = network.atoms(0).unwrap().row(0);
        let huge = Matrix::from_fn(1, shape.size(), |_, at| 1e38f32.copysign(atom[at]));
        let error = gpu().predictor(&network).unwrap().codes(&huge, 0).unwrap_err().to_string();
        assert!(error.contains("finite"), "{error}");
    }
}
