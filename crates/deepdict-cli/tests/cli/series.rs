//! What `init` writes for series and for fine-tuning, through the other commands.

use crate::workbench::Workbench;

#[test]
fn rows_of_a_table_train_as_series_and_their_atoms_are_curves() {
    let bench = Workbench::new();
    let row = |sample: usize| {
        let step =
            |at: usize| format!("{:.3},", (((at + sample) * (1 + sample % 2)) as f32 / 3.0).sin());
        (0..32).map(step).collect::<String>() + ["slow\n", "fast\n"][sample % 2]
    };
    bench.put("waves.csv", (0..24).map(row).collect::<String>());
    bench.text("init --data waves.csv --series -o waves.toml");
    let shown = bench.text("train waves.toml --epochs 30 -o waves.model");
    assert!(shown.contains('▁') || shown.contains('█'), "{shown}");
    assert_eq!(bench.json("evaluate waves.model --data waves.csv")["accuracy"], 1.0);
    assert_eq!(bench.json("inspect waves.model")["architecture"]["layers"][0]["window"][0], 1);

    bench.put("flat.toml", "layers = [{ atoms = 4, window = 5 }]");
    bench.fails("train flat.toml --data waves.csv -o flat", &["cannot slide", "[1, 32, 1]"]);
}

#[test]
fn init_writes_a_config_that_starts_from_a_model_of_another_size() {
    let bench = Workbench::new();
    bench.text("train config.toml -o small.model");
    bench.put_stripes("larger", 12);
    bench.text("init --data larger --start-from small.model -o tune.toml");
    let config = String::from_utf8(bench.get("tune.toml")).unwrap();
    assert!(config.contains("start_from = \"small.model\""), "{config}");
    assert_eq!(
        bench.json("train tune.toml --epochs 20 -o large.model")["validation_accuracy"],
        1.0
    );
    bench.fails(
        "init --data larger --start-from small.model -o small.model --force",
        &["small.model"],
    );
}
