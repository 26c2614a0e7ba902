//! `learn`, `encode`, `knn` and `denoise`, against the libraries and planted answers.

use crate::workbench::Workbench;
use deepdict_coders::{AnyCoder, Coder, ElasticNet, Fista, LeastSquares, Omp, Rule};
use deepdict_core::{Dictionary, Matrix, Shape, random};
use deepdict_data::{Picture, read_array, read_image, read_labels, read_matrix};
use deepdict_data::{write_image, write_matrix, write_npy};
use deepdict_learners::{Ksvd, Mod, Online, Start};
use serde_json::Value;

/// A workbench with signals `x.npy` and atoms `d.npy`.
fn setup() -> (Workbench, Matrix, Dictionary) {
    let (bench, signals) = (Workbench::new(), random::gaussian(300, 12, &mut random::stream(1, 0)));
    let dictionary = Dictionary::random(20, 12, 2).unwrap();
    write_matrix(bench.path("x.npy"), &signals).unwrap();
    write_matrix(bench.path("d.npy"), dictionary.atoms()).unwrap();
    (bench, signals, dictionary)
}

fn matrix(bench: &Workbench, name: &str) -> Matrix {
    read_matrix(bench.path(name)).unwrap()
}

#[test]
fn encode_gives_each_coders_codes() {
    let (bench, signals, dictionary) = setup();
    let coders: [(&str, AnyCoder); 5] = [
        ("omp --nonzeros 3", Omp::nonzeros(3).into()),
        ("ormp --max-residual 1.5", Omp::max_residual(1.5).rule(Rule::ErrorReduction).into()),
        ("elastic-net --l1 0.5 --nonnegative", ElasticNet::new(0.5).nonnegative(true).into()),
        (
            "fista --l1 0.5 --l2 0.1 --tolerance 1e-3",
            Fista::new(0.5).l2(0.1).tolerance(1e-3).into(),
        ),
        ("least-squares --l2 2", LeastSquares::new().l2(2.0).into()),
    ];
    for (flags, coder) in coders {
        let report =
            bench.json(&format!("encode x.npy --dictionary d.npy --coder {flags} -o a.npy"));
        let codes = coder.prepare(&dictionary).unwrap().encode(&signals).unwrap();
        assert_eq!(matrix(&bench, "a.npy"), codes.to_dense(), "{flags}");
        assert_eq!(report["nonzeros"], codes.values().len() as f64 / 300.0);
    }
    bench.json("encode x.npy --dictionary d.npy --coder omp --nonzeros 3 --output a.npz");
    assert!(bench.get("a.npz").starts_with(b"PK"));
}

#[test]
fn encode_keeps_double_precision_and_skips_missing_values() {
    let (bench, _, dictionary) = setup();
    let mut signal = dictionary.atoms().slice(7..8).cast::<f64>();
    signal.values_mut().iter_mut().for_each(|value| *value *= 1e100);
    signal.values_mut()[2] = f64::NAN;
    write_npy(bench.path("one.npy"), &[12], signal.values()).unwrap();
    bench.json("encode one.npy --dictionary d.npy --missing --coder omp --nonzeros 1 -o a.npy");
    let codes = read_matrix::<f64>(bench.path("a.npy")).unwrap();
    assert!((codes.row(0)[7] / 1e100 - 1.0).abs() < 1e-12);
}

#[test]
fn learn_gives_each_methods_atoms() {
    let ((bench, signals, dictionary), coder) = (setup(), Omp::nonzeros(2));
    let (signals, start) = (&signals, &dictionary);
    let runs = [
        ("ksvd --atoms 9 --seed 4", Ksvd::new(9, coder).seed(4).fit(signals)),
        ("exact-ksvd --start d.npy", Ksvd::new(20, coder).exact().start(start).fit(signals)),
        (
            "mod --atoms 5 --singular-start",
            Mod::new(5, coder).start(Start::SingularVectors).fit(signals),
        ),
        (
            "online --atoms 9 --batch 40 --iterations 7",
            Online::new(9, coder).batch(40).iterations(7).fit(signals),
        ),
    ];
    for (flags, expected) in runs {
        let report =
            bench.json(&format!("learn x.npy --coder omp --nonzeros 2 -o e.npy --method {flags}"));
        let expected = expected.unwrap();
        assert_eq!(matrix(&bench, "e.npy").values(), expected.atoms().values(), "{flags}");
        assert_eq!(report["history"], Value::from(expected.history));
    }
}

#[test]
fn knn_writes_the_labels_as_they_were_given() {
    let (bench, ..) = setup();
    let numbers: Vec<i64> = (0..300).map(|row| row % 7 * 100 - 5).collect();
    write_npy(bench.path("y.npy"), &[300], &numbers).unwrap();
    bench.json("knn x.npy --train x.npy --labels y.npy -k 2 --output p.npy");
    assert_eq!(bench.get("p.npy"), bench.get("y.npy"));

    let names = format!("label\n{}", "cat\nżółw\n".repeat(150));
    bench.put("y.csv", names);
    bench.json("knn x.npy --train x.npy --labels y.csv -k 1 --metric cosine --output p.npy");
    assert_eq!(
        read_labels(bench.path("p.npy")).unwrap(),
        read_labels(bench.path("y.csv")).unwrap()
    );
}

