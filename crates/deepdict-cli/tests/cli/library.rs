//! The command and the library do the same, and read each other's files.

use crate::workbench::Workbench;
use deepdict::hierarchy::{self, Labelled};
use deepdict::{Config, Files, Fit, Model, Part, Silent};

/// Holds `a.csv`, its config `a.toml`, and `swapped.csv`, which also lacks the first class.
fn with_tables() -> Workbench {
    let bench = Workbench::new();
    let point =
        |at: usize| [0, 1].map(|axis| 50 * usize::from(at % 3 == axis) + at * (7 + axis) % 11);
    let rows = (0..90).map(|at| (point(at), ["ant", "bee", "cat"][at % 3]));
    let straight = rows.clone().map(|([a, b], class)| format!("{a},{b},{class}\n"));
    let swapped =
        rows.filter(|row| row.1 != "ant").map(|([a, b], class)| format!("{b},{a},{class}\n"));
    bench.put("a.csv", format!("a,b,label\n{}", straight.collect::<String>()));
    bench.put("swapped.csv", format!("b,a,label\n{}", swapped.collect::<String>()));
    bench.text("init --data a.csv -o a.toml");
    bench
}

#[test]
fn a_model_passes_both_ways_and_finds_its_columns() {
    let bench = with_tables();
    let config = Config::load(&bench.path("a.toml")).unwrap();
    let fit = Fit::new(&config).output(bench.path("library"));
    let data = fit.open(Files::of(&config).unwrap(), &mut Silent).unwrap();
    fit.run(&data, &mut Silent).unwrap();
    bench.text("train a.toml -o command");
    assert!(bench.get("command") == bench.get("library"));

    let data = deepdict::data::open(bench.path("a.csv"), Part::Train).unwrap();
    let (labels, classes) = (data.labels().unwrap().indices(), data.labels().unwrap().classes());
    let plain =
        hierarchy::train(&config, Labelled { source: &data, labels, classes }, 0, &mut Silent);
    plain.unwrap().save(&bench.path("plain")).unwrap();
    for model in ["library", "plain"] {
        assert_eq!(bench.json(&format!("evaluate {model} --data swapped.csv"))["accuracy"], 1.0);
    }

    let model = Model::load(bench.path("command")).unwrap();
    let ranks =
        model.rank(&model.open(bench.path("swapped.csv"), &mut Silent).unwrap(), 2, &mut Silent);
    let [first, second] = ranks.unwrap()[0][..] else { panic!("two classes were asked for") };
    let expected = format!(
        "row,class,score,class_2,score_2\n0,bee,{:.4},{},{:.4}\n",
        first.score, second.class, second.score
    );
    assert!(bench.text("predict command --data swapped.csv --top 2").starts_with(&expected));
    let report = bench.json("predict command --data swapped.csv --top 2");
    assert_eq!(report["predictions"][0]["top"][1]["class"], second.class);
}

#[test]
fn the_command_says_what_it_read_and_how_each_epoch_went() {
    let bench = with_tables();
    let output = bench.command("train a.toml --epochs 3 -o model").output().unwrap();
    let notes = String::from_utf8(output.stderr).unwrap();
    for words in ["\"ant\" (30)", "column \"label\"", "epoch 2 of 3: loss", "held-out accuracy"] {
        assert!(notes.contains(words), "{notes}");
    }
    let report = bench.json("train a.toml --epochs 3 -o model");
    assert_eq!(report["history"][2]["accuracy"], report["validation_accuracy"]);
    assert_eq!(report["data"]["features"], serde_json::json!(["a", "b"]));
    assert!(bench.text("evaluate model --data a.csv").contains("This is the training data"));
    assert_eq!(bench.json("evaluate model --data swapped.csv")["on_training_data"], false);
    bench.fails("train a.toml -o swapped.csv", &["not a deepdict model"]);
    bench.fails("evaluate model --data \x1b[2Jgone", &["\\u{1b}[2Jgone"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_lack_of_memory_is_an_ordinary_failure() {
    let bench = with_tables();
    bench.put("wide.toml", "layers = [{ atoms = 16384 }]");
    let output =
        bench.after("ulimit -v 700000", "train wide.toml --data a.csv --threads 1 -o model");
    crate::workbench::assert_failed(&output, &["out of memory"]);
}
