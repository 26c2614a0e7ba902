use deepdict_coders::layer::implicit_gradient;
use deepdict_core::{Dictionary, Matrix, Shape, SparseCodes, linalg, random};
use deepdict_network::conformance::{architectures, shaken};
use deepdict_network::{Architecture, Backprop, Cpu, Differentiable, Layer, Loss, Network, Probe};

const STEP: f64 = 1e-6;

fn exact_architectures() -> [Architecture; 5] {
    architectures().map(|architecture| Architecture { tolerance: 1e-13, ..architecture })
}

/// Compares several entries of every tensor's gradient with central differences.
pub fn check(architecture: &Architecture, samples: usize) {
    let network = shaken::<f64>(architecture, 1);
    let batch = random::gaussian(samples, architecture.input.size(), &mut random::stream(2, 0));
    let labels: Vec<u32> = (0..samples as u32).map(|row| row % 3).collect();
    let loss = |at: usize, change: f64| {
        let mut values = network.values().to_vec();
        values[at] += change;
        let moved = Network::from_values(architecture.clone(), values).unwrap();
        Backprop::new(moved).run(batch.view(), &labels, 0.3).unwrap()
    };
    let mut backprop = Backprop::new(network.clone());
    backprop.run(batch.view(), &labels, 0.3).unwrap();
    let gradient = backprop.gradient();
    let parts = architecture.parts().unwrap();
    for part in parts.iter().filter(|part| part.range.end <= gradient.len()) {
        assert!(
            linalg::norm(&gradient[part.range.clone()]) > 1e-4,
            "{} has no gradient",
            part.name
        );
        for at in part.range.clone().rev().step_by(part.range.len().div_ceil(7)) {
            let expected = (loss(at, STEP) - loss(at, -STEP)) / (2.0 * STEP);
            let error = (gradient[at] - expected).abs();
            assert!(
                error < 1e-7 + 1e-5 * expected.abs(),
                "{}: {} for {expected}",
                part.name,
                gradient[at]
            );
        }
    }
}

#[test]
fn every_kind_of_layer_pooling_and_loss_matches_finite_differences() {
    for (architecture, samples) in exact_architectures().iter().zip([5, 5, 11, 27, 7]) {
        check(architecture, samples);
    }
    check(&Architecture { loss: Loss::CrossEntropy, ..exact_architectures()[0].clone() }, 5);
}

#[test]
fn input_gradients_match_finite_differences_of_the_predictor() {
    for architecture in exact_architectures() {
        let (network, mut generator) = (shaken::<f64>(&architecture, 1), random::stream(2, 0));
        let [batch, weights] = [architecture.input.size(), 3]
            .map(|columns| random::gaussian(9, columns, &mut generator));
        let (mut probe, mut predictor) = (Probe::new(&Cpu, &network).unwrap(), network.predictor());
        assert!(probe.gradient(weights.view()).is_err(), "there is no batch yet");
        assert_eq!(probe.outputs(batch.view()).unwrap(), predictor.outputs(&batch).unwrap());
        let gradient = probe.gradient(weights.view()).unwrap();
        assert!(linalg::norm(gradient.values()) > 1e-3);
        for (at, slope) in gradient.values().iter().enumerate().step_by(13) {
            let [above, below] = [STEP, -STEP].map(|change| {
                let mut moved = batch.clone();
                moved.values_mut()[at] += change;
                linalg::dot(predictor.outputs(&moved).unwrap().values(), weights.values())
            });
            assert!((slope - (above - below) / (2.0 * STEP)).abs() < 1e-7);
        }
    }
}

#[test]
fn the_exact_implicit_gradient_matches_finite_differences() {
    let layer = Layer { batch_norm: false, ..Layer::coding(9, 1) };
    let architecture =
        Architecture { tolerance: 1e-13, ..Architecture::new(Shape::flat(6), vec![layer], 2) };
    let mut generator = random::stream(5, 0);
    let [signals, atoms, upstream] = [(8, 6), (9, 6), (8, 9)]
        .map(|(rows, columns)| random::gaussian::<f64>(rows, columns, &mut generator));
    let codes = |signals: &Matrix<f64>, atoms: &Matrix<f64>| {
        let mut values = atoms.values().to_vec();
        values.resize(54 + 20, 0.0);
        Network::from_values(architecture.clone(), values)
            .unwrap()
            .predictor()
            .codes(signals, 0)
            .unwrap()
    };
    let sparse = SparseCodes::from_dense(codes(&signals, &atoms).view());
    let dictionary = Dictionary::new(atoms.clone()).unwrap();
    let found =
        implicit_gradient(signals.view(), &dictionary, &sparse, upstream.view(), layer.l2).unwrap();
    for (which, gradient) in [found.signals, found.atoms].iter().enumerate() {
        for (at, slope) in gradient.values().iter().enumerate() {
            let loss = |change| {
                let mut inputs = [signals.clone(), atoms.clone()];
                inputs[which].values_mut()[at] += change;
                linalg::dot(codes(&inputs[0], &inputs[1]).values(), upstream.values())
            };
            assert!((slope - (loss(STEP) - loss(-STEP)) / (2.0 * STEP)).abs() < 1e-4);
        }
    }
}
