//! Configs and data that are built into the binary, so that it needs no checkout.

use anyhow::Result;
use deepdict_core::{Shape, random};
use deepdict_data::{Dataset, Labels, Part, Picture, decode_image, open};

/// The bytes of each named file in a folder of `datasets/`.
macro_rules! files {
    ($folder:literal: $($name:literal),*) => {
        [$(($name, &include_bytes!(concat!("../../../datasets/", $folder, "/", $name))[..])),*]
    };
}

/// A config of `configs/`, set to train on every sample.
macro_rules! config {
    ($name:literal) => {
        deepdict_hierarchy::Config::parse(include_str!(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../../configs/",
            $name,
            ".toml"
        )))
        .map(|config| deepdict_hierarchy::Config { validation: 0.0, ..config })
    };
}
pub(crate) use config;

/// The training and test parts of the 5,000 bundled digits.
pub fn digits() -> Result<[Dataset; 2]> {
    let folder = tempfile::tempdir()?;
    let parts = files!("digits":
        "train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz",
        "test-images-idx3-ubyte.gz", "test-labels-idx1-ubyte.gz");
    for (name, bytes) in parts {
        std::fs::write(folder.path().join(name), bytes)?;
    }
    Ok([open(folder.path(), Part::Train)?, open(folder.path(), Part::Test)?])
}

/// The photos behind regenerated digits.
pub fn photos() -> Result<Vec<Picture>> {
    let photos =
        files!("backgrounds": "brick.png", "camera.png", "chelsea.png", "coffee.png", "gravel.png");
    photos.into_iter().map(|(name, bytes)| Ok(decode_image(bytes, name)?)).collect()
}

/// Stand-ins for faces: four textures, each under twelve random lights.
pub fn lit_textures(seed: u64) -> Result<Dataset> {
    const SHAPE: Shape = Shape::new(72, 48, 1);
    let mut generator = random::stream(seed, 0);
    let textures = random::gaussian::<f64>(4, SHAPE.size(), &mut generator);
    let (mut values, labels) = (Vec::new(), Vec::from_iter((0..48).map(|image| image % 4)));
    for &label in &labels {
        let tilt = 0.005 * random::normal(&mut generator);
        values.extend(textures.row(label as usize).iter().enumerate().map(|(at, grain)| {
            let light = tilt * (at % SHAPE.width) as f64 + 0.1 * random::normal(&mut generator);
            (0.3 * grain + light - 1.5).exp() as f32
        }));
    }
    let labels = Labels::new(labels, (1..=4).map(|texture| texture.to_string()).collect())?;
    Ok(Dataset::new(SHAPE, values, Some(labels))?)
}

/// Stand-ins for CIFAR: small crops of the photos, each labelled by its photo.
pub fn crops() -> Result<[Dataset; 2]> {
    const SHAPE: Shape = Shape::new(8, 8, 3);
    let photos = photos()?;
    let part = |crops: std::ops::Range<usize>| {
        let labels = Vec::from_iter(crops.clone().map(|crop| (crop % photos.len()) as u32));
        let pixels =
            crops.flat_map(|crop| shrunk(&photos[crop % photos.len()], SHAPE, 2 * crop, 2));
        let names = (1..=photos.len()).map(|photo| photo.to_string()).collect();
        Ok::<_, anyhow::Error>(Dataset::new(
            SHAPE,
            pixels.collect(),
            Some(Labels::new(labels, names)?),
        )?)
    };
    Ok([part(0..40)?, part(40..60)?])
}

/// The three photos that show an object, shrunk to `shape`.
pub fn thumbnails(shape: Shape) -> Result<Dataset> {
    let photos = photos()?;
    let pixels = photos[1..4].iter().flat_map(|photo| {
        shrunk(
            photo,
            shape,
            0,
            photo.shape.height.min(photo.shape.width) / shape.height.max(shape.width),
        )
    });
    Ok(Dataset::new(shape, pixels.collect(), None)?)
}

/// The means of squares of `side` pixels of a grey photo, from row and column `corner` on.
fn shrunk(photo: &Picture, shape: Shape, corner: usize, side: usize) -> impl Iterator<Item = f32> {
    (0..shape.size()).map(move |at| {
        let pixel = at / shape.channels;
        let [top, left] =
            [pixel / shape.width, pixel % shape.width].map(|along| corner + along * side);
        let rows = (top..top + side)
            .flat_map(|row| &photo.values[row * photo.shape.width + left..][..side]);
        rows.sum::<f32>() / (side * side) as f32
    })
}
