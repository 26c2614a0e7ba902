//! The five variations of MNIST by Larochelle, Erhan, Courville, Bergstra and Bengio (2007).

use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::formats::picture::Picture;
use crate::known::{Known, Store};
use crate::labels::Labels;
use crate::part::Part;
use crate::reader::open;
use deepdict_core::random::{self, Generator};
use deepdict_core::{Affine, Edge, Shape, Source, check};
use rand::RngExt;
use rayon::prelude::*;
use std::fmt;

/// Crops of a photo with less variance than this are too flat to be a background.
const LEAST_VARIANCE: f32 = 0.01;
const CROP_ATTEMPTS: usize = 10_000;

/// A harder version of MNIST.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variation {
    /// The digits as they are.
    Basic,
    /// Rotated by a uniform angle.
    Rotated,
    /// On uniform noise.
    RandomBackground,
    /// On a crop of a photo.
    ImageBackground,
    /// Rotated, on a crop of a photo.
    RotatedImageBackground,
}

/// Where a variation's images came from. Results on the two are not comparable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The authors' files.
    Original,
    /// Made again, from this seed.
    Regenerated(u64),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Original => f.write_str("the original files"),
            Self::Regenerated(seed) => write!(f, "regenerated from seed {seed}"),
        }
    }
}

/// Both parts of a variation.
#[derive(Clone, Debug)]
pub struct Varied {
    /// The training part.
    pub train: Dataset,
    /// The test part.
    pub test: Dataset,
    /// Where the images came from.
    pub origin: Origin,
}

/// What a variation is regenerated from.
#[derive(Clone, Copy, Debug)]
pub struct Ingredients<'a> {
    /// Labelled grey digits to draw from, such as both parts of MNIST. None is drawn twice.
    pub digits: &'a [&'a Dataset],
    /// Grey photos to crop backgrounds from.
    pub photos: &'a [Picture],
    /// Training images to make; the originals have 12,000.
    pub train: usize,
    /// Test images to make; the originals have 50,000.
    pub test: usize,
    /// The seed.
    pub seed: u64,
}

impl Variation {
    /// The five, in the order of the published tables.
    pub const ALL: [Self; 5] = [
        Self::Basic,
        Self::Rotated,
        Self::RandomBackground,
        Self::ImageBackground,
        Self::RotatedImageBackground,
    ];

    /// The name in the published tables, such as `bg-rand`.
    pub fn name(self) -> &'static str {
        self.known().name.trim_start_matches("mnist-")
    }

    /// The original archive.
    pub fn known(self) -> Known<'static> {
        Known::VARIATIONS[self as usize]
    }

    /// The whole original if `store` has it, and else a regenerated set. It never downloads.
    pub fn open(self, store: &Store, ingredients: &Ingredients) -> Result<Varied> {
        let Some(folder) = store.find(&self.known())? else { return self.regenerate(ingredients) };
        let (train, test) =
            rayon::join(|| open(&folder, Part::Train), || open(&folder, Part::Test));
        Ok(Varied { train: train?, test: test?, origin: Origin::Original })
    }

    /// Makes the variation again, at 8 bits. Rotation is bilinear, and each pixel is the brighter
    /// of digit and background. One seed draws the same digits, angles and crops for all five.
    pub fn regenerate(self, from: &Ingredients) -> Result<Varied> {
        let first = from.digits.first().and_then(|first| Some((first.shape(), first.labels()?)));
        let (shape, first) =
            first.ok_or(deepdict_core::Error::Empty { what: "labelled digits" })?;
        check::size("channels of the digits", 1, shape.channels)?;
        let (mut pool, mut classes) = (Vec::new(), first.classes().to_vec());
        for &digits in from.digits {
            check::that(digits.shape() == shape, "the digits' shape", digits.shape(), shape)?;
            let labels = digits.labels().ok_or(deepdict_core::Error::Empty { what: "labels" })?;
            let labels = labels.matched_to(&classes);
            pool.extend(
                labels.indices().iter().enumerate().map(|(at, &class)| (digits, at, class)),
            );
            classes = labels.classes().to_vec();
        }
        check::count("the number of images", from.train.saturating_add(from.test), pool.len())?;
        let order = random::permutation(pool.len(), &mut random::stream(from.seed, 0));
        let make = |drawn: &[usize], part| -> Result<Dataset> {
            let mut pixels = vec![0; drawn.len() * shape.size()];
            pixels.par_chunks_mut(shape.size()).zip(drawn).try_for_each(|(out, &pick)| {
                let (digits, at, _) = pool[pick];
                let mut digit = vec![0.0; shape.size()];
                digits.read(at, &mut digit)?;
                let mut generator = random::stream(from.seed, 1 + pick as u64);
                let image = self.vary(digit, shape, from.photos, &mut generator)?;
                out.iter_mut().zip(image).for_each(|(to, x)| *to = (x * 255.0 + 0.5) as u8);
                Ok::<(), Error>(())
            })?;
            let labels = Labels::new(drawn.iter().map(|&at| pool[at].2).collect(), classes.clone());
            let mut data = Dataset::from_bytes(shape, pixels, Some(labels?))?;
            data.about.part = Some(part);
            Ok(data)
        };
        Ok(Varied {
            train: make(&order[..from.train], Part::Train)?,
            test: make(&order[from.train..][..from.test], Part::Test)?,
            origin: Origin::Regenerated(from.seed),
        })
    }

    fn vary(
        self,
        mut image: Vec<f32>,
        shape: Shape,
        photos: &[Picture],
        generator: &mut Generator,
    ) -> Result<Vec<f32>> {
        let angle = generator.random::<f64>() * std::f64::consts::TAU;
        if matches!(self, Self::Rotated | Self::RotatedImageBackground) {
            Affine::rotation(angle).resample(&image.clone(), shape, Edge::Zero, &mut image);
        }
        let background = match self {
            Self::Basic | Self::Rotated => return Ok(image),
            Self::RandomBackground => (0..image.len()).map(|_| generator.random()).collect(),
            _ => busy_crop(photos, shape, generator)?,
        };
        Ok(image.iter().zip(background).map(|(&digit, behind)| digit.max(behind)).collect())
    }
}

fn busy_crop(photos: &[Picture], shape: Shape, generator: &mut Generator) -> Result<Vec<f32>> {
    check::that(!photos.is_empty(), "the number of photos", 0, "at least 1")?;
    for _ in 0..CROP_ATTEMPTS {
        let Picture { shape: size, values, .. } = &photos[generator.random_range(0..photos.len())];
        let fits = size.height >= shape.height && size.width >= shape.width && size.channels == 1;
        check::that(fits, "a photo's shape", size, format_args!("grey and at least {shape}"))?;
        check::size("values in a photo", size.size(), values.len())?;
        let top = generator.random_range(0..=size.height - shape.height);
        let left = generator.random_range(0..=size.width - shape.width);
        let rows =
            (top..top + shape.height).map(|y| &values[y * size.width + left..][..shape.width]);
        let crop = rows.collect::<Vec<_>>().concat();
        let mean = crop.iter().sum::<f32>() / crop.len() as f32;
        if crop.iter().map(|x| (x - mean).powi(2)).sum::<f32>() > LEAST_VARIANCE * crop.len() as f32
        {
            return Ok(crop);
        }
    }
    Err(deepdict_core::Error::Numerical("the photos are too flat to be backgrounds".into()).into())
}
