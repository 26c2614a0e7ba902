//! Inputs that stay in their files.

use crate::workbench::{Workbench, stripes};
use deepdict_core::{Dictionary, Matrix, random};
use deepdict_data::{write_matrix, write_npy};

const CODER: &str = "--coder omp --nonzeros 2";

/// A workbench with atoms `d.npy`, and signals both as `x.npy` and in `shards/`.
fn setup() -> (Workbench, Matrix) {
    let (bench, signals) = (Workbench::new(), random::gaussian(300, 12, &mut random::stream(1, 0)));
    write_matrix(bench.path("x.npy"), &signals).unwrap();
    write_matrix(bench.path("d.npy"), Dictionary::<f32>::random(20, 12, 2).unwrap().atoms())
        .unwrap();
    std::fs::create_dir(bench.path("shards")).unwrap();
    for shard in 0..12 {
        let rows = signals.view().slice(25 * shard..25 * (shard + 1));
        write_matrix(bench.path(&format!("shards/{shard}.npy")), rows).unwrap();
    }
    (bench, signals)
}

/// Runs `line` with each of the `inputs` in place of `INPUT`, and compares what it writes.
#[track_caller]
fn assert_alike(bench: &Workbench, line: &str, inputs: &[&str], output: &str) {
    let written = |input: &&str| {
        bench.text(&format!("{} --output {output}", line.replace("INPUT", input)));
        bench.get(output)
    };
    let all: Vec<_> = inputs.iter().map(written).collect();
    assert!(all.iter().all(|bytes| *bytes == all[0]), "{line}");
}

#[test]
fn signals_give_the_same_bytes_from_memory_a_file_and_shards() {
    let (bench, inputs) = (setup().0, ["x.npy", "x.npy --memory 0", "shards", "shards --memory 0"]);
    for output in ["a.npy", "a.npz"] {
        assert_alike(&bench, &format!("encode INPUT --dictionary d.npy {CODER}"), &inputs, output);
    }
    for method in ["online", "mod", "ksvd"] {
        let line = format!("learn INPUT --method {method} --atoms 9 {CODER}");
        assert_alike(&bench, &line, &inputs, "e.npy");
    }
}

#[test]
fn a_failure_part_way_keeps_the_old_output_and_outputs_stay_out_of_shards() {
    let (bench, _) = setup();
    let encode = format!("encode shards --memory 0 --dictionary d.npy {CODER} --output");
    bench.fails(&format!("{encode} shards/codes.npy"), &["shards/codes.npy"]);
    write_npy(bench.path("shards/12.npy"), &[1, 12], &[f32::INFINITY; 12]).unwrap();
    bench.put("a.npy", "old");
    let files = || bench.path("").read_dir().unwrap().count();
    let before = files();
    bench.fails(&format!("{encode} a.npy"), &["12.npy", "row 0, column 0"]);
    assert_eq!((bench.get("a.npy"), files()), (b"old".to_vec(), before));
}

#[test]
fn models_train_and_run_alike_on_samples_that_stay_in_files() {
    let bench = Workbench::new();
    for sample in 0..96 {
        let image = [b"P5 8 8 255\n".to_vec(), stripes(sample, 8).collect()].concat();
        bench.put(&format!("photos/{}/{sample}.pgm", sample % 2), image);
    }
    let photos = ["photos", "photos --memory 0"];
    assert_alike(&bench, "train config.toml --data INPUT", &photos, "model");
    assert_alike(&bench, "predict model --data INPUT", &photos, "p.csv");

    let pixels: Vec<u8> = (0..96).flat_map(|sample| stripes(sample, 8)).collect();
    std::fs::create_dir(bench.path("shards")).unwrap();
    write_npy(bench.path("x.npy"), &[96, 8, 8], &pixels).unwrap();
    write_npy(bench.path("shards/a.npy"), &[90, 8, 8], &pixels[..90 * 64]).unwrap();
    write_npy(bench.path("shards/b.npy"), &[6, 8, 8], &pixels[90 * 64..]).unwrap();
    let arrays = ["stripes", "x.npy --memory 0", "shards", "shards --memory 0"];
    assert_alike(&bench, "predict model --data INPUT", &arrays, "p.csv");
    assert_alike(&bench, "transform model --data INPUT", &arrays, "t.npy");
    assert_alike(&bench, "transform model --layer 1 --data INPUT", &arrays, "t.npz");
    bench.fails("transform model --data shards --output shards/t.npy", &["among its files"]);

    bench.put("photos/1/95.pgm", b"P5 8 8 255\ncut");
    bench.fails("train config.toml --data photos --memory 0 --output model", &["95.pgm"]);
}

/// A file of zeros takes no room on the disk.
#[cfg(target_os = "linux")]
fn put_zeros(bench: &Workbench, gibibytes: u64) {
    let shape = format!("({}, 4096)", gibibytes << 16);
    let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}");
    bench
        .put("x.npy", [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:<118}").as_bytes()].concat());
    let file = std::fs::File::options().write(true).open(bench.path("x.npy")).unwrap();
    file.set_len(128 + (gibibytes << 30)).unwrap();
    write_npy(bench.path("d.npy"), &[4096], &[1f32; 4096]).unwrap();
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_larger_than_the_memory_allowed_is_encoded() {
    let bench = Workbench::new();
    put_zeros(&bench, 1);
    let line = format!("encode x.npy --dictionary d.npy {CODER} --threads 2 --output a.npz");
    let output = bench.after("ulimit -d 300000", &line);
    assert!(output.stdout.starts_with("Wrote 65536 × 1".as_bytes()), "{output:?}");
}

#[cfg(target_os = "linux")]
#[test]
fn neither_an_interruption_nor_a_hang_up_leaves_a_draft() {
    let bench = Workbench::new();
    put_zeros(&bench, 30);
    let files = || bench.path("").read_dir().unwrap().count();
    let (before, line) = (files(), format!("encode x.npy --dictionary d.npy {CODER} -o a.npy"));
    for name in ["INT", "HUP"] {
        let mut child = bench.command(&line).stderr(std::process::Stdio::null()).spawn().unwrap();
        // The draft has no name, but is among the process's open files.
        let open = std::path::PathBuf::from(format!("/proc/{}/fd", child.id()));
        let is_draft = |file: std::fs::DirEntry| {
            let name = file.path().read_link().unwrap_or_default();
            let is_written = file.path().metadata().is_ok_and(|about| about.len() > 0);
            is_written
                && name.parent() == Some(&bench.path("").canonicalize().unwrap())
                && name.extension().is_none()
        };
        while !open.read_dir().unwrap().flatten().any(is_draft) {
            assert!(child.try_wait().unwrap().is_none(), "the command ended too soon");
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        crate::workbench::signal(name, child.id());
        let code = child.wait().unwrap().code();
        assert!(code == Some(130) || name == "HUP" && code.is_none(), "{code:?}");
        assert_eq!(files(), before);
    }
}
