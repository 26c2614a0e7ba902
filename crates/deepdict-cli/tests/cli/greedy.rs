//! Greedy models through every command, and `tune`.

use crate::workbench::{CONFIG, Workbench};
use deepdict_core::Matrix;

const GREEDY: &str = "
method = 'greedy'
data = 'stripes'
layers = [
    { atoms = 6, window = 3, coder = 'elastic-net', nonnegative = true, pool = 2 },
    { atoms = 5 },
]";

#[test]
fn a_greedy_model_trains_scores_and_starts_a_supervised_one() {
    let bench = Workbench::new();
    bench.put("greedy.toml", GREEDY);
    assert_eq!(bench.json("train greedy.toml -o inner.model")["validation_accuracy"], 1.0);
    assert_eq!(bench.json("evaluate inner.model --data stripes")["accuracy"], 1.0);
    assert_eq!(bench.text("predict inner.model --data stripes").lines().count(), 97);
    let codes = bench.json("transform inner.model --data stripes --layer 1 -o codes.npy");
    assert_eq!(codes["shape"][1], 8 * 8 * 6);
    assert_eq!(bench.json("inspect inner.model -o atoms")["dictionary_weights"], 6 * 9 + 5 * 96);
    bench.fails("train greedy.toml --epochs 2 -o other", &["--epochs", "greedy"]);

    bench.put("next/config.toml", format!("start_from = '../inner.model'\n{CONFIG}"));
    bench.text("train next/config.toml --data stripes -o supervised");
}

#[test]
fn a_model_from_unlabelled_data_transforms_but_does_not_predict() {
    let bench = Workbench::new();
    bench.put("greedy.toml", "method = 'greedy'\nlayers = [{ atoms = 2 }]");
    let signals = Matrix::from_fn(20, 4, |row, column| (row * row * (column + 1) % 7) as f32);
    deepdict_data::write_matrix(bench.path("x.npy"), signals.view()).unwrap();
    bench.text("train greedy.toml --data x.npy -o model");
    assert_eq!(bench.json("transform model --data x.npy -o codes.npy")["shape"][1], 2);
    bench.fails("predict model --data x.npy", &["without labels"]);
}

#[test]
fn tune_shows_every_setting_and_the_best() {
    let bench = Workbench::new();
    bench.put("greedy.toml", GREEDY);
    // An l1 of 1000 leaves every code at zero.
    let found = bench.json("tune greedy.toml --l1 1000:0.1:2 --folds 3");
    assert_eq!((&found["best"]["l1"], &found["best"]["mean"]), (&0.1.into(), &1.0.into()));
    assert!(found["settings"][0]["error"].as_str().unwrap().contains("every code is zero"));
    let text = bench.text("tune config.toml --l2 0.05 --penalty 0,1 --folds 2 --epochs 3");
    assert!(text.contains("Best: l2 = 0.05, penalty = ") && text.contains('±'), "{text}");
    bench.fails("tune greedy.toml --penalty 1", &["penalty", "kNN"]);
    bench.fails("tune greedy.toml --folds 1", &["folds is 1"]);
}

#[test]
fn a_classifier_without_layers_goes_through_every_command() {
    let bench = Workbench::new();
    for (kind, more) in [("src", ""), ("llc", ""), ("lc-ksvd", ", atoms = 8")] {
        let classifier =
            format!("preprocess.standardise = 'none'\nclassifier = {{ kind = '{kind}'{more} }}");
        bench.put("alone.toml", format!("method = 'greedy'\ndata = 'stripes'\n{classifier}"));
        assert_eq!(bench.json("train alone.toml -o model")["validation_accuracy"], 1.0);
        assert_eq!(bench.json("evaluate model --data stripes")["accuracy"], 1.0);
        assert_eq!(bench.text("predict model --data stripes --top 2").lines().count(), 97);
        assert_eq!(bench.json("transform model --data stripes -o rows.npy")["shape"][1], 64);
        assert_eq!(bench.json("inspect model --data stripes -o atoms")["classifier"], kind);
    }
    assert!(bench.path("atoms/classifier.npy").exists());
    bench.fails("transform model --data stripes --layer 1 -o rows.npy", &["no layers"]);
}
