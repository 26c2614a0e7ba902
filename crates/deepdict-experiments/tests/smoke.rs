//! The experiments binary, run outside the checkout on its smoke budget.

use serde_json::Value;
use std::path::Path;
use std::process::Command;

/// Whether it succeeded, and all that it printed.
fn reproduce(folder: &Path, arguments: &str) -> (bool, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_deepdict-experiments"))
        .current_dir(folder)
        .env("DEEPDICT_DATA", folder.join("no-data"))
        .arg("reproduce")
        .args(arguments.split_whitespace())
        .output()
        .unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn cells(folder: &Path, name: &str) -> Vec<Value> {
    let text = std::fs::read(folder.join(format!("results/{name}.json"))).unwrap();
    serde_json::from_slice::<Value>(&text).unwrap()["cells"].as_array().unwrap().clone()
}

#[test]
fn every_cell_of_every_table_is_measured_or_marked_as_quoted() {
    let folder = tempfile::tempdir().unwrap();
    let (succeeded, printed) = reproduce(folder.path(), "all --budget smoke");
    assert!(succeeded, "{printed}");
    for (name, published, quoted) in
        [("table2", 4, 0), ("table3", 7, 2), ("greedy-table1", 36, 0), ("greedy-table2", 36, 0)]
    {
        let cells = cells(folder.path(), name);
        assert_eq!(cells.iter().filter(|cell| cell["paper"].is_number()).count(), published);
        assert_eq!(cells.iter().filter(|cell| cell["measured"].is_null()).count(), quoted);
        assert!(cells.iter().all(|cell| cell["measured"].is_null() == cell["quoted"]));
        assert!(folder.path().join(format!("results/{name}.md")).is_file());
    }
    let score = |name, column: &str, row| {
        let found = cells(folder.path(), name)
            .into_iter()
            .find(|cell| cell["row"] == row && cell["column"] == column);
        found.unwrap()["measured"].as_f64().unwrap()
    };
    assert!(score("table2", "Accuracy (%)", "DDL") > 90.0);
    assert!(score("table3", "Error (%)", "SRC") < 30.0);
    assert!(score("greedy-table2", "DDL, 12K", "basic") > 70.0);
}

#[test]
fn a_finished_cell_is_reused_only_for_the_same_data_and_seed() {
    let folder = tempfile::tempdir().unwrap();
    let measures = |more: &str| {
        let (succeeded, printed) =
            reproduce(folder.path(), &format!("table3 --budget smoke --only LLC {more}"));
        assert!(succeeded && printed.contains("not run"), "{printed}");
        printed.contains("% right")
    };
    assert_eq!(
        ["", "", "--seed 1", "--validate", "--fresh", ""].map(measures),
        [true, false, true, true, true, false]
    );
}

#[test]
fn names_are_listed_and_missing_data_is_explained() {
    let folder = tempfile::tempdir().unwrap();
    for (arguments, succeeds, words) in [
        ("", true, "greedy-table2"),
        ("table9", false, "table3"),
        ("table3", false, "train-images-idx3-ubyte.gz"),
    ] {
        let (succeeded, printed) = reproduce(folder.path(), arguments);
        assert!(succeeded == succeeds && printed.contains(words), "{printed}");
    }
}
