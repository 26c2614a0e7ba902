//! Inpainting of drawn images.

use crate::denoise::{error, picture};
use crate::on_threads;
use deepdict_learners::{Error, Inpainter, Shape, random};

fn without(clean: &[f32], is_lost: impl Fn(usize) -> bool) -> Vec<f32> {
    (0..clean.len()).map(|at| if is_lost(at) { f32::NAN } else { clean[at] }).collect()
}

fn scattered(count: usize) -> Vec<bool> {
    random::permutation(count, &mut random::stream(0, 0)).iter().map(|at| at % 2 == 0).collect()
}

#[test]
fn stripes_go_on_through_scattered_pixels_scratches_and_single_channels() {
    for channels in [1, 3] {
        let shape = Shape::new(50, 61, channels);
        let stripe =
            |at: usize| 0.9 * (at / channels % 61) as f32 + 1.3 * (at / channels / 61) as f32;
        let clean = (0..shape.size())
            .map(|at| 100.0 + 50.0 * stripe(at).sin() / (1 + at % channels) as f32);
        let (clean, half) = (clean.collect::<Vec<_>>(), scattered(shape.size()));
        let losses: [&dyn Fn(usize) -> bool; 3] = [
            &|at| half[at / channels],
            &|at| (at / channels % 61 + at / channels / 61 / 3) % 23 < 3,
            &|at| half[at],
        ];
        for (case, is_lost) in losses.into_iter().enumerate() {
            let whole = Inpainter::new().inpaint(&without(&clean, is_lost), shape).unwrap();
            assert!((0..clean.len()).all(|at| is_lost(at) || whole[at] == clean[at]));
            assert!(error(&whole, &clean) < 1.5, "{channels}, {case}: {}", error(&whole, &clean));
        }
    }
}

#[test]
fn threads_precision_and_units_change_nothing() {
    let shape = Shape::new(70, 45, 1);
    let (half, inpainter) = (scattered(shape.size()), Inpainter::new().iterations(2));
    let holed = without(&picture(shape, 0.0).0, |at| half[at]);
    let [one, three] = [1, 3].map(|n| on_threads(n, || inpainter.inpaint(&holed, shape).unwrap()));
    assert_eq!(one, three);
    let factor = 2f64.powi(900);
    let huge: Vec<f64> = holed.iter().map(|&x| f64::from(x) * factor).collect();
    let huge = inpainter.inpaint(&huge, shape).unwrap();
    assert!(error(&Vec::from_iter(huge.iter().map(|x| (x / factor) as f32)), &one) < 1e-4);
}

#[test]
fn tiny_flat_whole_and_nearly_empty_images_survive() {
    for shape in [Shape::new(2, 2, 1), Shape::new(3, 40, 3), Shape::new(30, 29, 2)] {
        let flat: Vec<f32> =
            (0..shape.size()).map(|at| 0.7 + (at % shape.channels) as f32).collect();
        let losses: [&dyn Fn(usize) -> bool; 3] =
            [&|_| false, &|at| at % 5 == 1, &|at| at >= shape.channels];
        for is_lost in losses {
            assert!(
                error(&Inpainter::new().inpaint(&without(&flat, is_lost), shape).unwrap(), &flat)
                    < 1e-4
            );
            let drawn = Inpainter::new().inpaint(&without(&picture(shape, 0.0).0, is_lost), shape);
            assert!(drawn.unwrap().iter().all(|x| (0.0..255.0).contains(x)));
        }
    }
}

#[test]
fn a_wide_hole_in_a_slope_is_filled_with_the_slope() {
    let slope: Vec<f32> = (0..80 * 80).map(|at| (at % 80 + at / 80) as f32).collect();
    let holed =
        without(&slope, |at| (25..55).contains(&(at % 80)) && (25..55).contains(&(at / 80)));
    let whole = Inpainter::new().inpaint(&holed, Shape::new(80, 80, 1)).unwrap();
    assert!(error(&whole, &slope) < 0.5, "{}", error(&whole, &slope));
}

#[test]
fn bad_images_are_named() {
    let (shape, mut pixels) = (Shape::new(4, 5, 1), [f32::NAN; 20]);
    let nothing = Inpainter::new().inpaint(&pixels, shape).unwrap_err();
    assert!(nothing.to_string().contains("known pixels"));
    pixels[13] = f32::INFINITY;
    let infinite = Inpainter::new().inpaint(&pixels, shape);
    assert!(matches!(infinite, Err(Error::NotFinite { row: 2, column: 3, .. })));
    assert!(matches!(Inpainter::new().inpaint(&pixels[1..], shape), Err(Error::Mismatch { .. })));
}
