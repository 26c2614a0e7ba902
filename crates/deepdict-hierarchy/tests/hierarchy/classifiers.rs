//! SRC, LLC, D-KSVD and LC-KSVD, named by a config.

use crate::Stripes;
use crate::files::mutate;
use deepdict_classifiers::{ElasticNet, Llc, Omp, Src};
use deepdict_core::{Images, Matrix, Shape, Silent, random};
use deepdict_hierarchy::{Config, Grid, Model, train, train_unlabelled};
use deepdict_learners::Discriminative;

const CLASSIFIERS: [&str; 5] = [
    "kind = 'src', l1 = 0.02",
    "kind = 'src', nonzeros = 3",
    "kind = 'llc', neighbours = 7, ridge = 0.1",
    "kind = 'd-ksvd', atoms = 9, nonzeros = 2, iterations = 3, label_weight = 0.5",
    "kind = 'lc-ksvd', atoms = 9, nonzeros = 2, iterations = 3, consistency = 0.2",
];

fn parsed(classifier: &str, more: &str) -> deepdict_hierarchy::Result<Config> {
    Config::parse(&format!(
        "method = 'greedy'\nvalidation = 0\npreprocess.standardise = 'none'\n\
         classifier = {{ {classifier} }}\n{more}"
    ))
}

fn trained(classifier: &str, more: &str) -> Model {
    let (stripes, config) = (Stripes::new(), parsed(classifier, more).unwrap());
    train(&config, stripes.labelled(&stripes.images()), 5, &mut Silent).unwrap()
}

#[test]
fn a_stored_model_predicts_as_the_method_does_on_its_own() {
    // Noise has no right class, so only the same method with the same settings agrees on it.
    let noise: Matrix = random::gaussian(200, 64, &mut random::stream(0, 0));
    let (Stripes { pixels, labels, .. }, pursuit) = (Stripes::new(), Omp::nonzeros(2));
    let ksvd = |learner: Discriminative| {
        learner.iterations(3).seed(5).fit(&pixels, &labels).unwrap().predict(&noise)
    };
    let expected = [
        Src::new(ElasticNet::new(0.02)).fit(&pixels, &labels).unwrap().predict(&noise),
        Src::new(Omp::nonzeros(3)).fit(&pixels, &labels).unwrap().predict(&noise),
        Llc::new(7).ridge(0.1).fit(&pixels, &labels).unwrap().predict(&noise),
        ksvd(Discriminative::d_ksvd(9, pursuit).label_weight(0.5)),
        ksvd(Discriminative::lc_ksvd(9, pursuit).consistency(0.2)),
    ];
    let queries = Images::new(&noise, Shape::new(8, 8, 1)).unwrap();
    for (classifier, expected) in CLASSIFIERS.into_iter().zip(expected) {
        let model = trained(classifier, "");
        let stored = Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
        assert_eq!(stored.classifier(), model.classifier());
        let found = stored.predict(&queries, &mut Silent).unwrap();
        assert_eq!(found, model.predict(&queries, &mut Silent).unwrap());
        assert_eq!(
            Vec::from_iter(found.iter().map(|it| it.class)),
            expected.unwrap(),
            "{classifier}"
        );
        assert!(found.iter().all(|it| (0.0..=1.0).contains(&it.score)), "{classifier}");
    }
}

#[test]
fn they_also_follow_layers() {
    let stripes = Stripes::new();
    for classifier in CLASSIFIERS {
        let model = trained(classifier, "layers = [{ atoms = 12 }]");
        let accuracy = model.accuracy(&stripes.images(), &stripes.labels, &mut Silent).unwrap();
        assert!(accuracy > 0.8, "{classifier}: {accuracy}");
        assert_eq!(model.classifier_atoms().unwrap().columns(), 12);
    }
}

#[test]
fn settings_that_cannot_work_are_named() {
    for (classifier, more, words) in [
        (
            "kind = 'src', neighbours = 3",
            "",
            "`classifier.neighbours` does not apply with kind = \"src\"",
        ),
        ("kind = 'src', l1 = 0.1, nonzeros = 3", "", "`classifier.l1` does not apply"),
        ("kind = 'src', l1 = 1", "", "l1 is 1"),
        ("kind = 'src'", "every_layer.l1 = 0.1", "`every_layer.l1` does not apply with no layers"),
        ("kind = 'llc'", "class_weights = 'balanced'", "an LLC classifier"),
        ("kind = 'd-ksvd', atoms = 4, consistency = 1", "", "`classifier.consistency`"),
        ("kind = 'lc-ksvd'", "", "atoms is missing"),
        ("kind = 'lc-ksvd', atoms = 4, nonzeros = 5", "", "nonzeros is 5"),
        ("", "", "the number of layers is 0"),
    ] {
        let message = parsed(classifier, more).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    let (stripes, few) = (Stripes::new(), parsed("kind = 'lc-ksvd', atoms = 2", "").unwrap());
    let images = stripes.images();
    let message = train(&few, stripes.labelled(&images), 0, &mut Silent).unwrap_err().to_string();
    assert!(message.contains("one for each class"), "{message}");
    let message = train_unlabelled(&few, &images, 0, &mut Silent).unwrap_err().to_string();
    assert!(message.contains("without labels"), "{message}");
}

#[test]
fn tuning_searches_the_l1_of_src() {
    let config = parsed("kind = 'src'", "").unwrap();
    let settings = Grid::covering(&config).settings().unwrap();
    let searched = settings.iter().map(|it| it.apply(&config).unwrap().classifier.l1.unwrap());
    assert_eq!(Vec::from_iter(searched), [0.02, 0.1, 0.5]);
}

#[test]
fn mutated_models_load_or_fail_but_never_panic() {
    let stripes = Stripes::new();
    let few = Images::new(stripes.pixels.view().slice(0..3), Shape::new(8, 8, 1)).unwrap();
    for classifier in CLASSIFIERS {
        let good = trained(classifier, "").to_bytes().unwrap();
        let works = |seed: &u64| {
            let model = Model::from_bytes(&mutate(&good, *seed));
            model.and_then(|model| model.predict(&few, &mut Silent)).is_ok()
        };
        assert!((1..150).contains(&(0..300).filter(works).count()), "{classifier}");
    }
}
