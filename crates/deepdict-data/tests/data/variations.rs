use crate::*;
use deepdict_core::{Shape, Source};
use deepdict_data::{Ingredients, Labels, Noise, Origin, Picture, Store, Variation};

const SHAPE: Shape = Shape::new(28, 28, 1);

/// 400 digits, each its own class, with a 2×2 dot 8 pixels right of the middle.
fn dots() -> Dataset {
    let dot = (0..784)
        .map(|at| 255 * u8::from([13, 14].contains(&(at / 28)) && [21, 22].contains(&(at % 28))));
    let labels = Labels::new((0..400).collect(), (0..400).map(|at| at.to_string()).collect());
    Dataset::from_bytes(SHAPE, dot.collect::<Vec<_>>().repeat(400), Some(labels.unwrap())).unwrap()
}

fn regenerate(variation: Variation, photos: &[Picture], seed: u64) -> Result<[Dataset; 2]> {
    let ingredients = Ingredients { digits: &[&dots()], photos, train: 300, test: 100, seed };
    let varied = variation.open(&Store::local(Folder::new().path()), &ingredients)?;
    assert_eq!(varied.origin, Origin::Regenerated(seed));
    Ok([varied.train, varied.test])
}

#[test]
fn rotations_are_uniform_and_no_digit_is_drawn_twice() {
    let [train, test] = regenerate(Variation::Rotated, &[], 1).unwrap();
    let drawn: std::collections::HashSet<_> =
        [&train, &test].into_iter().flat_map(class_of_each).collect();
    assert_eq!((train.count(), drawn.len()), (300, 400));
    let mut quadrants = [0; 4];
    for image in train.matrix::<f32>().unwrap().view().iter() {
        let mean = |of: fn(usize) -> usize| {
            (0..784).map(|at| (of(at) as f32 - 13.5) * image[at]).sum::<f32>()
                / image.iter().sum::<f32>()
        };
        let (y, x) = (mean(|at| at / 28), mean(|at| at % 28));
        assert!((y.hypot(x) - 8.0).abs() < 0.15, "the dot is at {y}, {x}");
        quadrants[usize::from(y > 0.0) * 2 + usize::from(x > 0.0)] += 1;
    }
    assert!(quadrants.iter().all(|count| (50..100).contains(count)), "{quadrants:?}");
    let again = |seed| values(&regenerate(Variation::Rotated, &[], seed).unwrap()[0]);
    assert!(again(1) == values(&train) && again(2) != values(&train));
}

#[test]
fn backgrounds_lie_behind_the_digit_and_are_never_flat() {
    let photo = |pair: [f32; 2]| Picture::new(Shape::new(30, 30, 1), pair.repeat(450));
    let photos = [photo([0.4, 0.4]), photo([0.2, 0.6])];
    let [train, _] = regenerate(Variation::ImageBackground, &photos, 0).unwrap();
    assert!(values(&train).iter().all(|value| [0.2, 0.6, 1.0].contains(value)));
    assert!(train.matrix::<f32>().unwrap().view().iter().all(|image| image[13 * 28 + 21] == 1.0));
    assert_refused(regenerate(Variation::ImageBackground, &photos[..1], 0), &["flat"]);
    let noise = values(&regenerate(Variation::RandomBackground, &[], 0).unwrap()[0]);
    let dark = noise.iter().filter(|&&value| value < 0.25).count() as f64 / noise.len() as f64;
    assert!((dark - 0.25).abs() < 0.01, "{dark}");
}

#[test]
fn originals_are_preferred_and_turned_upright() {
    let (folder, line) = (Folder::new(), format!(" 0 5e-1{}   7.000e+00\n", " 0".repeat(782)));
    for name in ["basic/mnist", "bg-rand/mnist_background_random"] {
        for part in ["train", "test"] {
            folder.put(&format!("mnist-{name}_{part}.amat"), &line);
        }
    }
    let nothing = Ingredients { digits: &[], photos: &[], train: 1, test: 1, seed: 0 };
    for (variation, at) in [(Variation::Basic, 1), (Variation::RandomBackground, 28)] {
        let varied = variation.open(&Store::local(folder.path()), &nothing).unwrap();
        assert_eq!((varied.origin, values(&varied.test)[at]), (Origin::Original, 0.5));
        assert_eq!(class_of_each(&varied.train), ["7"]);
    }
}

#[test]
fn noise_has_the_stated_size() {
    let grey = Dataset::new(SHAPE, vec![0.95; 784 * 100], None).unwrap();
    let gaussian = values(&Noise::Gaussian(0.1).apply(&grey, 0).unwrap());
    let variance = gaussian.iter().map(|x| f64::from(x - 0.95).powi(2)).sum::<f64>() / 78400.0;
    assert!((variance.sqrt() - 0.1).abs() < 1e-3, "{variance}");
    let impulse = Noise::Impulse(0.1).apply(&grey, 0).unwrap().matrix::<f32>().unwrap();
    let count = |values: &[f32], value| values.iter().filter(|&&x| x == value).count();
    assert!(impulse.view().iter().all(|image| count(image, 0.0) + count(image, 1.0) == 78));
    assert!(count(impulse.values(), 0.0).abs_diff(3900) < 200);
    assert_ne!(impulse.row(0), impulse.row(1));
}
