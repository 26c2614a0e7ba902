//! The library, as its users meet it.

mod fitting;
mod predicting;
mod reading;
mod released;
mod scikit;
mod series;
mod signals;
mod transfer;

use deepdict::base::random;
use deepdict::{Config, Dataset, Labels, Shape};
use std::path::{Path, PathBuf};

const LAYER: &str = "layers = [{ atoms = 12, l1 = 0.02 }]
classifier.loss = 'cross-entropy'
training = { epochs = 10, batch = 32, rate = 0.02 }
";

fn config(more: &str) -> Config {
    Config::parse(&format!("{more}\n{LAYER}")).unwrap()
}

/// Points with unit noise in three dimensions. Those of class c lie `apart` along axis c.
fn points(classes: &[u32], apart: f64, seed: u64) -> Vec<[f32; 3]> {
    let generator = &mut random::stream(seed, 0);
    let mut point = |class: u32| {
        [0, 1, 2].map(|axis| (apart * f64::from(axis == class) + random::normal(generator)) as f32)
    };
    classes.iter().map(|&class| point(class)).collect()
}

const CLASSES: [&str; 3] = ["ant", "bee", "cat"];

fn in_turn(samples: u32) -> Vec<u32> {
    (0..samples).map(|sample| sample % 3).collect()
}

fn dataset(classes: &[u32], apart: f64, seed: u64) -> Dataset {
    let names: Vec<&str> = classes.iter().map(|&class| CLASSES[class as usize]).collect();
    let values = points(classes, apart, seed).concat();
    Dataset::new(Shape::flat(3), values, Some(Labels::from_names(&names).unwrap())).unwrap()
}

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    fn put(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }

    /// Well separated points as a table, with the columns x, y and z in `order`, and `origin` added.
    fn table(&self, name: &str, classes: &[u32], order: [usize; 3], origin: f64) -> PathBuf {
        let mut text = format!("{},label\n", order.map(|axis| ["x", "y", "z"][axis]).join(","));
        for (point, &class) in points(classes, 10.0, classes.len() as u64).iter().zip(classes) {
            let cells = order.map(|axis| (origin + f64::from(point[axis])).to_string());
            text += &format!("{},{}\n", cells.join(","), CLASSES[class as usize]);
        }
        self.put(name, text)
    }
}

#[test]
fn what_users_keep_can_cross_threads() {
    fn crosses<T: Send + Sync + 'static>() {}
    crosses::<(deepdict::Model, deepdict::Error, deepdict::Fitted, deepdict::Files, Config, Dataset)>(
    );
    crosses::<deepdict::KnnModel<'static, f32, String>>();
}

#[test]
fn every_page_with_rust_in_it_is_a_doctest() {
    let crate_folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let listed = std::fs::read_to_string(crate_folder.join("src/manual.rs")).unwrap();
    for page in crate_folder.join("../../docs").read_dir().unwrap().map(Result::unwrap) {
        let has_rust =
            std::fs::read_to_string(page.path()).is_ok_and(|text| text.contains("```rust"));
        let name = format!("docs/{}", page.file_name().display());
        assert!(!has_rust || listed.contains(&name), "add {name} to src/manual.rs");
    }
}
