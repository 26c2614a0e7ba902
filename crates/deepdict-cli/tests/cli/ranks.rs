//! Runs under `mpirun`. Those that need MPI use two ranks over shared memory.

use crate::workbench::{Workbench, assert_failed};

#[test]
fn copies_that_cannot_share_their_work_are_refused() {
    let bench = Workbench::new();
    let launched = |line| bench.command(line).env("OMPI_COMM_WORLD_SIZE", "2").output().unwrap();
    assert_failed(&launched("init --data stripes -o new.toml"), &["only learn and train"]);
    if !cfg!(feature = "mpi") {
        assert_failed(&launched("train config.toml -o model"), &["--features mpi"]);
    }
    assert_eq!(bench.path("").read_dir().unwrap().count(), 2);
}

#[test]
fn a_command_typed_in_a_slurm_shell_is_one_process() {
    let bench = Workbench::new();
    let in_step = |task| {
        let step = [("SLURM_STEP_NUM_TASKS", "4"), ("PMI_SIZE", "4"), ("SLURM_PTY_PORT", "1")];
        bench.command("init --data stripes").envs(step).env("SLURM_PROCID", task).output().unwrap()
    };
    assert!(in_step("0").status.success());
    // An srun within that shell passes the port on to its tasks.
    assert_failed(&in_step("1"), &["only learn and train"]);
}

#[cfg(all(feature = "mpi", unix))]
mod mpi {
    use crate::workbench::{Workbench, signal};
    use deepdict_core::{Matrix, linalg, random};
    use deepdict_data::{read_matrix, write_matrix};
    use serde_json::Value;
    use std::process::{Command, Stdio};

    const LEARN: &str = "learn x.npy --atoms 20 --coder omp --nonzeros 2 --output atoms.npy";

    /// Runs `line` on two ranks, each after some shell `setup` that knows its `$RANK`.
    fn mpirun(bench: &Workbench, setup: &str, line: &str) -> Command {
        let mut command = bench.inside("mpirun");
        command.args(["-n", "2", "--oversubscribe", "--allow-run-as-root", "--timeout", "120"]);
        command.args(["--mca", "pml", "ob1", "--mca", "btl", "self,vader"]);
        command.args(["--mca", "oob_tcp_if_include", "lo", "--mca", "mpi_yield_when_idle", "1"]);
        let script = format!("RANK=$OMPI_COMM_WORLD_RANK; {setup}; exec \"$0\" {line}");
        command.args(["sh", "-c", &script, env!("CARGO_BIN_EXE_deepdict")]).stdin(Stdio::null());
        command
    }

    /// The one object that the whole job prints.
    #[track_caller]
    fn json(bench: &Workbench, line: &str) -> Value {
        let output = mpirun(bench, ":", &format!("{line} --json")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    fn with_signals() -> Workbench {
        let signals: Matrix<f64> = random::gaussian(1001, 10, &mut random::stream(3, 0));
        let bench = Workbench::new();
        write_matrix(bench.path("x.npy"), &signals).unwrap();
        bench
    }

    #[test]
    fn two_ranks_learn_one_process_s_dictionary() {
        let bench = with_signals();
        let atoms = || read_matrix::<f64>(bench.path("atoms.npy")).unwrap().into_values();
        for method in ["mod", "online"] {
            let line = format!("{LEARN} --method {method}");
            json(&bench, &line);
            let mut gaps = atoms();
            bench.text(&line);
            linalg::add_scaled(&mut gaps, -1.0, &atoms());
            assert!(linalg::norm(&gaps) < 1e-9, "{method}");
        }
    }

    #[test]
    fn an_error_on_any_rank_ends_the_job_and_shows_once() {
        let bench = with_signals();
        bench.put("greedy.toml", "method = 'greedy'\nlayers = [{ atoms = 4 }]");
        let cases = [
            (":", format!("{LEARN} --method ksvd"), "for K-SVD"),
            (":", "train greedy.toml --data stripes -o model".into(), "in one process"),
            ("[ $RANK = 1 ] && cd stripes", format!("{LEARN} --method mod"), "rank 1: x.npy"),
        ];
        for (setup, line, cause) in cases {
            let output = mpirun(&bench, setup, &line).output().unwrap();
            let message = String::from_utf8_lossy(&output.stderr);
            assert_eq!(output.status.code(), Some(1), "{message}");
            assert_eq!(message.matches(cause).count(), 1, "{message}");
        }
        assert!(!bench.path("atoms.npy").exists() && !bench.path("model").exists());
    }

    #[test]
    fn a_rank_that_dies_or_is_interrupted_ends_the_job_which_then_resumes() {
        const TRAIN: &str = "train config.toml --epochs 600 --resume --output";
        let bench = Workbench::new();
        let checkpoint = || std::fs::read(bench.path("model.checkpoint")).ok();
        for (name, code) in [("KILL", 137), ("INT", 130)] {
            let line = format!("{TRAIN} model --checkpoint-seconds 0");
            let mut job = mpirun(&bench, "echo $$ > pid$RANK", &line);
            let mut job = job.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            for _ in 0..3 {
                let before = checkpoint();
                while checkpoint() == before {
                    assert!(job.try_wait().unwrap().is_none(), "the run ended too soon");
                    std::thread::sleep(std::time::Duration::from_millis(1));
                }
            }
            signal(name, String::from_utf8(bench.get("pid1")).unwrap().trim().parse().unwrap());
            assert_eq!(job.wait().unwrap().code(), Some(code));
            assert!(!bench.path("model").exists());
        }
        let report = json(&bench, &format!("{TRAIN} model"));
        let number = |name: &str| report[name].as_f64().unwrap();
        assert!(number("seconds") * number("images_per_second") < 600.0 * 86.0 - 16.0);
        assert_eq!(bench.json("evaluate model --data stripes")["accuracy"], 1.0);
        assert!(!bench.path("model.checkpoint").exists());
    }
}
