//! Denoising of drawn images.

use crate::on_threads;
use deepdict_core::{Error, Shape, random};
use deepdict_learners::Denoiser;

/// A disc on stripes, clean and with noise.
fn picture(shape: Shape, sigma: f64) -> (Vec<f32>, Vec<f32>) {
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

fn error(a: &[f32], b: &[f32]) -> f32 {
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
