use crate::shaken;
use deepdict_core::{Matrix, Shape, linalg, random};
use deepdict_network::{Architecture, Layer, Network};
use rand::RngExt;

fn relative_error(found: &[f32], exact: &[f32]) -> f64 {
    let errors: Vec<f32> = found.iter().zip(exact).map(|(found, exact)| found - exact).collect();
    linalg::norm(&errors) / linalg::norm(exact)
}

#[test]
fn codes_meet_the_optimality_conditions_for_any_window_stride_and_padding() {
    for seed in 0..30 {
        let mut generator = random::stream(seed, 0);
        let mut draw = |low: u32, high: u32| generator.random_range(low..=high) as usize;
        let shape = Shape::new(draw(4, 9), draw(4, 9), draw(1, 7));
        let (window, samples) = (draw(1, 4), draw(1, 20));
        let layer = Layer {
            stride: draw(1, 5),
            padding: draw(0, window as u32 - 1),
            ..Layer::coding(draw(1, 23), window)
        };
        let architecture =
            Architecture { tolerance: 1e-10, ..Architecture::new(shape, vec![layer], 2) };
        let network = shaken::<f64>(&architecture, seed);
        let images = random::gaussian(samples, shape.size(), &mut generator);
        let codes = network.predictor().codes(&images, 0).unwrap();
        let (atoms, grid) = (network.atoms(0).unwrap(), network.output_shape(0).unwrap());
        let mut residual = vec![0.0; atoms.columns()];
        for (site, code) in codes.values().chunks(layer.atoms).enumerate() {
            let (image, at) = (images.row(site / grid.positions()), site % grid.positions());
            layer.sliding_window().gather(
                image,
                shape,
                at / grid.width,
                at % grid.width,
                &mut residual,
            );
            atoms
                .iter()
                .zip(code)
                .for_each(|(atom, &value)| linalg::add_scaled(&mut residual, -value, atom));
            for (atom, &value) in atoms.iter().zip(code) {
                let pull = linalg::dot(atom, &residual) - layer.l1 - 2.0 * layer.l2 * value;
                assert!(
                    value >= 0.0 && if value > 0.0 { pull.abs() } else { pull } < 1e-7,
                    "seed {seed}"
                );
            }
        }
    }
}

#[test]
fn the_default_tolerance_keeps_codes_within_one_percent() {
    let shape = Shape::new(8, 8, 10);
    let images = random::gaussian(16, shape.size(), &mut random::stream(1, 0));
    for atoms in [10, 40, 160] {
        let loose = shaken::<f32>(&Architecture::new(shape, vec![Layer::coding(atoms, 3)], 2), 3);
        let tight = loose.clone().with_tolerance(1e-5).unwrap();
        let [found, exact] =
            [&loose, &tight].map(|network| network.predictor().codes(&images, 0).unwrap());
        assert!(relative_error(found.values(), exact.values()) < 0.01);
    }
}

#[test]
fn the_cap_on_nonzeros_holds_and_binds() {
    let layer = Layer { max_nonzeros: Some(4), ..Layer::coding(30, 1) };
    let network =
        Network::<f32>::new(Architecture::new(Shape::flat(20), vec![layer], 2), 0).unwrap();
    let signals = random::gaussian(50, 20, &mut random::stream(1, 0));
    let codes = network.predictor().codes(&signals, 0).unwrap();
    let nonzeros =
        codes.view().iter().map(|code| code.iter().filter(|&&value| value > 0.0).count());
    assert_eq!(nonzeros.max(), Some(4));
}

#[test]
fn a_prediction_does_not_depend_on_its_batch() {
    let shape = Shape::new(9, 9, 2);
    let layers = vec![
        Layer::coding(12, 3),
        Layer { stride: 2, max_nonzeros: Some(9), ..Layer::coding(21, 3) },
    ];
    let network = shaken::<f32>(&Architecture::new(shape, layers, 4), 0);
    let images: Matrix = random::gaussian(37, shape.size(), &mut random::stream(1, 0));
    let mut predictor = network.predictor();
    let bulk = predictor.outputs(&images).unwrap();
    for rows in [0..1, 36..37, 5..8, 3..20] {
        let few = predictor.outputs(images.view().slice(rows.clone())).unwrap();
        assert_eq!(few.values(), bulk.view().slice(rows).values());
    }
}
