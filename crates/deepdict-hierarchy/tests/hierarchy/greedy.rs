use crate::Stripes;
use deepdict_coders::{Coder, ElasticNet, LeastSquares, Omp};
use deepdict_core::{Dictionary, Images, Matrix, Shape, Silent, Window, linalg};
use deepdict_hierarchy::{Config, Labelled, Model, Run, train, train_unlabelled};

/// Every kind of step. The stored fixtures were trained from it.
const GREEDY: &str = "
method = 'greedy'
validation = 0
classifier.neighbours = 3
layers = [
    { atoms = 5, window = 3, centre = true, whiten = 0.5 },
    { atoms = 6, window = 1, coder = 'elastic-net', nonnegative = true, pool = 4, pool_stride = 2, power = 0.5 },
    { atoms = 8, centre = true, normalise = 'sample' },
    { atoms = 6, coder = 'omp', nonzeros = 3, learner = 'ksvd' },
]";

fn config(rest: &str) -> Config {
    Config::parse(&format!("method = 'greedy'\npreprocess.standardise = 'none'\n{rest}")).unwrap()
}

fn learn(layers: &str, images: &Images) -> Model {
    train_unlabelled(&config(&format!("layers = [{layers}]")), images, 0, &mut Silent).unwrap()
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f32], share: f64) {
    assert_eq!(found.len(), expected.len());
    let misses: Vec<f32> = found.iter().zip(expected).map(|(a, b)| a - b).collect();
    assert!(linalg::norm(&misses) < share * linalg::norm(expected));
}

#[test]
fn dense_layers_keep_the_principal_subspace_and_pursuit_is_sparse() {
    let stripes = Stripes::new();
    let (images, pixels) = (stripes.images(), stripes.pixels.view().cast::<f64>());
    let layers = "{ atoms = 10 }, { atoms = 7 }, { atoms = 6, coder = 'omp', nonzeros = 2 }";
    let model = learn(layers, &images);
    let spectrum = linalg::symmetric_eigen(linalg::product(pixels.view().t(), &pixels).view());
    let best: f64 = spectrum.unwrap().values[..7].iter().sum();
    let kept = linalg::norm(model.transform(&images, Some(1), &mut Silent).unwrap().values());
    assert!((kept * kept / best - 1.0).abs() < 1e-4);
    let last = model.transform(&images, None, &mut Silent).unwrap();
    assert!(last.view().iter().all(|row| row.iter().filter(|code| **code != 0.0).count() == 2));
}

#[test]
fn window_codes_are_the_coders_own_on_each_centred_window() {
    let (stripes, window) =
        (Stripes::new(), Window { size: 3.into(), stride: 2.into(), padding: 1.into() });
    let (images, mut windows) = (stripes.images(), Matrix::zeros(60 * 16, 9));
    for site in 0..windows.rows() {
        let (image, out) = (stripes.pixels.row(site / 16), windows.row_mut(site));
        window.gather(image, Shape::new(8, 8, 1), site / 4 % 4, site % 4, out);
        let mean = out.iter().sum::<f32>() / 9.0;
        out.iter_mut().for_each(|value| *value -= mean);
    }
    let nonnegative = ElasticNet::new(0.1).l2(0.05).nonnegative(true);
    for (keys, coder) in [
        ("l2 = 0.1", deepdict_coders::AnyCoder::from(LeastSquares::new().l2(0.1))),
        ("coder = 'omp', nonzeros = 2", Omp::nonzeros(2).into()),
        ("coder = 'elastic-net', nonnegative = true, learner = 'online'", nonnegative.into()),
        ("coder = 'fista', nonnegative = true", nonnegative.into()),
    ] {
        let layer = format!("{{ atoms = 6, window = 3, stride = 2, centre = true, {keys} }}");
        let model = learn(&layer, &images);
        let dictionary = Dictionary::new(model.atoms(0).unwrap().cast::<f32>()).unwrap();
        let expected = coder.prepare(&dictionary).unwrap().encode(&windows).unwrap().to_dense();
        let found = model.transform(&images, Some(0), &mut Silent).unwrap();
        assert_close(found.values(), expected.values(), 0.01);
    }
}

#[test]
fn the_output_is_the_codes_pooled_rooted_and_normalised() {
    let stripes = Stripes::new();
    let steps = "pool = 4, pool_stride = 3, pool_padding = 1, power = 0.5, normalise = 'sample'";
    let images = stripes.images();
    let model = learn(&format!("{{ atoms = 2, window = 3, {steps} }}"), &images);
    let [codes, output] =
        [Some(0), None].map(|at| model.transform(&images, at, &mut Silent).unwrap());
    let (pool, mut expected) =
        (Window { size: 4.into(), stride: 3.into(), padding: 1.into() }, Vec::new());
    for at in 0..9 {
        let mut values = [0.0; 32];
        pool.gather(codes.row(7), Shape::new(8, 8, 2), at / 3, at % 3, &mut values);
        let sums = [0, 1].map(|atom| values[atom..].iter().step_by(2).sum::<f32>());
        expected.extend(sums.map(|sum| sum.signum() * sum.abs().sqrt()));
    }
    linalg::normalise(&mut expected);
    assert_close(output.row(7), &expected, 1e-3);
}

#[test]
fn normalising_positions_evens_out_contrast_but_leaves_blanks_faint() {
    let pixels = Matrix::from_rows(&[[1.0f32, 7.0, 0.0, 0.0], [10.0, 70.0, 0.0, 0.0]]).unwrap();
    let images = Images::new(&pixels, Shape::new(2, 2, 1)).unwrap();
    let model = learn("{ atoms = 1, window = 1, normalise = 'positions' }", &images);
    let expected = [1.0f32, 7.0, 0.0, 0.0].map(|value| value / (value * value + 12.5).sqrt());
    let found = model.transform(&images, None, &mut Silent).unwrap();
    assert_close(found.values(), &expected.repeat(2), 1e-5);
}

