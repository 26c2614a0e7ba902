use crate::winograd::wide;
use deepdict_classifiers::best_class;
use deepdict_core::optimise::Method;
use deepdict_core::{Error, Images, Matrix, Result, Shape, Silent, linalg, random};
use deepdict_network::{
    Architecture, Augment, Kind, Layer, Muon, Network, Pooling, Recipe, Shrink, Trainer,
};

pub const SHAPE: Shape = Shape::new(10, 10, 1);
pub const SAMPLES: usize = 150;

/// Noisy stripes that run across, down or diagonally.
pub fn stripes(seed: u64) -> (Matrix, Vec<u32>) {
    let mut generator = random::stream(seed, 0);
    let pixels = Matrix::from_fn(SAMPLES, SHAPE.size(), |image, at| {
        let phase = [at / 10, at % 10, at / 10 + at % 10][image % 3] + image / 3;
        ((1.7 * phase as f64).sin() + 0.5 * random::normal(&mut generator)) as f32
    });
    (pixels, (0..SAMPLES as u32).map(|image| image % 3).collect())
}

pub fn recipe() -> Recipe {
    Recipe {
        batch: 40,
        rate: 0.02,
        augment: Augment { shift: 1, ..Augment::default() },
        ..Recipe::default()
    }
}

/// Muon, on images that grow at steps 4 and 8 of 12.
pub fn growing() -> Recipe {
    let shrink = Shrink { half: 0.35, three_quarters: 0.35 };
    let augment = Augment { shift: 1, flip: true, alternate: true, ..Augment::default() };
    Recipe { epochs: 3, muon: Some(Muon::default()), shrink, augment, ..recipe() }
}

fn wide_trainer() -> Trainer {
    let network = Network::new(Architecture { input: SHAPE, ..wide(Kind::Coding, 1) }, 0).unwrap();
    Trainer::new(network, growing(), SAMPLES, 0).unwrap()
}

pub fn trainer(kind: Kind, recipe: Recipe) -> Trainer {
    let layers = [(6, 1), (12, 2)].map(|(atoms, stride)| Layer {
        kind,
        stride: stride.into(),
        ..Layer::coding(atoms, 3)
    });
    let network = Network::new(Architecture::new(SHAPE, layers.into(), 3), 0).unwrap();
    Trainer::new(network, recipe, SAMPLES, 0).unwrap()
}

pub fn finish(mut trainer: Trainer) -> Result<Network> {
    let (pixels, labels) = stripes(1);
    trainer.run(&Images::new(&pixels, SHAPE)?, &labels, &mut Silent)?;
    Ok(trainer.network().clone())
}

#[test]
fn both_kinds_of_layer_learn_with_every_optimiser_and_keep_unit_atoms() {
    let (pixels, labels) = stripes(2);
    for kind in [Kind::Coding, Kind::Convolution] {
        let sgd = Recipe { optimiser: Method::Sgd, rate: 0.1, ..recipe() };
        for recipe in [recipe(), sgd, Recipe { epochs: 20, ..growing() }] {
            let network = finish(trainer(kind, recipe)).unwrap();
            let outputs = network.predictor().outputs(&pixels).unwrap();
            let right = outputs
                .view()
                .iter()
                .zip(&labels)
                .filter(|&(row, &label)| best_class(row) == label as usize);
            assert!(right.count() >= 145, "{kind:?} with {recipe:?}");
            assert!(
                network
                    .atoms(1)
                    .unwrap()
                    .iter()
                    .all(|atom| (linalg::norm(atom) - 1.0).abs() < 1e-5)
            );
        }
    }
}

#[test]
fn the_number_of_threads_changes_no_bit() {
    let [one, two, five] = [1, 2, 5].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let trainers =
            || [trainer(Kind::Coding, Recipe { batch: 150, ..recipe() }), wide_trainer()];
        pool.install(|| trainers().map(|it| finish(it).unwrap().values().to_vec()))
    });
    assert!(one == two && one == five);
}

#[test]
fn a_restored_trainer_ends_where_an_unbroken_one_does() {
    let (pixels, labels) = stripes(1);
    let mut first = trainer(Kind::Coding, recipe());
    (0..6).for_each(|_| first.step(&Images::new(&pixels, SHAPE).unwrap(), &labels).unwrap());
    let mut second = Trainer::new(first.network().clone(), recipe(), SAMPLES, 0).unwrap();
    second.restore(&first.state()).unwrap();
    assert_eq!(
        finish(second).unwrap().values(),
        finish(trainer(Kind::Coding, recipe())).unwrap().values()
    );
}

#[test]
fn a_run_resumes_to_the_same_bytes_before_at_and_after_a_change_of_size() {
    let ((pixels, labels), unbroken) = (stripes(1), finish(wide_trainer()).unwrap());
    let mut first = wide_trainer();
    for steps in [3, 4, 5, 8] {
        while first.steps_done() < steps {
            first.step(&Images::new(&pixels, SHAPE).unwrap(), &labels).unwrap();
        }
        assert_eq!(first.network().architecture().input, SHAPE);
        let mut second = wide_trainer();
        second.restore_with(first.network(), &first.state()).unwrap();
        assert!(finish(second).unwrap().values() == unbroken.values(), "after {steps} steps");
    }
}

#[test]
fn shrinking_is_refused_where_the_network_cannot_take_smaller_images() {
    let unpadded = vec![Layer { padding: 0.into(), ..Layer::coding(4, 7) }];
    for (architecture, cause) in [
        (Architecture { pooling: Pooling::Flatten, ..wide(Kind::Coding, 1) }, "pooling"),
        (Architecture::new(SHAPE, unpadded, 3), "5×5×1"),
        (Architecture::new(Shape::flat(9), vec![Layer::coding(4, 1)], 3), "without height"),
    ] {
        let network = Network::<f32>::new(architecture, 0).unwrap();
        let message = Trainer::new(network, growing(), SAMPLES, 0).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_class_without_weight_is_never_predicted() {
    let weighed = trainer(Kind::Coding, recipe()).weigh_classes(&[1.5, 0.0, 1.5]).unwrap();
    let outputs = finish(weighed).unwrap().predictor().outputs(&stripes(2).0).unwrap();
    assert!(outputs.view().iter().all(|row| best_class(row) != 1));
}

#[test]
fn a_run_that_ends_far_worse_than_guessing_is_an_error() {
    for optimiser in [Method::Adam, Method::Sgd] {
        let result = finish(trainer(Kind::Coding, Recipe { optimiser, rate: 30.0, ..recipe() }));
        assert!(matches!(result, Err(Error::Diverged { .. })), "{optimiser:?}");
    }
}

#[test]
fn images_of_another_shape_are_refused() {
    let (pixels, labels) = stripes(1);
    let images = Images::new(&pixels, Shape::new(5, 20, 1)).unwrap();
    let message = trainer(Kind::Coding, recipe()).step(&images, &labels).unwrap_err().to_string();
    assert!(message.contains("5×20×1") && message.contains("10×10×1"), "{message}");
}
