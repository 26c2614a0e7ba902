//! Centred dictionaries, `inspect` of a dictionary, and the checkpoints of `learn`.

use crate::workbench::Workbench;
use deepdict_core::{Dictionary, Matrix, linalg, random};
use deepdict_data::{read_matrix, read_mean, write_dictionary, write_matrix};
use serde_json::json;

#[test]
fn the_mean_is_stored_taken_off_and_put_back() {
    let bench = Workbench::new();
    // A line that misses the origin, so one atom fits it only once it is centred.
    let signals = Matrix::from_fn(101, 3, |row, at| {
        [10.0, -20.0, 5.0][at] + (row as f32 - 50.0) * [0.3, 0.4, 0.0][at]
    });
    write_matrix(bench.path("x.npy"), &signals).unwrap();
    const CODER: &str = "--coder omp --nonzeros 1";
    let learn = format!("learn x.npy --method online {CODER}");
    bench.fails(&format!("{learn} --atoms 1 --centre -o d.npy"), &["mean", ".safetensors"]);
    let plain = bench.json(&format!("{learn} --atoms 1 -o plain.safetensors"));
    assert!(plain["variance_explained"].as_f64() < Some(0.9));
    assert_eq!(read_mean(bench.path("plain.safetensors"), 3).unwrap(), None);

    bench.text(&format!("{learn} --atoms 1 --centre -o first.safetensors"));
    bench.text(&format!("{learn} --atoms 1 --centre --memory 0 -o streamed.safetensors"));
    assert!(bench.get("first.safetensors") == bench.get("streamed.safetensors"));
    bench.fails(&format!("{learn} --start first.safetensors -o d.npy"), &["mean"]);
    bench.text(&format!("{learn} --start first.safetensors -o d.safetensors"));
    let mean = read_mean(bench.path("d.safetensors"), 3).unwrap().unwrap();
    assert!(mean.iter().zip([10.0, -20.0, 5.0]).all(|(a, b)| (a - b).abs() < 1e-5), "{mean:?}");

    for line in
        ["encode x.npy --dictionary d.safetensors -o a.npy", "inspect d.safetensors --data x.npy"]
    {
        assert!(
            bench.json(&format!("{line} {CODER}"))["variance_explained"].as_f64() > Some(0.9999)
        );
    }
    bench.text("decode a.npy --dictionary d.safetensors -o back.npy");
    let back = read_matrix::<f32>(bench.path("back.npy")).unwrap();
    assert!(back.values().iter().zip(signals.values()).all(|(a, b)| (a - b).abs() < 1e-3));
}

#[test]
fn missing_values_count_in_no_mean() {
    let bench = Workbench::new();
    bench.put("x.csv", "p,q\n1,\n2,10\n6,30\n");
    bench.text("learn x.csv --missing --centre --method mod --atoms 1 --coder omp --nonzeros 1 -o d.safetensors");
    assert_eq!(read_mean(bench.path("d.safetensors"), 2).unwrap(), Some(vec![3.0, 20.0]));
}

#[test]
fn inspect_gives_each_atoms_frequency_neighbour_and_top_rows() {
    let bench = Workbench::new();
    let atoms =
        Matrix::from_rows(&[[2.0f32, 0.0, 0.0], [0.0, 1.0, 0.0], [-0.6, 0.0, 0.8]]).unwrap();
    write_dictionary(bench.path("d.safetensors"), atoms.view(), None).unwrap();
    bench.put("x.csv", "2,0,0\n0,5,0\n-8,0,0\n4,0,0\n");
    let line = "inspect d.safetensors --data x.csv --coder omp --nonzeros 1 --top 2";
    let atoms = &bench.json(&format!("{line} -o atoms.csv"))["atoms"];
    let field = |name| json!([0, 1, 2].map(|atom| &atoms[atom][name]));
    assert_eq!(field("frequency"), json!([0.75, 0.25, 0.0]));
    assert_eq!(field("nearest"), json!([2, 0, 0]));
    assert_eq!(field("top_rows"), json!([[2, 3], [1], []]));
    assert_eq!(field("top_codes"), json!([[-4.0, 2.0], [5.0], []]));
    let table = String::from_utf8(bench.get("atoms.csv")).unwrap();
    assert_eq!(
        table.lines().next(),
        Some("atom,nearest,cosine,frequency,row_1,code_1,row_2,code_2")
    );
    assert_eq!(table.lines().last(), Some("2,0,-0.600000,0,,,,"));
    assert!(bench.text(line).contains("75.00%"));
    bench.fails("inspect d.safetensors --data x.csv", &["--coder"]);
    bench.fails(&format!("{line} -o x.csv"), &["also an input"]);
    bench.text("train config.toml --epochs 1 -o model.safetensors");
    bench.fails("inspect model.safetensors --data stripes --top 3", &["this is a model"]);
}

#[test]
fn the_nearest_of_many_atoms_are_those_of_a_plain_search() {
    let (bench, dictionary) = (Workbench::new(), Dictionary::<f64>::random(900, 5, 0).unwrap());
    write_matrix(bench.path("d.npy"), dictionary.atoms()).unwrap();
    let (report, atoms) = (bench.json("inspect d.npy"), dictionary.atoms());
    for atom in 0..900 {
        let size = |other: &usize| linalg::dot(atoms.row(atom), atoms.row(*other)).abs();
        let nearest =
            (0..900).filter(|&other| other != atom).max_by(|a, b| size(a).total_cmp(&size(b)));
        assert_eq!(report["atoms"][atom]["nearest"], json!(nearest));
    }
}

#[cfg(unix)]
#[test]
fn learning_that_is_killed_and_resumed_gives_the_same_bytes() {
    use std::process::Stdio;
    const LEARN: &str = "learn x.npy --method online --atoms 20 --coder omp --nonzeros 2 --iterations 3000 --centre";
    let (bench, line) = (Workbench::new(), format!("{LEARN} -o d.safetensors"));
    let signals: Matrix = random::gaussian(1000, 10, &mut random::stream(3, 0));
    write_matrix(bench.path("x.npy"), &signals).unwrap();
    bench.text(&format!("{LEARN} -o unbroken.safetensors"));
    let checkpoint = || std::fs::read(bench.path("d.safetensors.checkpoint")).ok();
    for (signal, code) in [("KILL", None), ("INT", Some(130))] {
        let mut command = bench.command(&format!("{line} --resume --checkpoint-seconds 0"));
        let (before, mut child) = (checkpoint(), command.stderr(Stdio::null()).spawn().unwrap());
        while checkpoint() == before {
            assert!(child.try_wait().unwrap().is_none(), "the run ended too soon");
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        crate::workbench::signal(signal, child.id());
        assert_eq!(child.wait().unwrap().code(), code);
    }
    bench.fails(&line, &["--resume", "--restart"]);
    bench.fails(&format!("{line} --resume --seed 4"), &["d.safetensors.checkpoint", "seed was 0"]);
    bench.text(&format!("{line} --resume"));
    assert!(
        bench.get("d.safetensors") == bench.get("unbroken.safetensors") && checkpoint().is_none()
    );

    bench.put("d.safetensors.checkpoint", "someone's notes");
    bench.fails(&format!("{line} --restart"), &["kept"]);
}
