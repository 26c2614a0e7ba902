//! The experiments binary, run outside the checkout on its smoke budget.

use serde_json::Value;
use std::path::Path;
use std::process::Command;

fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_deepdict-experiments"));
    command.current_dir(folder).env("DEEPDICT_DATA", folder.join("no-data"));
    command.args(arguments.split_whitespace());
    command
}

/// Whether it succeeded, and all that it printed.
fn task(folder: &Path, arguments: &str) -> (bool, String) {
    let output = command(folder, arguments).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

fn reproduce(folder: &Path, arguments: &str) -> (bool, String) {
    task(folder, &format!("reproduce {arguments}"))
}

fn cells(folder: &Path, name: &str) -> Vec<Value> {
    let text = std::fs::read(folder.join(format!("results/{name}.json"))).unwrap();
    serde_json::from_slice::<Value>(&text).unwrap()["cells"].as_array().unwrap().clone()
}

#[test]
fn every_cell_is_measured_or_marked_as_quoted_and_reaches_the_report() {
    let folder = tempfile::tempdir().unwrap();
    let (succeeded, printed) = reproduce(folder.path(), "all --budget smoke");
    assert!(succeeded, "{printed}");
    for (name, published, quoted) in [
        ("table1", 2, 0),
        ("table2", 4, 0),
        ("table3", 7, 2),
        ("table4", 9, 3),
        ("table5", 4, 3),
        ("transfer", 0, 0),
        ("greedy-table1", 36, 0),
        ("greedy-table2", 36, 0),
    ] {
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
    assert_eq!(score("table1", "Weights (millions)", "CIFAR-10, 15 layers"), 0.761805);
    check_report(folder.path());
}

fn check_report(folder: &Path) {
    let read = |name: &str| std::fs::read_to_string(folder.join(name)).unwrap();
    for number in 3..=10 {
        let cells = cells(folder, &format!("fig{number}"));
        assert!(cells.len() > 1 && cells.iter().all(|cell| cell["measured"].is_number()));
        assert!(read(&format!("results/fig{number}-1.svg")).contains("Budget smoke"));
    }
    let html = read("results/report.html");
    let count = |text| html.matches(text).count();
    assert_eq!((count("<h2"), count("<img"), count("<img src=\"data:")), (17, 13, 13));
    assert!(count("not tested") > 20 && count("confirmed") == 0, "a smoke run judges nothing");
    for link in html.split("href=\"").skip(1) {
        let anchor = link.split('"').next().unwrap().strip_prefix('#').unwrap();
        assert!(html.contains(&format!("id=\"{anchor}\"")), "{anchor}");
    }

    let page = folder.join("results/table1.md");
    std::fs::write(&page, read("results/table1.md") + "<script>alert(1)</script>\n").unwrap();
    assert!(task(folder, "report --docs docs").0);
    assert!(read("results/report.html").contains("&lt;script&gt;"));
    let docs = read("docs/results.md");
    assert!(
        docs.contains("(figures/fig7-2.svg)") && folder.join("docs/figures/fig7-2.svg").exists()
    );
    assert!(!docs.contains("fig7-1") && !folder.join("docs/figures/fig7-1.svg").exists());

    // The docs keep what a later folder of results lacks.
    for name in ["table3", "fig7", "greedy-table2"] {
        std::fs::remove_file(folder.join(format!("results/{name}.json"))).unwrap();
    }
    assert!(task(folder, "report --docs docs").0);
    assert_eq!(read("docs/results.md"), docs);
    assert!(read("results/report.html").contains("not listed: table3, fig7, greedy-table2"));
}

#[test]
fn on_a_cpu_the_quick_budget_never_trains_on_cifar() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["table4", "fig6", "transfer"] {
        let (succeeded, printed) = reproduce(folder.path(), name);
        assert!(succeeded && printed.contains("trains nothing"), "{printed}");
        assert!(cells(folder.path(), name).iter().all(|cell| cell["measured"].is_null()));
    }
    // With a stored model there is something to evaluate, and so the data is needed.
    assert!(task(folder.path(), "models cifar10-cnn --budget smoke").0);
    let history = std::fs::read_to_string(folder.path().join("models/cifar10-cnn.json")).unwrap();
    assert!(history.contains("cargo xtask models cifar10-cnn --budget smoke"));
    assert!(!folder.path().join("models/cifar10.json").exists());
    let (succeeded, printed) = reproduce(folder.path(), "table4");
    assert!(!succeeded && printed.contains("cifar-10"), "{printed}");
}

#[test]
fn the_shipped_model_opens_so_that_table4_lacks_only_its_data() {
    let (folder, models) =
        (tempfile::tempdir().unwrap(), concat!(env!("CARGO_MANIFEST_DIR"), "/../../models"));
    let output = command(folder.path(), "reproduce table4 --models").arg(models).output().unwrap();
    let printed = String::from_utf8(output.stderr).unwrap();
    assert!(!output.status.success() && printed.contains("cifar-10"), "{printed}");
}

#[test]
fn a_recorded_cell_is_marked_judged_and_kept_by_the_next_record() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("models/recorded/table4.json");
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let record = serde_json::json!([{
        "row": "DDL 15 layers", "column": "CIFAR-100", "paper": 80.62, "measured": 12.5, "spread": null,
        "seconds": 600.0, "epochs": 30, "recorded": "seed 7, an abacus", "quoted": false,
    }]);
    std::fs::write(&path, record.to_string()).unwrap();
    let shows = |more: &str| {
        let (succeeded, printed) = reproduce(folder.path(), &format!("table4 {more}"));
        assert!(succeeded, "{printed}");
        printed.contains("12.50, recorded (80.62)") && printed.contains("seed 7, an abacus")
    };
    let runs =
        ["--validate", "--epochs 1 --only nothing", "--budget full --only nothing --record", ""];
    assert_eq!(runs.map(shows), [false, false, true, true]);
    let read =
        |path: &Path| serde_json::from_slice::<Value>(&std::fs::read(path).unwrap()).unwrap();
    assert_eq!(read(&path), record);
    let claims = &read(&folder.path().join("results/table4.json"))["claims"];
    assert_eq!([&claims[0]["verdict"], &claims[1]["verdict"]], ["not-tested", "not-confirmed"]);

    std::fs::write(&path, "[{").unwrap();
    let (succeeded, printed) = reproduce(folder.path(), "table4");
    assert!(!succeeded && printed.contains("table4.json"), "{printed}");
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
fn only_tells_cifar_10_from_cifar_100() {
    let folder = tempfile::tempdir().unwrap();
    assert!(reproduce(folder.path(), "table4 --budget smoke --only CIFAR-10").0);
    let measured =
        cells(folder.path(), "table4").into_iter().filter(|cell| cell["measured"].is_number());
    assert_eq!(Vec::from_iter(measured.map(|cell| cell["column"].clone())), ["CIFAR-10"; 4]);
}

#[test]
fn names_are_listed_and_missing_data_is_explained() {
    let folder = tempfile::tempdir().unwrap();
    for (arguments, succeeds, words) in [
        ("", true, "greedy-table2"),
        ("table9", false, "table3"),
        ("fig4 --only DDL", false, "is a figure"),
        ("table4 --record", false, "needs --budget full"),
        ("table2 --budget full --record", false, "only for table4"),
        ("table3", false, "train-images-idx3-ubyte.gz"),
    ] {
        let (succeeded, printed) = reproduce(folder.path(), arguments);
        assert!(succeeded == succeeds && printed.contains(words), "{printed}");
    }
}

#[test]
fn all_goes_on_past_data_that_cannot_be_had_and_says_so() {
    let folder = tempfile::tempdir().unwrap();
    // Picking cells leaves out the figures, some of which need no data and take long.
    let (succeeded, printed) = reproduce(folder.path(), "all --only DDL");
    assert!(!succeeded && printed.contains("not run: table2, table3, table5"), "{printed}");
    let report = std::fs::read_to_string(folder.path().join("results/report.html")).unwrap();
    assert!(report.contains("table3 was passed over, as mnist could not be had"), "{report}");
    assert!(folder.path().join("results/table4.json").exists());
}

#[test]
fn a_killed_run_goes_on_from_its_checkpoint_to_the_same_model() {
    let arguments = "reproduce table3 --budget smoke --only DDL --epochs 4 --checkpoint-every 0";
    let file = |folder: &Path, extension: &str| {
        let files = std::fs::read_dir(folder.join("results/cells")).ok()?;
        files.flatten().map(|it| it.path()).find(|it| it.extension() == Some(extension.as_ref()))
    };
    let [killed, unbroken] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let mut child = command(killed.path(), arguments).arg("--quiet").spawn().unwrap();
    // The first checkpoint is from before any step.
    let mut first = None;
    while child.try_wait().unwrap().is_none() {
        let saved = file(killed.path(), "checkpoint").and_then(|path| std::fs::read(path).ok());
        if saved.is_some_and(|saved| *first.get_or_insert_with(|| saved.clone()) != saved) {
            child.kill().unwrap();
        }
    }
    let (succeeded, printed) = task(killed.path(), arguments);
    assert!(succeeded && printed.contains("going on from step"), "{printed}");
    assert!(!printed.contains("from step 0") && task(unbroken.path(), arguments).0);
    let model = |folder: &Path| std::fs::read(file(folder, "safetensors").unwrap()).unwrap();
    assert!(model(killed.path()) == model(unbroken.path()));
    assert!(file(killed.path(), "checkpoint").is_none());
}