#[test]
fn centred_and_whitened_codes_are_uncorrelated_and_of_one_size() {
    let stripes = Stripes::new();
    let model = learn("{ atoms = 4, centre = true, whiten = 1 }", &stripes.images());
    let codes = model.transform(&stripes.images(), None, &mut Silent).unwrap();
    let moments = linalg::product(codes.view().t(), &codes);
    let expected = Matrix::from_fn(4, 4, |i, j| f32::from(i == j) * moments.row(0)[0]);
    assert_close(moments.values(), expected.values(), 1e-3);
    assert!(codes.view().iter().map(|row| row[0]).sum::<f32>().abs() < 1e-3);
}

#[test]
fn both_classifiers_learn_and_give_the_same_file_at_any_thread_count() {
    let (stripes, folder) = (Stripes::new(), tempfile::tempdir().unwrap());
    let (images, path) = (stripes.images(), folder.path().join("model"));
    for text in [GREEDY, &GREEDY.replace("neighbours = 3", "kind = 'linear'")] {
        let config = Config::parse(text).unwrap();
        let files = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let model = pool.install(|| train(&config, stripes.labelled(&images), 0, &mut Silent));
            let model = model.unwrap();
            assert!(model.accuracy(&images, &stripes.labels, &mut Silent).unwrap() > 0.95);
            model.save(&path).unwrap();
            let [before, after] = [model, Model::load(&path).unwrap()];
            let predict = |model: Model| model.predict(&images, &mut Silent).unwrap();
            assert_eq!(predict(before), predict(after));
            std::fs::read(&path).unwrap()
        });
        assert!(files[0] == files[1]);
    }
}

#[test]
fn labels_do_not_reach_the_layers_and_without_them_nothing_is_predicted() {
    let (stripes, config) = (Stripes::new(), Config::parse(GREEDY).unwrap());
    let (images, folder) = (stripes.images(), tempfile::tempdir().unwrap());
    let path = folder.path().join("model");
    train_unlabelled(&config, &images, 3, &mut Silent).unwrap().save(&path).unwrap();
    let without = Model::load(&path).unwrap();
    let with = train(&config, stripes.labelled(&images), 3, &mut Silent).unwrap();
    let features = |model: &Model| model.transform(&images, None, &mut Silent).unwrap();
    assert_eq!(features(&with), features(&without));
    let message = without.predict(&images, &mut Silent).unwrap_err().to_string();
    assert!(message.contains("without labels"), "{message}");
}

#[test]
fn rotated_copies_recognise_turned_images() {
    let stripes = Stripes::new();
    let upside_down = Matrix::from_fn(60, 64, |image, at| stripes.pixels.row(image)[63 - at]);
    let (images, turned) =
        (stripes.images(), Images::new(&upside_down, Shape::new(8, 8, 1)).unwrap());
    // With a class for each of three images, only its own copy can match.
    let (labels, three) = ([0, 1, 2], deepdict_core::Subset::new(&images, [0, 3, 6]).unwrap());
    let queries = deepdict_core::Subset::new(&turned, [0, 3, 6]).unwrap();
    let accuracy = |rotations: usize| {
        let config =
            config(&format!("layers = [{{ atoms = 3 }}]\nclassifier.rotations = {rotations}"));
        let data = Labelled { source: &three, labels: &labels, classes: &stripes.classes };
        train(&config, data, 0, &mut Silent)
            .unwrap()
            .accuracy(&queries, &labels, &mut Silent)
            .unwrap()
    };
    assert!(accuracy(1) < 0.7 && accuracy(4) == 1.0);
}

#[test]
fn nonnegative_window_layers_start_supervised_layers_of_the_same_shape() {
    let (stripes, folder) = (Stripes::new(), tempfile::tempdir().unwrap());
    let (images, path) = (stripes.images(), folder.path().join("config.toml"));
    let layers =
        "{ atoms = 6, window = 3, coder = 'elastic-net', nonnegative = true }, { atoms = 4 }";
    let greedy = learn(layers, &images);
    greedy.save(&folder.path().join("start")).unwrap();
    let start = |layer: &str| {
        let text = format!("start_from = 'start'\nlayers = [{{ {layer} }}, {{ atoms = 4 }}]");
        std::fs::write(&path, text).unwrap();
        let config = Config::load(&path).unwrap();
        Run::new(&config, stripes.labelled(&images), 0).map(|run| run.model())
    };
    let started = start("atoms = 6").unwrap();
    assert_close(started.atoms(0).unwrap().values(), greedy.atoms(0).unwrap().values(), 1e-6);
    for (layer, words) in [("atoms = 7", "layer 1: atoms"), ("atoms = 6, window = 5", "window")] {
        let message = start(layer).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn sizes_that_cannot_work_are_refused_before_learning() {
    let stripes = Stripes::new();
    let images = stripes.images();
    for (text, words) in [
        ("layers = [{ atoms = 4, window = 3, pool = 9 }]", "layer 1: pool is 9"),
        (
            "layers = [{ atoms = 4 }, { atoms = 4, window = 3, padding = 0 }]",
            "layer 2: window is 3",
        ),
        ("layers = [{ atoms = 16384, window = 1 }, { atoms = 9999 }]", "all dictionaries"),
        ("layers = [{ atoms = 4 }]\nclassifier.neighbours = 61", "neighbours is 61"),
    ] {
        let mut never = |_: deepdict_core::Update| panic!("work began");
        let message = train(&config(text), stripes.labelled(&images), 0, &mut never).unwrap_err();
        assert!(message.to_string().contains(words), "{message}");
    }
}
