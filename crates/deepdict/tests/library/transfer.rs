//! Starting a run from a supervised model.

use crate::Folder;
use deepdict::base::random;
use deepdict::hierarchy::{Labelled, Run};
use deepdict::{Config, Dataset, Labels, Matrix, Model, Shape, Silent, Suggest};

fn noise(shape: Shape, classes: &[&str]) -> Dataset {
    let values: Matrix = random::gaussian(12, shape.size(), &mut random::stream(0, 0));
    let labels = Labels::from_names(&classes.repeat(12 / classes.len())).unwrap();
    Dataset::new(shape, values.into_values(), Some(labels)).unwrap()
}

/// The model before its first step.
fn started(config: &Config, data: &Dataset) -> deepdict::Result<Model> {
    let labels = data.labels().unwrap();
    let data = Labelled { source: data, labels: labels.indices(), classes: labels.classes() };
    Run::new(config, data, 1)?.model().try_into()
}

fn source(folder: &Folder, kind: &str, data: &Dataset) -> Model {
    let config = Config::parse(&format!(
        "validation = 0
         every_layer.kind = '{kind}'
         layers = [{{ atoms = 5, window = [3, 2], l1 = 0.03 }}, {{ atoms = 4, stride = 2, padding = 0 }}]
         preprocess.unit_patches = 2
         classifier.loss = 'cross-entropy'
         training.epochs = 3"
    ));
    let model = deepdict::fit(&config.unwrap(), data).unwrap();
    model.save(folder.path("source")).unwrap();
    model
}

#[test]
fn the_layers_carry_over_to_other_classes_and_sizes_and_the_classifier_to_the_same_classes() {
    let (folder, own) = (Folder::new(), noise(Shape::new(8, 8, 2), &["a", "b"]));
    let other = noise(Shape::new(11, 6, 2), &["x", "y", "z"]);
    for kind in ["coding", "convolution"] {
        let source = source(&folder, kind, &own);
        let suggested =
            |data| Suggest::new(data).start_from(folder.path("source")).config().unwrap();
        let outputs = |model: &Model| {
            let samples = model.hierarchy().preprocess(&own).unwrap();
            model.hierarchy().network().unwrap().predictor().outputs(&samples).unwrap()
        };
        let config = Config { validation: 0.0, ..suggested(&own) };
        assert_eq!(outputs(&started(&config, &own).unwrap()), outputs(&source));

        let moved = started(&suggested(&other), &other).unwrap();
        let [old, new] = [&source, &moved].map(|model| model.hierarchy().network().unwrap());
        let parts = [old, new].map(|network| network.architecture().parts().unwrap());
        for (from, to) in parts[0].iter().zip(&parts[1]) {
            let copied = old.values()[from.range.clone()] == new.values()[to.range.clone()];
            assert_eq!(copied, from.name.starts_with("layers."), "{}", from.name);
        }
        let tuned = deepdict::fit(&suggested(&other), &other).unwrap();
        assert!(tuned.evaluate(&other, &mut Silent).unwrap().accuracy() > 0.5);
    }
}

#[test]
fn a_layer_that_differs_is_named() {
    let (folder, data) = (Folder::new(), noise(Shape::new(8, 8, 2), &["a", "b"]));
    source(&folder, "coding", &data);
    for (layer, words) in [
        ("atoms = 6, window = [3, 2]", "layer 1: atoms is 6, but must be 5"),
        ("atoms = 5, window = [2, 3]", "window is [2, 3], but must be [3, 2]"),
        ("atoms = 5, window = [3, 2], kind = 'convolution'", "kind is convolution"),
    ] {
        let config = Config::parse(&format!("layers = [{{ {layer} }}]")).unwrap();
        let config = Config { start_from: Some(folder.path("source")), ..config };
        let message = started(&config, &data).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    let grey = noise(Shape::new(8, 8, 1), &["a", "b"]);
    let message = Suggest::new(&grey).start_from(folder.path("source")).config().unwrap_err();
    assert!(message.to_string().contains("channels is 1, but must be 2"), "{message}");
}
