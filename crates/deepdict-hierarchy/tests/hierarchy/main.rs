//! Configs, runs and stored files, as their users meet them.

mod classifiers;
mod configs;
mod files;
mod greedy;
mod probing;
mod runs;
mod tuning;
mod windows;

use deepdict_core::{Images, Matrix, Shape};
use deepdict_hierarchy::Labelled;

const CONFIG: &str = "
validation = 0.2
layers = [{ atoms = 6 }, { atoms = 8, stride = 2, max_nonzeros = 5 }, { atoms = 7, kind = 'convolution' }]
training = { epochs = 12, batch = 16, rate = 0.02, augment = { shift = 1 } }
";

/// Sixty striped images in three classes. The stored fixtures depend on every value.
struct Stripes {
    pixels: Matrix,
    labels: Vec<u32>,
    classes: Vec<String>,
}

impl Stripes {
    fn new() -> Self {
        let pixels = Matrix::from_fn(60, 64, |image, at| {
            let phase = [at / 8, at % 8, at / 8 + at % 8][image % 3] + image / 3;
            (8 * (phase % 3) + (image * 31 + at * at * 7) % 11) as f32 / 32.0
        });
        let classes = ["across", "down", "slanted"].map(String::from).into();
        Self { pixels, labels: (0..60).map(|image| image % 3).collect(), classes }
    }

    fn images(&self) -> Images<'_> {
        Images::new(&self.pixels, Shape::new(8, 8, 1)).unwrap()
    }

    fn labelled<'a>(&'a self, source: &'a Images) -> Labelled<'a> {
        Labelled { source, labels: &self.labels, classes: &self.classes }
    }
}
