use crate::workbench::Workbench;

#[test]
fn inspect_measures_every_layer_and_draws_deep_atoms() {
    let bench = Workbench::new();
    let layers = "[{ atoms = 6 }, { atoms = 20, l1 = 3.0 }, { atoms = 4, kind = 'convolution' }]";
    bench.put("deep.toml", format!("data = 'stripes'\nlayers = {layers}\ntraining.epochs = 2"));
    bench.text("train deep.toml -o model");
    let report = bench.json("inspect model --data stripes --limit 40 -o atoms");
    let [first, sparse, convolution] = [0, 1, 2].map(|layer| &report["health"][layer]);
    assert_eq!(report["samples"], 40);
    assert!(first["sparsity"].as_f64() < sparse["sparsity"].as_f64());
    assert!(first["energy_kept"].as_f64() > sparse["energy_kept"].as_f64());
    assert!(convolution["energy_kept"].is_null() && convolution["condition"].is_null());
    assert_eq!(
        ["2", "3"].map(|n| bench.path(&format!("atoms/layer-{n}.png")).exists()),
        [true, false]
    );
    assert!(bench.text("inspect model --data stripes").contains("dead atoms"));
    bench.put_stripes("larger", 12);
    bench.fails("inspect model --data larger", &["larger", "12×12×1"]);
}
