use deepdict_coders::{Coder, ElasticNet};
use deepdict_core::{Dictionary, Matrix, linalg, random};
use deepdict_network::width::{lasso, suggest_atoms};

#[test]
fn the_theorem_matches_a_separate_solution_of_its_saddle_point() {
    for (ratio, variance, second_moment, error) in [
        (0.25, 1.0, 0.0853, 0.1335),
        (0.5, 1.0, 0.1873, 0.2289),
        (0.8, 1.0, 0.2818, 0.3460),
        (0.5, 3.0, 0.9256, 0.3146),
    ] {
        let found = lasso(ratio, variance, 0.5).unwrap();
        assert!((found.second_moment - second_moment).abs() < 1e-4, "{found:?}");
        assert!((found.error - error).abs() < 1e-4, "{found:?}");
    }
}

#[test]
fn a_suggested_width_gives_the_target_error_in_a_real_lasso() {
    let (features, target) = (150, 0.2);
    let atoms = suggest_atoms(features, 1.0, 0.5, target).unwrap();
    assert!(lasso(features as f64 / (atoms - 1) as f64, 1.0, 0.5).unwrap().error > target);
    let mut generator = random::stream(0, 0);
    let scale = (features as f64).sqrt();
    let entries = Matrix::from_fn(atoms, features, |_, _| random::normal(&mut generator) / scale);
    let mut signals = random::gaussian::<f64>(100, features, &mut generator);
    let coder = ElasticNet::new(0.5).prepare(&Dictionary::new(entries.clone()).unwrap()).unwrap();
    let codes = coder.encode(&signals).unwrap().to_dense();
    linalg::multiply_add(signals.values_mut(), -1.0, &codes, &entries);
    let error = linalg::norm(signals.values()).powi(2) / signals.values().len() as f64;
    assert!((error / target - 1.0).abs() < 0.05, "{error}");
}

#[test]
fn the_error_grows_with_the_ratio_and_never_passes_the_variance() {
    for (variance, l1) in [(1e-6, 1.0), (1.0, 1e-6), (1e6, 0.5), (1.0, 0.5)] {
        let errors =
            [1e-6, 0.1, 1.0, 10.0, 1e6].map(|ratio| lasso(ratio, variance, l1).unwrap().error);
        assert!(errors.is_sorted_by(|a, b| *a <= b * (1.0 + 1e-9)), "{errors:?}");
        assert!(errors[0] > 0.0 && (errors[4] / variance - 1.0).abs() < 1e-4, "{errors:?}");
    }
    let message = suggest_atoms(9, 1.0, 0.5, 1e-6).unwrap_err().to_string();
    assert!(message.contains("at least"), "{message}");
}
