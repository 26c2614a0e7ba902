//! Denoising of drawn images.

use crate::on_threads;
use deepdict_core::{Error, Shape, random};
use deepdict_learners::Denoiser;

/// A disc on stripes, clean and with noise.
pub fn picture(shape: Shape, sigma: f64) -> (Vec<f32>, Vec<f32>) {
    let value = |at: usize| {
        let (pixel, channel) = (at / shape.channels, (at % shape.channels) as f32);
        let (y, x) = ((pixel / shape.width) as f32, (pixel % shape.width) as f32);
        let inside = (y - 40.0).hypot(x - 45.0) < 25.0;
        if inside { 220.0 - 60.0 * channel } else { 100.0 + 50.0 * (0.9 * x + 0.4 * y).sin() }
    };
    let clean: Vec<f32> = (0..shape.size()).map(value).collect();
    let mut generator = random::stream(0, 0);
    let noisy = clean.iter().map(|x| x + (sigma * random::normal(&mut generator)) as f32).collect();
    (clean, noisy)
}

pub fn error(a: &[f32], b: &[f32]) -> f32 {
    (a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f32>() / a.len() as f32).sqrt()
}

#[test]
fn noise_is_measured_and_mostly_removed() {
    for (channels, sigma) in [(1, 25.0), (1, 8.0), (3, 25.0)] {
        let shape = Shape::new(83, 97, channels);
        let (clean, noisy) = picture(shape, sigma);
        let result = Denoiser::new().denoise(&noisy, shape).unwrap();
        assert!((result.sigma / sigma - 1.0).abs() < 0.08, "{} for {sigma}", result.sigma);
        let fixed = Denoiser::new().iterations(0).denoise(&noisy, shape).unwrap();
        let errors = [&result, &fixed].map(|result| error(&result.pixels, &clean));
        assert!(errors[0] < 0.45 * sigma as f32 && errors[0] < errors[1], "{errors:?}");
    }
}

#[test]
fn threads_units_and_repeated_channels_change_nothing() {
    let shape = Shape::new(90, 70, 1);
    let (_, noisy) = picture(shape, 20.0);
    let run = |pixels: &[f32], shape| Denoiser::new().iterations(2).denoise(pixels, shape).unwrap();
    let grey = on_threads(1, || run(&noisy, shape));
    assert_eq!(grey, on_threads(3, || run(&noisy, shape)));
    let thrice = |pixels: &[f32]| Vec::from_iter(pixels.iter().flat_map(|&x| [x; 3]));
    assert_eq!(run(&thrice(&noisy), Shape { channels: 3, ..shape }).pixels, thrice(&grey.pixels));
    let scaled = |pixels: &[f32]| Vec::from_iter(pixels.iter().map(|x| x / 256.0));
    assert!(error(&run(&scaled(&noisy), shape).pixels, &scaled(&grey.pixels)) < 1e-3);
}

#[test]
fn clean_flat_and_tiny_images_survive() {
    for shape in [Shape::new(2, 2, 1), Shape::new(3, 40, 3), Shape::new(9, 8, 2)] {
        let (clean, flat) = (picture(shape, 0.0).0, vec![7.0; shape.size()]);
        for sigma in [0.0, 0.01] {
            let result = Denoiser::new().sigma(sigma).denoise(&clean, shape).unwrap();
            assert!(error(&result.pixels, &clean) < 0.05, "{shape}");
        }
        for denoiser in [Denoiser::new(), Denoiser::new().sigma(5.0)] {
            assert!(error(&denoiser.denoise(&flat, shape).unwrap().pixels, &flat) < 1e-4);
        }
        assert!(
            Denoiser::new().denoise(&clean, shape).unwrap().pixels.iter().all(|x| x.is_finite())
        );
    }
}

#[test]
fn detail_that_no_few_atoms_can_hold_is_kept() {
    let shape = Shape::new(30, 30, 1);
    let (_, texture) = picture(shape, 40.0);
    let result = Denoiser::new().sigma(0.05).iterations(0).denoise(&texture, shape).unwrap();
    assert!(error(&result.pixels, &texture) < 1e-3);
}

