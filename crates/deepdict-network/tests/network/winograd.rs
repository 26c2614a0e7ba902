//! Layers wide enough for Winograd's method and for bf16, which the other tests' layers are not.

use crate::gradients::check;
use deepdict_core::{Matrix, Shape, linalg, random};
use deepdict_network::conformance::{assert_close, labels, reference, shaken};
use deepdict_network::{Architecture, Backprop, Kind, Layer, Network, WindowCoder};
use rand::RngExt;

/// Three layers, of which the last two are cheaper by Winograd's method.
pub fn wide(kind: Kind, padding: usize) -> Architecture {
    let layers = [(14, 1), (23, padding), (21, 1)];
    let layers = layers.map(|(atoms, padding)| Layer {
        kind,
        padding: padding.into(),
        ..Layer::coding(atoms, 3)
    });
    Architecture::new(Shape::new(11, 10, 1), layers.into(), 3)
}

#[test]
fn correlations_are_the_dot_products_with_each_window_for_any_size_and_padding() {
    for seed in 0..30 {
        let mut generator = random::stream(seed, 0);
        let mut draw = |low: u32, high: u32| generator.random_range(low..=high) as usize;
        let (shape, count) = (Shape::new(draw(3, 17), draw(3, 17), draw(12, 30)), draw(1, 19));
        let (kind, padding) = (Kind::Convolution, draw(0, 2));
        let layer = Layer { kind, padding: padding.into(), ..Layer::coding(draw(12, 30), 3) };
        let [images, atoms] = [(count, shape.size()), (layer.atoms, 9 * shape.channels)]
            .map(|(rows, columns)| random::gaussian::<f64>(rows, columns, &mut generator));
        let coder = WindowCoder::new(&layer, atoms.view(), shape, 0.01).unwrap();
        let (found, window) = (coder.encode(images.view()).unwrap(), layer.sliding_window());
        let (grid, mut patch) = (window.output(shape, 1).unwrap(), vec![0.0; atoms.columns()]);
        for (site, found) in found.values().chunks(layer.atoms).enumerate() {
            let (image, at) = (images.row(site / grid.positions()), site % grid.positions());
            window.gather(image, shape, at / grid.width, at % grid.width, &mut patch);
            for (atom, found) in atoms.view().iter().zip(found) {
                assert!((found - linalg::dot(atom, &patch)).abs() < 1e-10, "seed {seed}");
            }
        }
    }
}

#[test]
fn gradients_match_finite_differences_for_any_padding() {
    for (kind, padding, samples) in
        [(Kind::Coding, 0, 3), (Kind::Coding, 2, 2), (Kind::Convolution, 1, 11)]
    {
        check(&Architecture { tolerance: 1e-13, ..wide(kind, padding) }, samples);
    }
}

#[test]
fn a_result_does_not_depend_on_its_batch() {
    let network = shaken::<f32>(&wide(Kind::Coding, 1), 0);
    let images: Matrix = random::gaussian(37, 110, &mut random::stream(0, 0));
    let mut predictor = network.predictor();
    let bulk = predictor.outputs(&images).unwrap();
    for rows in [0..1, 35..37, 3..20] {
        let few = predictor.outputs(images.view().slice(rows.clone())).unwrap();
        assert_eq!(few.values(), bulk.view().slice(rows).values());
    }
}

/// Positive atoms and images keep every code positive, so none flips at zero and hides the rounding.
#[test]
fn at_the_default_tolerance_a_gradient_stays_near_the_exact_one() {
    let layer = Layer { l1: 0.0, l2: 2.0, ..Layer::coding(25, 3) };
    let architecture = Architecture::new(Shape::new(8, 8, 16), vec![layer], 3);
    let mut network: Network = shaken(&architecture, 0);
    let atoms = network.plan().layers[0].atoms.clone();
    network.values_mut()[atoms.clone()].iter_mut().for_each(|value| *value = value.abs() / 2.0);
    let mut images: Matrix = random::gaussian(21, 8 * 8 * 16, &mut random::stream(0, 0));
    images.values_mut().iter_mut().for_each(|value| *value = value.abs());
    let (mut exact, mut found) = (Backprop::new(reference(&network)), Backprop::new(network));
    exact.run(images.view().cast().view(), &labels(21), 0.0).unwrap();
    found.run(images.view(), &labels(21), 0.0).unwrap();
    assert_close(&found.gradient()[atoms.clone()], &exact.gradient()[atoms], 0.02, "the gradient");
}

#[test]
fn a_cap_holds_over_many_tiles_when_the_atoms_fill_no_whole_block() {
    let layer = Layer { max_nonzeros: Some(3), ..Layer::coding(23, 3) };
    let network =
        Network::new(Architecture::new(Shape::new(24, 24, 2), vec![layer], 2), 0).unwrap();
    let images: Matrix = random::gaussian(20, 24 * 24 * 2, &mut random::stream(0, 0));
    let codes = network.predictor().codes(&images, 0).unwrap();
    let nonzeros = codes.values().chunks(23).map(|code| code.iter().filter(|&&a| a > 0.0).count());
    assert_eq!(nonzeros.max(), Some(3));
}
