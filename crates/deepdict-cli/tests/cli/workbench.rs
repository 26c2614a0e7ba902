//! A temporary folder with small data sets, in which the command runs.

use serde_json::Value;
use std::path::PathBuf;
use std::process::{Command, Output};

pub const CONFIG: &str =
    "layers = [{ atoms = 6, stride = 2 }]\ntraining = { epochs = 20, batch = 16, rate = 0.02 }\n";

pub struct Workbench(tempfile::TempDir);

impl Workbench {
    /// Holds `config.toml`, and 96 striped images as IDX files in `stripes/`.
    pub fn new() -> Self {
        let bench = Self(tempfile::tempdir().unwrap());
        bench.put("config.toml", format!("data = 'stripes'\n{CONFIG}"));
        bench.put_stripes("stripes", 8);
        bench
    }

    pub fn put_stripes(&self, folder: &str, side: u8) {
        let (mut images, mut labels) = (
            vec![0, 0, 8, 3, 0, 0, 0, 96, 0, 0, 0, side, 0, 0, 0, side],
            vec![0, 0, 8, 1, 0, 0, 0, 96],
        );
        for sample in 0..96 {
            images.extend(stripes(sample, side.into()));
            labels.push(sample as u8 % 2);
        }
        for part in ["train", "t10k"] {
            self.put(&format!("{folder}/{part}-images-idx3-ubyte"), &images);
            self.put(&format!("{folder}/{part}-labels-idx1-ubyte"), &labels);
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn get(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    pub fn inside(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).env("DEEPDICT_DATA", self.path("known"));
        command
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.inside(env!("CARGO_BIN_EXE_deepdict"));
        command.args(line.split(' '));
        command
    }

    /// Runs the command after some shell `setup`, such as a limit.
    #[cfg(unix)]
    pub fn after(&self, setup: &str, line: &str) -> Output {
        let script = format!("{setup}; exec \"$0\" {line}");
        self.inside("sh").args(["-c", &script, env!("CARGO_BIN_EXE_deepdict")]).output().unwrap()
    }

    #[track_caller]
    pub fn text(&self, line: &str) -> String {
        let output = self.command(line).output().unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.text(&format!("{line} --json"))).unwrap()
    }

    #[track_caller]
    pub fn fails(&self, line: &str, words: &[&str]) {
        assert_failed(&self.command(line).output().unwrap(), words);
    }
}

#[track_caller]
pub fn assert_failed(output: &Output, words: &[&str]) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &[][..]), "{message}");
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
}

#[cfg(unix)]
pub fn signal(name: &str, process: u32) {
    let script = format!("kill -{name} {process}");
    assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
}

/// Upright stripes for an even sample, and level ones for an odd one.
pub fn stripes(sample: usize, side: usize) -> impl Iterator<Item = u8> {
    (0..side * side).map(move |at| {
        let band = [at % side, at / side][sample % 2] * 4 / side;
        ((band + sample / 2) % 2 * 180 + (at * 37 + sample * 11) % 60) as u8
    })
}
