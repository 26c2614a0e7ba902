//! The learners that use labels, on classes that no linear classifier separates.

use deepdict_coders::Omp;
use deepdict_core::{Dictionary, Matrix, linalg, random};
use deepdict_learners::Discriminative;

/// Noisy copies of 24 prototypes in 6 features, which take three classes in turn.
fn clusters(count: usize, seed: u64) -> (Matrix, Vec<u32>) {
    let prototypes = Dictionary::<f32>::random(24, 6, 0).unwrap();
    let mut signals = prototypes.atoms().select(&Vec::from_iter((0..count).map(|row| row % 24)));
    let noise = random::gaussian(count, 6, &mut random::stream(seed, 1));
    linalg::add_scaled(signals.values_mut(), 0.04, noise.values());
    (signals, (0..count as u32).map(|row| row % 3).collect())
}

fn accuracy(found: &[u32], truth: &[u32]) -> f64 {
    found.iter().zip(truth).filter(|(a, b)| a == b).count() as f64 / truth.len() as f64
}

#[test]
fn both_labelled_ksvds_classify_new_signals() {
    let ((train, labels), (test, truth)) = (clusters(1200, 1), clusters(600, 2));
    let coder = Omp::nonzeros(1);
    for learner in [Discriminative::d_ksvd(40, coder), Discriminative::lc_ksvd(40, coder)] {
        let model = learner.fit(&train, &labels).unwrap();
        assert!(accuracy(&model.predict(&test).unwrap(), &truth) > 0.95, "{learner:?}");
        assert_eq!((model.dictionary().size(), model.weights().columns()), (40, 3));
        assert!(
            model.dictionary().atoms().iter().all(|atom| (linalg::norm(atom) - 1.0).abs() < 1e-5)
        );
    }
}

#[test]
fn labels_may_skip_classes_but_must_fit() {
    let (train, labels) = clusters(240, 1);
    let spaced: Vec<u32> = labels.iter().map(|label| 3 * label + 1).collect();
    let learner = Discriminative::lc_ksvd(36, Omp::nonzeros(1));
    let found = learner.fit(&train, &spaced).unwrap().predict(&train).unwrap();
    assert!(accuracy(&found, &spaced) > 0.9);
    let refused = [
        (learner.fit(&train, &labels[1..]), "found 239"),
        (learner.fit(&train, &[u32::MAX; 240]), "classes"),
        (learner.label_weight(-1.0).fit(&train, &labels), "label_weight is -1"),
        (Discriminative::lc_ksvd(2, Omp::nonzeros(1)).fit(&train, &labels), "at least 3"),
    ];
    for (result, words) in refused {
        assert!(result.unwrap_err().to_string().contains(words), "{words}");
    }
}

#[cfg(feature = "task-driven")]
#[test]
fn task_driven_atoms_beat_their_unsupervised_start() {
    use deepdict_classifiers::{Linear, Loss};
    use deepdict_coders::{Coder, ElasticNet};
    use deepdict_learners::{Mod, TaskDriven};
    use deepdict_network::Recipe;

    let ((train, labels), (test, truth)) = (clusters(1200, 1), clusters(600, 2));
    let coder = ElasticNet::new(0.1).l2(0.05).nonnegative(true);
    let start = Mod::new(12, coder).fit(&train).unwrap().dictionary;
    let score = |dictionary: &Dictionary| {
        let codes =
            |signals| coder.prepare(dictionary).unwrap().encode(signals).unwrap().to_dense();
        let linear = Linear::new().loss(Loss::CrossEntropy).fit(&codes(&train), &labels).unwrap();
        accuracy(&linear.predict(&codes(&test)).unwrap(), &truth)
    };
    let recipe = Recipe { epochs: 40, rate: 0.02, ..Recipe::default() };
    let model = TaskDriven::new(12, 0.1).start(&start).recipe(recipe).fit(&train, &labels).unwrap();
    assert_eq!(model.coder, coder);
    assert!(score(&model.dictionary) > score(&start) + 0.05);
    assert!(accuracy(&model.predict(&test).unwrap(), &truth) > 0.9);
    assert!(TaskDriven::new(12, 0.1).images(2, 1).fit(&train, &labels).is_err());
}