#[test]
fn denoise_cleans_pictures_and_arrays() {
    let (bench, shape) = (Workbench::new(), Shape::new(40, 50, 3));
    let clean: Vec<f32> = (0..shape.size()).map(|at| [0.3, 0.7][at / 3 % 50 / 25]).collect();
    let mut generator = random::stream(0, 0);
    let noisy: Vec<f32> =
        clean.iter().map(|x| x + 0.05 * random::normal(&mut generator) as f32).collect();
    let is_clean = |values: &[f32]| {
        let error: f32 = values.iter().zip(&clean).map(|(a, b)| (a - b).powi(2)).sum();
        values.len() == clean.len() && (error / clean.len() as f32).sqrt() < 0.02
    };
    write_npy(bench.path("n.npy"), &[40, 50, 3], &noisy).unwrap();
    bench.json("denoise n.npy --sigma 0.05 --output c.npy");
    assert_eq!(read_array(bench.path("c.npy")).unwrap().shape(), [40, 50, 3]);
    assert!(is_clean(matrix(&bench, "c.npy").values()));

    let alpha = Some(vec![1.0; shape.positions()]);
    write_image(bench.path("n.png"), &Picture { alpha, ..Picture::new(shape, noisy) }).unwrap();
    let sigma = bench.json("denoise n.png --output c.png")["sigma"].as_f64().unwrap();
    assert!((sigma / (0.05 * 255.0) - 1.0).abs() < 0.1, "{sigma}");
    let picture = read_image(bench.path("c.png")).unwrap();
    assert!(is_clean(&picture.values) && picture.alpha.is_some());
}

#[test]
fn mistakes_are_named_and_write_nothing() {
    let (bench, signals, dictionary) = setup();
    write_matrix(bench.path("t.npy"), &dictionary.atoms().transposed()).unwrap();
    let spoiled = Matrix::from_fn(3, 12, |i, j| if (i, j) == (2, 5) { f32::NAN } else { 1.0 });
    write_matrix(bench.path("nan.npy"), &spoiled).unwrap();
    write_npy(bench.path("y.npy"), &[20], &[1; 20]).unwrap();
    let mistakes = [
        ("encode x.npy --dictionary t.npy --coder omp --nonzeros 2", "transposing"),
        (
            "encode nan.npy --dictionary d.npy --coder omp --nonzeros 2",
            "nan.npy: values: row 2, column 5",
        ),
        ("encode x.npy --dictionary d.npy --coder omp --nonzeros 2 --l1 1", "does not apply"),
        ("encode x.npy --dictionary d.npy --coder omp", "--nonzeros or --max-residual"),
        ("encode x.npy --dictionary d.npy --coder fista", "needs --l1"),
        ("encode x.npy --dictionary d.npy --coder elastic-net --l1 -1", "l1 is -1"),
        ("learn x.npy --method mod --atoms 4 --coder fista --l1 1e3", "nothing was learned"),
        ("learn x.npy --method mod --atoms 4 --start d.npy --coder least-squares", "found 20"),
        ("knn x.npy --train x.npy --labels y.npy", "y.npy: there are 20 labels"),
        ("knn x.npy --train d.npy --labels y.npy -k 21", "k is 21"),
        ("denoise y.npy", "height × width"),
        ("denoise x.npy --sigma -3", "--sigma is -3"),
    ];
    for (line, words) in mistakes {
        bench.fails(&format!("{line} --output out.npy"), &[words]);
        assert!(!bench.path("out.npy").exists());
    }
    bench.fails("encode x.npy --dictionary d.npy --coder least-squares -o x.npy", &["an input"]);
    assert_eq!(matrix(&bench, "x.npy"), signals);
}

#[test]
fn learn_takes_missing_values_and_nonnegative_atoms_and_says_why_it_stopped() {
    let (bench, mut values) = (Workbench::new(), setup().1.into_values());
    values.iter_mut().step_by(7).for_each(|value| *value = f32::NAN);
    write_npy(bench.path("x.npy"), &[300, 12], &values).unwrap();
    let line = "learn x.npy --method ksvd --atoms 4 --coder omp --nonzeros 2 -o d.npy";
    bench.fails(line, &["x.npy", "NaN"]);
    let report = bench.json(&format!("{line} --missing --nonnegative-atoms"));
    assert_eq!(report["stop"], "levelled");
    assert!(read_matrix::<f32>(bench.path("d.npy")).unwrap().values().iter().all(|&x| x >= 0.0));
    assert!(
        bench.text(&format!("{line} --missing --iterations 2")).contains("Stopped because it ran")
    );
}

#[test]
fn safetensors_serve_as_signals_atoms_and_codes() {
    let (bench, signals, _) = setup();
    std::fs::create_dir(bench.path("shards")).unwrap();
    for (name, rows) in [("shards/1.safetensors", 0..100), ("shards/2.safetensors", 100..300)] {
        write_matrix(bench.path(name), signals.view().slice(rows)).unwrap();
    }
    let (coder, method) = ("--coder omp --nonzeros 2", "--method mod --atoms 9 --iterations 2");
    for (data, kind) in [("x.npy", "npy"), ("shards", "safetensors")] {
        bench.text(&format!("learn {data} {method} {coder} -o atoms.{kind}"));
        bench.text(&format!("encode {data} --dictionary atoms.{kind} {coder} -o codes.{kind}"));
    }
    assert_eq!(matrix(&bench, "codes.safetensors"), matrix(&bench, "codes.npy"));

    let learn = format!("learn shards {method} {coder} -o");
    bench.text(&format!("{learn} atoms.safetensors"));
    bench.fails(&format!("{learn} shards/atoms.safetensors"), &["among its files"]);
    bench.put("g.toml", "method = 'greedy'\ndata = 'x.npy'\nlayers = [{ atoms = 4 }]\n");
    bench.text("train g.toml -o model.safetensors");
    bench.fails(&format!("{learn} model.safetensors"), &["is a model"]);
}