#[test]
fn bad_images_are_named() {
    let (shape, mut pixels) = (Shape::new(4, 5, 1), [0.0f32; 20]);
    let denoiser = Denoiser::new();
    assert!(matches!(denoiser.denoise(&pixels[1..], shape), Err(Error::Mismatch { .. })));
    assert!(matches!(
        denoiser.denoise(&pixels[..0], Shape::new(0, 5, 1)),
        Err(Error::Empty { .. })
    ));
    let negative = denoiser.sigma(-1.0).denoise(&pixels, shape);
    assert!(matches!(negative, Err(Error::Parameter { name: "sigma", .. })));
    pixels[13] = f32::NAN;
    assert!(matches!(
        denoiser.denoise(&pixels, shape),
        Err(Error::NotFinite { row: 2, column: 3, .. })
    ));
}

#[test]
fn flat_borders_and_empty_channels_do_not_hide_the_noise() {
    let shape = Shape::new(200, 120, 3);
    let (_, noisy) = picture(shape, 20.0);
    let masks: [&dyn Fn(usize, usize, usize) -> bool; 3] = [
        &|y, _, _| !(60..130).contains(&y),
        &|y, x, _| (y as f64 - 100.0).hypot(x as f64 - 60.0) > 45.0,
        &|_, _, channel| channel > 0,
    ];
    for is_flat in masks {
        let value =
            |at: usize| if is_flat(at / 360, at / 3 % 120, at % 3) { 114.0 } else { noisy[at] };
        let pixels: Vec<f32> = (0..shape.size()).map(value).collect();
        let sigma = Denoiser::new().estimate_sigma(&pixels, shape).unwrap();
        assert!((sigma / 20.0 - 1.0).abs() < 0.08, "{sigma}");
    }
}

#[test]
fn fine_texture_is_not_taken_for_noise() {
    let (shape, generator) = (Shape::new(128, 128, 1), &mut random::stream(1, 0));
    let (white, taps) = (random::gaussian::<f32>(130, 130, generator), [0.21, 0.58, 0.21]);
    let blurred = |at: usize| {
        let tap =
            |i: usize| taps[i / 3] * taps[i % 3] * white.row(at / 128 + i / 3)[at % 128 + i % 3];
        128.0 + 85.0 * (0..9).map(tap).sum::<f32>()
    };
    let clean: Vec<f32> = (0..shape.size()).map(blurred).collect();
    let noisy: Vec<f32> =
        clean.iter().map(|x| x + 5.0 * random::normal(generator) as f32).collect();
    let result = Denoiser::new().denoise(&noisy, shape).unwrap();
    assert!((4.5..7.0).contains(&result.sigma), "{}", result.sigma);
    assert!(error(&result.pixels, &clean) < 1.05 * error(&noisy, &clean));
}

#[test]
fn marks_of_no_data_stay_and_the_rest_is_cleaned() {
    let shape = Shape::new(83, 97, 1);
    let (clean, noisy) = picture(shape, 20.0);
    let markings: [&dyn Fn(usize) -> Option<f32>; 4] = [
        &|at| (at == 0).then_some(f32::MIN),
        &|at| (at % 97 < 55).then_some(-9999.0),
        &|at| (at % 13 == 0).then_some(65535.0),
        &|at| (at % 1000 == 500).then_some(1e30 * (1 + at) as f32),
    ];
    for (case, mark) in markings.into_iter().enumerate() {
        let marked: Vec<f32> = (0..shape.size()).map(|at| mark(at).unwrap_or(noisy[at])).collect();
        let truth: Vec<f32> = (0..shape.size()).map(|at| mark(at).unwrap_or(clean[at])).collect();
        let result = Denoiser::new().denoise(&marked, shape).unwrap();
        assert!((result.sigma / 20.0 - 1.0).abs() < 0.15, "{case}: {}", result.sigma);
        assert!(error(&result.pixels, &truth) < 0.5 * error(&marked, &truth), "{case}");
    }
}

#[test]
fn a_large_offset_changes_nothing_in_double_precision() {
    let shape = Shape::new(60, 60, 1);
    let (clean, noisy) = picture(shape, 20.0);
    let raised: Vec<f64> = noisy.iter().map(|&x| f64::from(x) + 1e9).collect();
    let result = Denoiser::new().denoise(&raised, shape).unwrap();
    let lowered: Vec<f32> = result.pixels.iter().map(|x| (x - 1e9) as f32).collect();
    assert!(error(&lowered, &clean) < 10.0);
}
