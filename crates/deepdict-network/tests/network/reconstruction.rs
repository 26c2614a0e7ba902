use deepdict_core::{Dictionary, Matrix, Shape, linalg, random};
use deepdict_network::conformance::{architectures, shaken};
use deepdict_network::{Architecture, Backprop, Layer, Network};

#[test]
fn layers_that_lose_nothing_give_back_their_input() {
    // With the identity and its negative as atoms, and no penalty, codes hold their whole window.
    let lossless = |atoms, window: usize, stride: usize| Layer {
        l1: 0.0,
        l2: 1e-9,
        stride: stride.into(),
        ..Layer::coding(atoms, window)
    };
    let (shape, layers) = (Shape::new(6, 4, 2), vec![lossless(36, 3, 1), lossless(288, 2, 2)]);
    let mut network = shaken::<f64>(&Architecture::new(shape, layers, 2), 0);
    for (layer, features) in [18, 144].into_iter().enumerate() {
        let signed = |atom: usize, at| f64::from(atom / 2 == at) * [1.0, -1.0][atom % 2];
        let atoms = Dictionary::new(Matrix::from_fn(2 * features, features, signed)).unwrap();
        network.set_atoms(layer, &atoms).unwrap();
    }
    let images = random::gaussian(3, shape.size(), &mut random::stream(1, 0));
    for layer in 0..2 {
        let codes = network.predictor().codes(&images, layer).unwrap();
        let mut errors = network.reconstruct(&codes, layer).unwrap();
        linalg::add_scaled(errors.values_mut(), -1.0, images.values());
        assert!(linalg::norm(errors.values()) < 1e-5);
    }
}

#[test]
fn a_convolution_cannot_be_undone() {
    let network = shaken::<f32>(&architectures()[2], 0);
    let codes = Matrix::zeros(1, network.output_shape(0).unwrap().size());
    assert!(network.reconstruct(&codes, 0).unwrap_err().to_string().contains("convolution"));
}

#[test]
fn the_reconstruction_term_is_the_slope_of_the_mean_squared_error_at_fixed_codes() {
    let architecture = Architecture::new(Shape::flat(6), vec![Layer::coding(9, 1)], 2);
    let network: Network<f64> = shaken(&Architecture { tolerance: 1e-12, ..architecture }, 0);
    let signals = random::gaussian(8, 6, &mut random::stream(1, 0));
    let [without, with] = [0.0, 3.0].map(|weight| {
        let mut backprop = Backprop::new(network.clone()).reconstruction(weight);
        backprop.run(signals.view(), &[0, 1].repeat(4), 0.0).unwrap();
        backprop.gradient().to_vec()
    });
    let codes = network.predictor().codes(&signals, 0).unwrap();
    for at in 0..54 {
        let term = |change| {
            let (mut atoms, mut residuals) = (network.atoms(0).unwrap().cast(), signals.clone());
            atoms.values_mut()[at] += change;
            linalg::multiply_add(residuals.values_mut(), -1.0, &codes, &atoms);
            3.0 * linalg::norm(residuals.values()).powi(2) / 48.0
        };
        assert!((with[at] - without[at] - (term(1e-4) - term(-1e-4)) / 2e-4).abs() < 1e-8);
    }
    assert_eq!(with[54..], without[54..]);
}

#[test]
fn an_atoms_image_is_all_that_its_code_adds_to_a_reconstruction() {
    let layers = vec![Layer::coding(5, 3), Layer { stride: 2.into(), ..Layer::coding(4, 3) }];
    let network: Network<f64> = shaken(&Architecture::new(Shape::new(12, 10, 2), layers, 2), 0);
    let (images, shape) = network.atom_images(1, 100).unwrap();
    assert_eq!((images.rows(), shape), (4, Shape::new(5, 5, 2)));
    // The second row uses atom 3 at row 3 and column 2 of the 6×5 codes.
    let codes = Matrix::from_fn(2, 120, |row, at| f64::from(row == 1 && at == 17 * 4 + 3));
    let whole = network.reconstruct(&codes, 1).unwrap();
    let mut added = whole.row(1).to_vec();
    linalg::add_scaled(&mut added, -1.0, whole.row(0));
    assert!((linalg::norm(&added) - linalg::norm(images.row(3))).abs() < 1e-9);
    assert!((added[(4 * 10 + 2) * 2] - images.row(3)[0]).abs() < 1e-9);
}
