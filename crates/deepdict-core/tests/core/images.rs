use deepdict_core::{Affine, Edge, Matrix, Shape, Window, random};

#[test]
fn patches_that_cover_an_image_assemble_to_it_and_others_are_refused() {
    let shape = Shape::new(7, 9, 2);
    let image: Matrix<f64> = random::gaussian(1, shape.size(), &mut random::stream(0, 0));
    let mut whole = 0;
    let axis = |at: usize| [1 + at % 4, 1 + at / 4 % 4, at / 16];
    for (down, across) in (0..48 * 48).map(|at| (axis(at / 48), axis(at % 48))) {
        let [size, stride, padding] = [0, 1, 2].map(|at| [down[at], across[at]].into());
        let window = Window { size, stride, padding };
        let Ok(patches) = window.extract(image.values(), shape) else { continue };
        let covered = image.values().iter().all(|pixel| patches.values().contains(pixel));
        let assembled = window.assemble(&patches, shape);
        assert_eq!(assembled.is_ok(), covered, "{window:?}");
        for (found, pixel) in assembled.iter().flatten().zip(image.values()) {
            assert!((found - pixel).abs() < 1e-12, "{window:?}");
        }
        whole += usize::from(covered);
    }
    assert!(whole > 15 * 15, "{whole}");
    assert!(Window::new(2).extract(&[0.0f32; 5], shape).is_err());
    assert!(Window::new(2).extract_some(image.view(), shape, 48..49).is_err());
}

#[test]
fn a_quarter_turn_is_anticlockwise_and_the_edge_extends_or_fades() {
    let (image, shape, mut out) = ([1.0f32, 2.0, 3.0, 4.0], Shape::new(2, 2, 1), [0.0; 4]);
    Affine::rotation(90f64.to_radians()).resample(&image, shape, Edge::Extend, &mut out);
    assert_eq!(out, [2.0, 4.0, 1.0, 3.0]);
    let shifted = Affine { shift: [0.0, 0.25], ..Affine::rotation(0.0) };
    for (edge, expected) in [(Edge::Extend, [1.25, 2.0]), (Edge::Zero, [1.25, 1.5])] {
        shifted.resample(&image, shape, edge, &mut out);
        assert_eq!(out[..2], expected);
    }
}
