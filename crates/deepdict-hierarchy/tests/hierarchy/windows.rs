//! Windows with two sides, and what a single number means.

use deepdict_core::{Images, Matrix, Shape, Silent, random};
use deepdict_hierarchy::{Config, Model, train_unlabelled};

#[test]
fn a_single_number_spans_the_long_axes_and_a_pair_says_both() {
    let (series, upright, image) =
        (Shape::series(40, 2), Shape::new(40, 1, 2), Shape::new(9, 40, 2));
    for (keys, input, expected) in [
        ("", series, [[1, 3], [1, 1], [0, 1]]),
        ("", Shape::series(2, 1), [[1, 1], [1, 1], [0, 0]]),
        ("window = 9, stride = 2", series, [[1, 9], [1, 2], [0, 4]]),
        ("window = 9, stride = 2, padding = 1", upright, [[9, 1], [2, 1], [1, 0]]),
        ("window = 9, stride = 2", image, [[9, 9], [2, 2], [4, 4]]),
        ("window = [1, 5], padding = 1", image, [[1, 5], [1, 1], [0, 1]]),
        ("window = [3, 5], stride = [1, 4], padding = [0, 3]", image, [[3, 5], [1, 4], [0, 3]]),
    ] {
        let config =
            Config::parse(&format!("layers = [{{ atoms = 4 }}]\nevery_layer = {{ {keys} }}"));
        let layer = config.unwrap().architecture(input, 2).unwrap().layers[0];
        let found = [layer.window, layer.stride, layer.padding].map(|sides| sides.pair());
        assert_eq!(found, expected, "{keys} on {input}");
    }
}

#[test]
fn a_window_that_cannot_slide_is_refused_by_either_method() {
    let values = Matrix::<f32>::zeros(4, 12);
    for (keys, shape, words) in [
        ("window = 5", Shape::flat(12), "layer 1: window is 5, but must be 1, as it cannot slide"),
        ("window = [1, 5]", Shape::flat(12), "input.shape = [1, 12, 1]"),
        ("window = [3, 3]", Shape::series(12, 1), "window is [3, 3], but must be at most [1, 12]"),
        ("window = 13", Shape::series(12, 1), "window is 13"),
    ] {
        let text = format!("layers = [{{ atoms = 4, {keys} }}]");
        let supervised = Config::parse(&text).unwrap().architecture(shape, 2).unwrap_err();
        let greedy = Config::parse(&format!("method = 'greedy'\n{text}")).unwrap();
        let source = Images::new(&values, shape).unwrap();
        for error in [supervised, train_unlabelled(&greedy, &source, 0, &mut Silent).unwrap_err()] {
            assert!(error.to_string().contains(words), "{error}");
        }
    }
    let turned = Config::parse("layers = [{ atoms = 4 }]\ntraining.augment.rotation = 5").unwrap();
    let message = turned.architecture(Shape::series(12, 1), 2).unwrap_err().to_string();
    assert!(message.contains("0 for a series"), "{message}");
    let message = Config::parse("layers = [{ atoms = 4, window = [1, 2, 3] }]").unwrap_err();
    assert!(message.to_string().contains("[height, width]"), "{message}");
}

#[test]
fn a_series_is_coded_and_pooled_along_time_alone() {
    let values: Matrix = random::gaussian(20, 24, &mut random::stream(0, 0));
    let source = Images::new(&values, Shape::series(12, 2)).unwrap();
    let config = Config::parse(
        "method = 'greedy'
         preprocess.standardise = 'none'
         layers = [{ atoms = 3, window = 5, padding = 0, iterations = 0, pool = 4 }]",
    );
    let model = train_unlabelled(&config.unwrap(), &source, 0, &mut Silent).unwrap();
    let model = Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
    assert_eq!(model.atom_shape(0).unwrap(), Shape::series(5, 2));
    let (atoms, found) =
        (model.atoms(0).unwrap(), model.transform(&source, None, &mut Silent).unwrap());
    // Singular vectors are orthonormal, so least-squares codes are correlations.
    let expected = Matrix::from_fn(20, 2 * 3, |row, at| {
        let code = |step: usize| -> f32 {
            atoms.row(at % 3).iter().zip(&values.row(row)[2 * step..]).map(|(a, x)| a * x).sum()
        };
        (0..4).map(|step| code(at / 3 * 4 + step)).sum::<f32>() / 4.0
    });
    assert_eq!(found.columns(), expected.columns());
    assert!(found.values().iter().zip(expected.values()).all(|(a, b)| (a - b).abs() < 1e-4));
}
