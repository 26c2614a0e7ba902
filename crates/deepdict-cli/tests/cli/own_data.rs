use crate::workbench::{Workbench, stripes};
use deepdict_data::{read_array, read_matrix, write_npy};
use serde_json::json;

fn put_photo(bench: &Workbench, name: &str, sample: usize, side: usize) {
    bench.put(
        name,
        format!("P5 {side} {side} 255\n").bytes().chain(stripes(sample, side)).collect::<Vec<_>>(),
    );
}

#[test]
fn a_folder_of_images_becomes_a_model_in_two_commands() {
    let bench = Workbench::new();
    for sample in 0..40 {
        let class = ["upright", "=level"][sample % 2];
        put_photo(&bench, &format!("photos/{class}/{sample}.PGM"), sample, [8, 8, 12][sample % 3]);
    }
    bench.text("init --data photos --output photos.toml");
    bench.text("train photos.toml --epochs 20 --output model");

    // Alone, "upright" is class 0 of this folder, but class 1 of the model.
    put_photo(&bench, "new/upright/a.pgm", 50, 16);
    assert_eq!(bench.json("evaluate model --data new")["accuracy"], 1.0);
    put_photo(&bench, "new/upright/b.pgm", 51, 16);
    put_photo(&bench, "new/other/c.pgm", 52, 16);
    let report = bench.json("evaluate model --data new");
    assert_eq!(report["confusion"], json!([[0, 0, 0], [1, 1, 0], [0, 1, 0]]));
    let upright =
        json!({ "name": "upright", "samples": 2, "precision": 0.5, "recall": 0.5, "f1": 0.5 });
    assert_eq!((&report["accuracy"], &report["classes"][1]), (&json!(1.0 / 3.0), &upright));
    bench.fails("evaluate model --data stripes", &["\"0\"", "\"=level\""]);

    bench.text("predict model --data new/upright/b.pgm --output out.csv");
    assert!(bench.get("out.csv").starts_with(b"file,class,score\nnew/upright/b.pgm,'=level,0."));
}

#[test]
fn a_spreadsheet_becomes_a_model_in_two_commands() {
    let bench = Workbench::new();
    let row = |at: usize| {
        format!("n{at};{},5;0,00{};{}\r\n", at * 7 % 90, at % 2 * 5 + at % 3, [-1, 7][at % 2])
    };
    bench.put(
        "in/my.csv",
        format!(
            "\u{feff}Export;;;\r\nname;noise;hint;état\r\n{}",
            (0..60).map(row).collect::<String>()
        ),
    );
    bench.fails(
        "init --data in/my.csv --label-column état",
        &["line 3", "\"name\"", "--ignore-columns"],
    );
    bench.fails("init --data in/my.csv", &["only once", "--label-column"]);
    bench.text(
        "init --data in/my.csv --label-column état --ignore-columns name --output in/my.toml",
    );
    bench.text("train in/my.toml --output model");
    assert_eq!(bench.json("evaluate model --data in/my.csv")["accuracy"], 1.0);
    bench.put("new.tsv", "Hint\tNoise\n0.006\t10\n0.001\t80\n");
    let text = bench.text("predict model --data new.tsv");
    assert!(text.starts_with("row,class,score\n0,7,0.") && text.contains("\n1,-1,0."), "{text}");
    bench.fails("predict model --data new.tsv --output new.tsv", &["also an input"]);
}

#[test]
fn arrays_are_coded_by_the_stored_layers() {
    let bench = Workbench::new();
    let pixels: Vec<u8> = (0..40).flat_map(|sample| stripes(sample, 8)).collect();
    write_npy(bench.path("x.npy"), &[40, 8, 8], &pixels).unwrap();
    write_npy(bench.path("y.npy"), &[40], &[0i64, 1].repeat(20)).unwrap();
    bench.text("init --data x.npy --labels y.npy --output arrays.toml");
    bench.text("train arrays.toml --epochs 20 --output model");
    assert_eq!(bench.json("evaluate model --data stripes --limit 30")["accuracy"], 1.0);

    let codes = |data: &str| {
        bench.text(&format!(
            "transform model --data {data} --limit 40 --layer 1 --output codes.npy"
        ));
        read_matrix::<f32>(bench.path("codes.npy")).unwrap()
    };
    let first = codes("x.npy");
    assert_eq!((first.rows(), first.columns()), (40, 8 * 8 * 16));
    assert!(first == codes("stripes") && first.values().iter().all(|&code| code >= 0.0));
    bench.fails("transform model --data x.npy --layer 3 --output codes.npy", &["from 1 to 2"]);

    let report = bench.json("inspect model --output atoms");
    assert_eq!(report["dictionary_weights"], 9 * 16 + 9 * 16 * 96);
    assert_eq!(read_array(bench.path("atoms/layer-2.npy")).unwrap().shape(), [96, 9 * 16]);
}

#[test]
fn every_command_has_examples_and_completes() {
    let bench = Workbench::new();
    let (help, script) = (bench.text("--help"), bench.text("completions bash"));
    let listed = help.split_once("Commands:\n").unwrap().1.lines();
    let names: Vec<&str> = listed.map_while(|line| line.split_whitespace().next()).collect();
    assert!(names.contains(&"train"));
    for name in names.into_iter().filter(|&name| name != "help") {
        assert!(
            bench.text(&format!("{name} --help")).contains(&format!("  deepdict {name} ")),
            "{name}"
        );
        assert!(script.contains(&format!("deepdict,{name})")), "{name}");
    }
}
