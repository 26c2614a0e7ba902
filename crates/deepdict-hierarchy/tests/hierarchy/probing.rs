use crate::{CONFIG, Stripes};
use deepdict_core::{Images, Matrix, Shape, Silent, linalg, random};
use deepdict_hierarchy::{Config, Model, train, train_unlabelled};
use deepdict_network::Differentiable;

fn trained(settings: &str, stripes: &Stripes) -> Model {
    let config = Config::parse(&format!("{settings}\n{CONFIG}")).unwrap();
    train(&config, stripes.labelled(&stripes.images()), 0, &mut Silent).unwrap()
}

#[test]
fn input_gradients_pass_through_every_preprocessing_step() {
    let (stripes, mut generator) = (Stripes::new(), random::stream(0, 0));
    for steps in ["", "log_offset = 0.5", "unit_patches = 3", "log_offset = 0.5, unit_patches = 5"]
    {
        let model = trained(&format!("preprocess = {{ {steps} }}"), &stripes);
        let model = model.with_tolerance(1e-6).unwrap();
        let samples = Matrix::from_fn(60, 64, |image, at| stripes.pixels.row(image)[at] + 0.1);
        let [direction, weights] =
            [64, 3].map(|columns| random::gaussian(60, columns, &mut generator));
        let mut probe = model.probe().unwrap();
        let [above, below, _] = [2e-4, -2e-4, 0.0].map(|step| {
            let mut moved = samples.clone();
            linalg::add_scaled(moved.values_mut(), step, direction.values());
            probe.outputs(moved.view()).unwrap()
        });
        let gradient = probe.gradient(weights.view()).unwrap();
        let agrees = |&row: &usize| {
            let [above, below] =
                [&above, &below].map(|it| linalg::dot(it.row(row), weights.row(row)));
            let slope = linalg::dot(gradient.row(row), direction.row(row));
            (slope - (above - below) / 4e-4).abs() < 0.02 * linalg::norm(gradient.row(row)) as f32
        };
        // A step that is large enough for `f32` crosses a kink in some samples.
        assert!((0..60).filter(agrees).count() >= 45, "{steps}");
    }
}

#[test]
fn health_matches_what_the_codes_show() {
    let (stripes, config) =
        (Stripes::new(), "layers = [{ atoms = 70, l1 = 0.6 }]\npreprocess.standardise = 'none'");
    let signals = Images::new(&stripes.pixels, Shape::flat(64)).unwrap();
    let model =
        train(&Config::parse(config).unwrap(), stripes.labelled(&signals), 0, &mut Silent).unwrap();
    let codes = model.transform(&signals, Some(0), &mut Silent).unwrap();
    let health = model.health(&signals, &mut Silent).unwrap()[0];
    let zeros = codes.values().iter().filter(|&&code| code == 0.0).count();
    assert!((health.sparsity - zeros as f64 / 4200.0).abs() < 1e-12);
    let by_atom = codes.view().transposed();
    let dead = by_atom.view().iter().filter(|codes| linalg::norm(codes) == 0.0).count();
    assert!(health.dead_atoms == dead && (1..70).contains(&dead), "{dead}");
    let mut residuals = stripes.pixels.clone();
    linalg::add_scaled(
        residuals.values_mut(),
        -1.0,
        model.reconstruct(codes.view(), 0).unwrap().values(),
    );
    let lost = (linalg::norm(residuals.values()) / linalg::norm(stripes.pixels.values())).powi(2);
    assert!((health.energy_kept.unwrap() + lost - 1.0).abs() < 1e-5);
}

#[test]
fn a_complete_orthonormal_layer_keeps_everything_and_has_condition_one() {
    let samples = random::gaussian::<f32>(200, 36, &mut random::stream(0, 0));
    let images = Images::new(&samples, Shape::new(6, 6, 1)).unwrap();
    for layer in ["atoms = 36", "atoms = 8, window = 3"] {
        let config = format!(
            "method = 'greedy'\nlayers = [{{ {layer}, centre = true, coder = 'least-squares' }}]"
        );
        let model =
            train_unlabelled(&Config::parse(&config).unwrap(), &images, 0, &mut Silent).unwrap();
        let health = model.health(&images, &mut Silent).unwrap()[0];
        assert!(
            health.energy_kept.unwrap() > 0.9999 && health.condition.unwrap() < 1.01,
            "{health:?}"
        );
    }
}

#[test]
fn the_reconstruction_term_makes_a_layer_keep_more_energy() {
    let stripes = Stripes::new();
    let [without, with] = [0.0, 5.0].map(|weight| {
        let mut config = Config::parse(CONFIG).unwrap();
        config.training.reconstruction = weight;
        let model = train(&config, stripes.labelled(&stripes.images()), 0, &mut Silent).unwrap();
        model.health(&stripes.images(), &mut Silent).unwrap()[1].energy_kept.unwrap()
    });
    assert!(with > without + 0.1, "{with} and {without}");
}
