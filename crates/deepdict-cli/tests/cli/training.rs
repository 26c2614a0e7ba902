use crate::workbench::{CONFIG, Workbench};

const TRAIN: &str = "train config.toml --output model";

#[test]
fn the_quickstart_learns_the_bundled_digits_and_shows_its_atoms() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let bench = Workbench::new();
    let mut train = bench.command("train --limit 1200 --epochs 2 --output digits.safetensors");
    let output = train.arg(root.join("configs/quickstart.toml")).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let accuracy = text.split_once("Held-out accuracy: ").unwrap().1.split_once('%').unwrap().0;
    assert!(accuracy.parse::<f64>().unwrap() > 70.0 && text.contains("▓▓"), "{text}");
    assert!(bench.get("digits.atoms.png").starts_with(b"\x89PNG"));
}

#[test]
fn the_model_depends_on_the_seed_and_not_on_the_threads() {
    let bench = Workbench::new();
    let model = |flags: &str| {
        let report = bench.json(&format!("{TRAIN} {flags}"));
        let seen =
            report["seconds"].as_f64().unwrap() * report["images_per_second"].as_f64().unwrap();
        assert_eq!((seen.round(), &report["validation_samples"]), (20.0 * 86.0, &10.into()));
        bench.get("model")
    };
    let first = model("--threads 1");
    assert!(first == model("--threads 3") && first != model("--seed 1"));
    assert!(!bench.path("model.checkpoint").exists());
}

#[test]
fn failures_are_explained_and_keep_the_good_model() {
    let bench = Workbench::new();
    bench.text(TRAIN);
    let good = bench.get("model");

    bench.put_stripes("cut", 8);
    bench.put("cut/train-images-idx3-ubyte", &bench.get("cut/train-images-idx3-ubyte")[..999]);
    bench.fails(&format!("{TRAIN} --data cut"), &["train-images-idx3-ubyte", "truncated"]);
    bench.put_stripes("larger", 9);
    bench.fails("evaluate model --data larger", &["9×9×1", "8×8×1"]);
    bench.fails(&format!("{TRAIN} --data mnist"), &["Put these in", "t10k-images-idx3-ubyte.gz"]);
    #[cfg(not(feature = "cuda"))]
    bench.fails(&format!("{TRAIN} --device cuda"), &["no CUDA"]);
    let configs: [(String, &[&str]); 4] = [
        (format!("{CONFIG}input.shape = [9, 9, 1]"), &["8×8×1", "9×9×1"]),
        (CONFIG.replace("0.02", "1e9"), &["diverged", "rate"]),
        (CONFIG.replace("epochs", "epoch"), &["other.toml", "line 2", "`epoch`"]),
        (format!("{CONFIG}[input]\nlabel_colum = 'a'"), &["line 4", "`label_colum`"]),
    ];
    for (config, words) in configs {
        bench.put("other.toml", config);
        bench.fails("train other.toml --data stripes --output model", words);
    }
    assert!(bench.get("model") == good && !bench.path("model.checkpoint").exists());
}

#[test]
fn a_bad_output_is_found_before_the_data_is_read() {
    let bench = Workbench::new();
    bench.fails("train config.toml --data absent --output nowhere/model", &["no folder nowhere"]);
    bench.fails("train config.toml --output stripes", &["cannot write stripes"]);
    bench.fails("train config.toml --output ./config.toml", &["also an input"]);
    bench.fails("train config.toml --output stripes/t10k-labels-idx1-ubyte", &["also an input"]);
    bench.fails("init --data stripes --output config.toml", &["--force"]);
    assert_eq!(bench.command("train").output().unwrap().status.code(), Some(2));
}

#[cfg(unix)]
mod interruptions {
    use super::*;
    use crate::workbench::{assert_failed, signal};
    use std::process::{Child, Stdio};
    use std::time::Duration;

    const LONG: &str = "train config.toml --output model --epochs 1500 --threads 1";

    /// Starts a run, and waits until it has written a checkpoint.
    fn start(bench: &Workbench, flags: &str) -> Child {
        let checkpoint = || std::fs::read(bench.path("model.checkpoint")).ok();
        let (before, mut command) = (checkpoint(), bench.command(&format!("{LONG} {flags}")));
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while checkpoint() == before {
            assert!(child.try_wait().unwrap().is_none(), "the run ended too soon");
            std::thread::sleep(Duration::from_millis(1));
        }
        child
    }

    #[test]
    fn a_run_that_is_killed_and_resumed_gives_the_same_bytes() {
        let bench = Workbench::new();
        bench.text(&LONG.replace("model", "unbroken"));
        for delay in 0..12 {
            let mut child = start(&bench, "--resume --checkpoint-seconds 0");
            std::thread::sleep(Duration::from_micros(700 * delay));
            child.kill().unwrap();
            child.wait().unwrap();
        }
        let mut child = start(&bench, "--resume --checkpoint-seconds 0");
        signal("INT", child.id());
        assert_eq!(child.wait().unwrap().code(), Some(130));

        bench.fails(LONG, &["--resume", "--restart"]);
        bench.fails(&format!("{LONG} --resume --seed 4"), &["seed was 0, is now 4"]);
        bench.fails(&format!("{LONG} --resume --limit 50"), &["samples was 96, is now 50"]);
        bench.fails(&format!("{TRAIN} --resume"), &["epochs was 1500, is now 20"]);
        let report = bench.json(&format!("{LONG} --resume"));
        let seen =
            report["seconds"].as_f64().unwrap() * report["images_per_second"].as_f64().unwrap();
        assert!(seen < 1498.0 * 86.0, "the run started again");
        assert!(bench.get("model") == bench.get("unbroken"));
    }

    #[test]
    fn a_failed_write_leaves_the_last_good_files() {
        const FULL: &str = "trap '' XFSZ; ulimit -f 1";
        let bench = Workbench::new();
        bench.text(TRAIN);
        let good = bench.get("model");
        assert_failed(&bench.after(FULL, &format!("{TRAIN} --seed 1")), &["too large"]);

        let mut child = start(&bench, "--checkpoint-seconds 0");
        let first = bench.get("model.checkpoint");
        while bench.get("model.checkpoint") == first {}
        signal("TERM", child.id());
        assert_eq!(child.wait().unwrap().code(), Some(130));
        let checkpoint = bench.get("model.checkpoint");
        assert_failed(&bench.after(FULL, &format!("{LONG} --resume")), &["too large", "--resume"]);
        assert!(bench.get("model") == good && bench.get("model.checkpoint") == checkpoint);
        // The config, the data, the model, its picture and the checkpoint.
        assert_eq!(bench.path("").read_dir().unwrap().count(), 5);
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn terabytes_are_refused_within_a_gigabyte() {
        let bench = Workbench::new();
        bench.put(
            "stripes/train-images-idx3-ubyte",
            [[0, 0, 8, 3], [0, 0, 99, 0], [0, 0, 99, 0], [0, 0, 99, 0]].concat(),
        );
        bench.put("huge", (1u64 << 42).to_le_bytes());
        for (line, cause) in [(TRAIN, "limit"), ("inspect huge", "header")] {
            assert_failed(
                &bench.after("ulimit -v 1000000", &format!("{line} --threads 2")),
                &[cause],
            );
        }
    }
}
