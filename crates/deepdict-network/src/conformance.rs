//! The checks that every [`Device`] must pass, for the tests of a backend.
//!
//! Each panics on a failure. Truth comes from the optimality conditions, and from the CPU in `f64`
//! with a tight solver, which this crate's tests check against finite differences.

use crate::{
    Architecture, Augment, Backprop, Cpu, Device, Differentiable, Kind, Layer, Loss, Muon, Network,
    Pooling, Probe, Recipe, Shrink, Sides, Threat, Trainer,
};
use deepdict_core::optimise::Method;
use deepdict_core::{Error, Images, Matrix, Real, Shape, Silent, linalg, random};
use rand::RngExt;

/// Writes one test for each check, on the device that the expression gives. An attribute before the
/// expression, such as `#[ignore]`, goes on each test.
#[macro_export]
macro_rules! conformance_tests {
    (#[$attribute:meta] $device:expr) => {
        $crate::conformance_tests!(@all [#[$attribute]] $device);
    };
    ($device:expr) => {
        $crate::conformance_tests!(@all [] $device);
    };
    (@all $attributes:tt $device:expr) => {
        $crate::conformance_tests!(@each $attributes $device;
            codes_are_optimal_for_any_window_stride_and_padding
            codes_keep_within_the_default_tolerance_at_any_width
            the_cap_on_nonzeros_holds_and_binds
            a_result_does_not_depend_on_its_batch
            gradients_match_the_reference
            input_gradients_match_the_reference
            training_steps_match_the_reference
            muon_on_growing_images_matches_the_reference
            a_run_moves_between_devices
            a_huge_rate_ends_in_an_error
            an_unconverged_solver_is_an_error
        );
    };
    (@each $attributes:tt $device:expr; $($check:ident)*) => {
        $($crate::conformance_tests!(@one $attributes $device; $check);)*
    };
    (@one [$($attribute:tt)*] $device:expr; $check:ident) => {
        #[test]
        $($attribute)*
        fn $check() {
            $crate::conformance::$check(&$device);
        }
    };
}

const TIGHT: f64 = 1e-5;

/// A network none of whose values is at its special starting point.
pub fn shaken<T: Real>(architecture: &Architecture, seed: u64) -> Network<T> {
    let start = Network::<T>::new(architecture.clone(), seed).unwrap();
    let mut generator = random::stream(seed, 7);
    let shake = |&value: &T| value + T::of(0.1 * random::normal(&mut generator));
    Network::from_values(architecture.clone(), start.values().iter().map(shake).collect()).unwrap()
}

/// Three layers, between them with every kind of layer, window, pooling and loss.
pub fn architectures() -> [Architecture; 5] {
    let layers = vec![
        Layer::coding(7, 3),
        Layer { stride: 2.into(), ..Layer::coding(11, 3) },
        Layer { stride: 2.into(), padding: 1.into(), ..Layer::coding(4, 2) },
    ];
    let plain =
        Architecture { tolerance: TIGHT, ..Architecture::new(Shape::new(7, 6, 2), layers, 3) };
    let mut all = [(); 5].map(|()| plain.clone());
    all[1].loss = Loss::StrictRelu;
    all[2].loss = Loss::CrossEntropy;
    all[2].layers.iter_mut().for_each(|layer| layer.kind = Kind::Convolution);
    all[3].pooling = Pooling::Flatten;
    all[3].layers[0].batch_norm = false;
    all[3].layers[1].max_nonzeros = Some(3);
    all[4].input = Shape::series(21, 2);
    all[4].layers = vec![
        Layer::coding(7, [1, 5]),
        Layer { stride: [1, 2].into(), ..Layer::coding(11, [1, 3]) },
        Layer { stride: [1, 3].into(), padding: [0, 3].into(), ..Layer::coding(4, [1, 4]) },
    ];
    all
}

/// The same network in `f64`, with a tight solver.
pub fn reference(network: &Network) -> Network<f64> {
    let architecture = Architecture { tolerance: 1e-10, ..network.architecture().clone() };
    Network::from_values(architecture, network.values().iter().map(|&x| x.into()).collect())
        .unwrap()
}

fn samples(count: usize, shape: Shape) -> Matrix {
    random::gaussian(count, shape.size(), &mut random::stream(2, 0))
}

/// Labels of three classes in turn.
pub fn labels(count: u32) -> Vec<u32> {
    (0..count).map(|row| row % 3).collect()
}

/// Requires an error below this share of the exact values' norm.
#[track_caller]
pub fn assert_close<T: Real>(found: &[f32], exact: &[T], share: f64, what: &str) {
    assert_eq!(found.len(), exact.len(), "{what}");
    let errors = Vec::from_iter(found.iter().zip(exact).map(|(&a, b)| f64::from(a) - b.wide()));
    let error = linalg::norm(&errors) / linalg::norm(exact);
    assert!(error < share, "{what} is off by {error:.2e} of its norm");
}

/// Codes meet the optimality conditions.
pub fn codes_are_optimal_for_any_window_stride_and_padding(device: &dyn Device) {
    for seed in 0..30 {
        let mut generator = random::stream(seed, 0);
        let mut draw = |low: u32, high: u32| generator.random_range(low..=high) as usize;
        let height = if seed % 3 == 0 { 1 } else { draw(4, 9) };
        let shape = Shape::new(height, draw(4, 9), draw(1, 7));
        let size = Sides::new(draw(1, 4).min(height), draw(1, 4));
        let stride = Sides::new(draw(1, 5), draw(1, 5));
        let padding = size.pair().map(|side| draw(0, side as u32 - 1)).into();
        let images = samples(draw(1, 20), shape);
        let layer = Layer { stride, padding, ..Layer::coding(draw(1, 23), size) };
        let architecture = Architecture::new(shape, vec![layer], 2);
        let network = shaken(&Architecture { tolerance: TIGHT, ..architecture }, seed);
        let codes = device.predictor(&network).unwrap().codes(&images, 0).unwrap();
        let (atoms, grid) = (network.atoms(0).unwrap(), network.output_shape(0).unwrap());
        let mut residual = vec![0.0; atoms.columns()];
        for (site, code) in codes.values().chunks(layer.atoms).enumerate() {
            let (image, at) = (images.row(site / grid.positions()), site % grid.positions());
            let (y, x) = (at / grid.width, at % grid.width);
            layer.sliding_window().gather(image, shape, y, x, &mut residual);
            atoms
                .iter()
                .zip(code)
                .for_each(|(atom, &a)| linalg::add_scaled(&mut residual, -a, atom));
            for (atom, &value) in atoms.iter().zip(code) {
                let pull =
                    linalg::dot(atom, &residual).wide() - layer.l1 - 2.0 * layer.l2 * value.wide();
                let breach = if value > 0.0 { pull.abs() } else { pull };
                assert!(value >= 0.0 && breach < 5e-4, "seed {seed}: {value} is pulled by {pull}");
            }
        }
    }
}

/// The default tolerance gives codes within 1% of the exact ones.
pub fn codes_keep_within_the_default_tolerance_at_any_width(device: &dyn Device) {
    for (atoms, channels, side) in
        [(10, 10, 8), (40, 10, 8), (160, 10, 6), (250, 60, 3), (1000, 200, 1)]
    {
        let shape = Shape::new(side, side, channels);
        let architecture = Architecture::new(shape, vec![Layer::coding(atoms, 3)], 2);
        let (network, images) = (Network::new(architecture, 3).unwrap(), samples(8, shape));
        let found = device.predictor(&network).unwrap().codes(&images, 0).unwrap();
        let exact = reference(&network).predictor().codes(&images.view().cast(), 0).unwrap();
        assert_close(found.values(), exact.values(), 0.01, &format!("{atoms} codes"));
    }
}

/// `max_nonzeros` is reached and never passed.
pub fn the_cap_on_nonzeros_holds_and_binds(device: &dyn Device) {
    let (shape, layer) = (Shape::flat(20), Layer { max_nonzeros: Some(4), ..Layer::coding(30, 1) });
    let network = Network::new(Architecture::new(shape, vec![layer], 2), 0).unwrap();
    let codes = device.predictor(&network).unwrap().codes(&samples(50, shape), 0).unwrap();
    let nonzeros = codes.view().iter().map(|code| code.iter().filter(|&&a| a > 0.0).count());
    assert_eq!(nonzeros.max(), Some(4));
}

/// A sample has the same outputs, to the bit, alone and among others.
pub fn a_result_does_not_depend_on_its_batch(device: &dyn Device) {
    for architecture in architectures() {
        let network = shaken(&architecture, 0).with_tolerance(0.01).unwrap();
        let images = samples(37, architecture.input);
        let mut predictor = device.predictor(&network).unwrap();
        let bulk = predictor.outputs(&images).unwrap();
        for rows in [0..1, 36..37, 5..8, 3..20] {
            let few = predictor.outputs(images.view().slice(rows.clone())).unwrap();
            assert_eq!(few.values(), bulk.view().slice(rows).values());
        }
    }
}

/// The loss and each tensor's gradient, with the reconstruction term and growing batches.
pub fn gradients_match_the_reference(device: &dyn Device) {
    for architecture in architectures() {
        let network = shaken(&architecture, 1);
        let mut exact = Backprop::new(reference(&network)).reconstruction(0.5);
        let mut found = Backprop::on(device, network).unwrap().reconstruction(0.5);
        for count in [5, 27, 5] {
            let (batch, labels) = (samples(count, architecture.input), labels(count as u32));
            let loss = found.run(batch.view(), &labels, 0.3).unwrap();
            let expected = exact.run(batch.view().cast().view(), &labels, 0.3).unwrap();
            assert_close(&[loss as f32], &[expected], 1e-4, "the loss");
            let parts = architecture.parts().unwrap().into_iter();
            for part in parts.filter(|part| part.range.end <= exact.gradient().len()) {
                let expected = &exact.gradient()[part.range.clone()];
                assert_close(&found.gradient()[part.range], expected, 2e-3, &part.name);
            }
        }
    }
}

/// Outputs, features, a layer's input, and two input gradients after one forward pass.
pub fn input_gradients_match_the_reference(device: &dyn Device) {
    for architecture in architectures() {
        let (network, batch) = (shaken(&architecture, 1), samples(19, architecture.input));
        let (wide, wide_batch) = (reference(&network), batch.view().cast());
        let (mut found, mut exact) =
            (Probe::new(device, &network).unwrap(), Probe::new(&Cpu, &wide).unwrap());
        let close = |found: Result<Matrix, Error>, exact: Result<Matrix<f64>, Error>, what| {
            assert_close(found.unwrap().values(), exact.unwrap().values(), 2e-3, what);
        };
        close(found.outputs(batch.view()), exact.outputs(wide_batch.view()), "the output");
        close(found.input(2), exact.input(2), "an input");
        let features = device.predictor(&network).unwrap().features(&batch);
        close(features, wide.predictor().features(&wide_batch), "the features");
        for seed in 0..2 {
            let weights = random::gaussian(19, 3, &mut random::stream(seed, 1));
            let expected = exact.gradient(weights.view().cast().view());
            close(found.gradient(weights.view()), expected, "the input's gradient");
        }
    }
}

fn recipe(optimiser: Method) -> Recipe {
    let augment = Augment {
        shift: 1,
        flip: true,
        rotation: 20.0,
        scale: 0.1,
        cutout: 2,
        ..Augment::default()
    };
    let rate = if optimiser == Method::Adam { 0.002 } else { 0.02 };
    Recipe { epochs: 2, batch: 12, optimiser, rate, penalty: 1.0, augment, ..Recipe::default() }
}

fn trainer<T: Real>(network: Network<T>, recipe: Recipe) -> Trainer<T> {
    Trainer::new(network, recipe, 23, 0).unwrap()
}

fn finish<T: Real>(mut trainer: Trainer<T>) -> Result<Trainer<T>, Error> {
    let shape = trainer.network().architecture().input;
    trainer.run(&Images::new(&samples(23, shape), shape)?, &labels(23), &mut Silent)?;
    Ok(trainer)
}

fn assert_same_change<T: Real>(start: &Network, found: &Trainer, exact: &Trainer<T>) {
    fn change<T: Real, U: Real>(start: &[f32], end: &[T]) -> Vec<U> {
        start.iter().zip(end).map(|(start, end)| U::of(end.wide() - start.wide())).collect()
    }
    for part in start.architecture().parts().unwrap() {
        let (start, range) = (&start.values()[part.range.clone()], part.range);
        let expected: Vec<f64> = change(start, &exact.network().values()[range.clone()]);
        assert_close(&change(start, &found.network().values()[range]), &expected, 0.02, &part.name);
    }
    assert_close(&found.state().moments, &exact.state().moments, 0.02, "the optimiser's memory");
    assert_close(&[found.loss() as f32], &[exact.loss()], 1e-3, "the running loss");
}

/// Both optimisers, augmentation, running statistics and hardening, over uneven batches.
pub fn training_steps_match_the_reference(device: &dyn Device) {
    let methods = [Method::Adam, Method::Sgd, Method::Adam, Method::Sgd, Method::Adam];
    for (architecture, method) in architectures().into_iter().zip(methods) {
        let start = shaken(&architecture, 1);
        let mut found = trainer(start.clone(), recipe(method)).on(device).unwrap();
        let mut exact = trainer(reference(&start), recipe(method));
        if method == Method::Sgd {
            let threat = Threat { radius: 0.5, gains: vec![1.0, 2.0] };
            (found, exact) =
                (found.against(threat.clone()).unwrap(), exact.against(threat).unwrap());
        }
        assert_same_change(&start, &finish(found).unwrap(), &finish(exact).unwrap());
    }
}

/// Muon on wide and tall dictionaries, three sizes of image, class weights and hardening.
pub fn muon_on_growing_images_matches_the_reference(device: &dyn Device) {
    fn weighed<T: Real>(network: Network<T>) -> Trainer<T> {
        let (muon, shrink) = (Some(Muon::default()), Shrink { half: 0.3, three_quarters: 0.3 });
        let trainer = trainer(network, Recipe { muon, shrink, ..recipe(Method::Adam) });
        let threat = Threat { radius: 0.5, gains: vec![1.0, 2.0] };
        trainer.weigh_classes(&[0.3, 2.0, 0.7]).unwrap().against(threat).unwrap()
    }
    let layers = vec![Layer::coding(5, 3), Layer::coding(9, 1)];
    let architecture = Architecture::new(Shape::new(7, 6, 2), layers, 3);
    let start = shaken(&Architecture { tolerance: TIGHT, ..architecture }, 1);
    let found = finish(weighed(start.clone()).on(device).unwrap()).unwrap();
    assert_same_change(&start, &found, &finish(weighed(reference(&start))).unwrap());
}

/// A run that goes to the device for one step and comes back ends as if it had stayed.
pub fn a_run_moves_between_devices(device: &dyn Device) {
    let start = shaken(&architectures()[0], 1);
    let (shape, fresh) =
        (start.architecture().input, || trainer(start.clone(), recipe(Method::Adam)));
    let (images, mut moved) = (samples(23, shape), fresh());
    for place in [&Cpu, device] {
        let mut next = fresh().on(place).unwrap();
        next.restore_with(moved.network(), &moved.state()).unwrap();
        next.step(&Images::new(&images, shape).unwrap(), &labels(23)).unwrap();
        moved = next;
    }
    assert_same_change(
        &start,
        &finish(moved.on(&Cpu).unwrap()).unwrap(),
        &finish(fresh()).unwrap(),
    );
}

/// Divergence is reported, and does not hang or pass.
pub fn a_huge_rate_ends_in_an_error(device: &dyn Device) {
    for optimiser in [Method::Adam, Method::Sgd] {
        for rate in [300.0, 1e6, 1e40] {
            let network = shaken(&architectures()[0], 1).with_tolerance(0.01).unwrap();
            let result =
                finish(trainer(network, Recipe { rate, ..recipe(optimiser) }).on(device).unwrap());
            assert!(matches!(result, Err(Error::Diverged { .. })), "{optimiser:?} at {rate}");
        }
    }
}

/// Nearly equal atoms with almost no `l2` run out of sweeps.
pub fn an_unconverged_solver_is_an_error(device: &dyn Device) {
    let layer = Layer { l1: 0.0, l2: 1e-9, batch_norm: false, ..Layer::coding(2, 1) };
    let architecture = Architecture::new(Shape::flat(2), vec![layer], 2);
    let mut values = vec![1.0, 0.01, 1.0, -0.01];
    values.resize(10, 0.0);
    let network =
        Network::from_values(Architecture { tolerance: TIGHT, ..architecture }, values).unwrap();
    let signal = Matrix::from_rows(&[[1.0, 0.0]]).unwrap();
    let message = device.predictor(&network).unwrap().outputs(&signal).unwrap_err().to_string();
    assert!(message.contains("layer 1") && message.contains("did not converge"), "{message}");
}
