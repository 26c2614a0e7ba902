//! Time series, from the suggested config to the picture of the atoms.

use crate::Folder;
use deepdict::base::random;
use deepdict::{Dataset, Labels, Shape, Silent, Source, Suggest};

const STEPS: usize = 96;

/// Noise with a bump, or a bump and a dip, at a random time in the last channel. Where it lies
/// tells nothing, so the nearest raw series is a poor guide.
fn events(count: usize, channels: usize, seed: u64) -> (Vec<f32>, Option<Labels>) {
    let (generator, mut values) = (&mut random::stream(seed, 0), Vec::new());
    for sample in 0..count {
        let time = 10.0 + random::permutation(STEPS - 20, generator)[0] as f64;
        for at in 0..STEPS * channels {
            let lag = ((at / channels) as f64 - time) / 3.0;
            let event = (-lag * lag / 2.0).exp() * [1.0, 1.5 * lag][sample % 2];
            let signal = if at % channels + 1 == channels { event } else { 0.0 };
            values.push((signal + 0.05 * random::normal(generator)) as f32);
        }
    }
    (values, Some(Labels::from_names(&["bump", "wave"].repeat(count / 2)).unwrap()))
}

#[test]
fn the_suggested_config_finds_an_event_wherever_it_lies() {
    let folder = Folder::new();
    for (held_as, channels) in [(Shape::flat(STEPS), 1), (Shape::new(STEPS, 2, 1), 2)] {
        let [train, test] = [(32, 0), (100, 1)].map(|(count, seed)| {
            let (values, labels) = events(count, channels, seed);
            Dataset::new(held_as, values, labels).unwrap()
        });
        let mut config = Suggest::new(&train).series(true).config().unwrap();
        config.training.epochs = 40;
        let model = deepdict::fit(&config, &train).unwrap();
        assert_eq!(model.input(), Shape::series(STEPS, channels));
        assert!(model.evaluate(&test, &mut Silent).unwrap().accuracy() > 0.95);

        let tiles = model.atom_tiles().unwrap();
        assert_eq!(tiles.curves().unwrap().channels(), channels);
        model.export_atoms(&folder.path("atoms"), &[], None).unwrap();
        let picture = deepdict::data::read_image(folder.path("atoms/layer-2.png")).unwrap();
        assert!(picture.values.iter().any(|&value| value < 0.5));
    }
}

#[test]
fn every_length_gets_a_config_that_fits_and_images_get_none() {
    let data = |shape: Shape| {
        let labels = Labels::from_names(&["a", "b"]).unwrap();
        Dataset::new(shape, vec![0.5; 2 * shape.size()], Some(labels)).unwrap()
    };
    for steps in (2..70).chain([1000, 100_000]) {
        let config = deepdict::suggest(&data(Shape::series(steps, 3))).unwrap();
        config.architecture(Shape::series(steps, 3), 2).unwrap().parts().unwrap();
    }
    for shape in [Shape::flat(1), Shape::new(4, 4, 3)] {
        let message = Suggest::new(&data(shape)).series(true).config().unwrap_err().to_string();
        assert!(message.contains("are not series"), "{message}");
    }
}

#[test]
fn a_series_between_zero_and_one_is_not_taken_for_pixels() {
    let rows = |peak: f32| {
        let values =
            (0..40 * 8).map(|at| peak * ((at / 8 % 2 + 1) * at % 5) as f32 / 4.0).collect();
        let labels = Labels::from_names(&["a", "b"].repeat(20)).unwrap();
        Dataset::new(Shape::flat(8), values, Some(labels)).unwrap()
    };
    let mut config = Suggest::new(&rows(1.0)).series(true).config().unwrap();
    config.training.epochs = 2;
    let (model, loud) = (deepdict::fit(&config, &rows(1.0)).unwrap(), rows(9.5));
    assert_eq!(model.predict(&loud, &mut Silent).unwrap().len(), loud.count());
}

#[test]
fn the_settings_spare_rough_series_quiet_series_and_levels() {
    let suggested = |value: fn(f32, f32) -> f32| {
        let values = (0..10 * 50).map(|at| value((at / 50) as f32, (at % 50) as f32)).collect();
        let labels = Labels::from_names(&["a", "b"].repeat(5)).unwrap();
        let data = Dataset::new(Shape::series(50, 1), values, Some(labels)).unwrap();
        let config = deepdict::suggest(&data).unwrap();
        let augment = config.training.augment;
        (augment.scale > 0.0, augment.offset > 0.1, config.preprocess.unit_patches)
    };
    assert_eq!(suggested(|_, step| (0.3 * step).sin()), (true, true, None));
    assert_eq!(suggested(|_, step| (2.0 * step).sin()), (false, true, None));
    assert_eq!(suggested(|series, step| 10.0 * series + (0.3 * step).sin()), (true, false, None));
    assert_eq!(
        suggested(|series, step| series.exp2().powi(2) * (0.3 * step).sin()),
        (true, true, Some(50))
    );
}
