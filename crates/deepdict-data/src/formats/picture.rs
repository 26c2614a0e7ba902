//! One image in memory.

use crate::error::Result;
use crate::limits;
use deepdict_core::Shape;
use image::imageops::{self, FilterType};
use image::{DynamicImage, ImageBuffer, Luma};
use std::path::Path;

/// The shares of red, green and blue in grey (ITU-R BT.709), as for images of 8 and 16 bits.
const LUMA: [f32; 3] = [0.2126, 0.7152, 0.0722];

/// A grey or colour image.
#[derive(Clone, Debug, PartialEq)]
pub struct Picture {
    /// The size, with 1 channel or 3.
    pub shape: Shape,
    /// The values, row by row, with the channels last: from 0 to 1, unless they are `numbers`.
    pub values: Vec<f32>,
    /// Each pixel's opacity, if the image has any.
    pub alpha: Option<Vec<f32>>,
    /// Whether to keep 16 bits where the format can (PNG, PGM, PPM and TIFF), instead of 8.
    pub sixteen_bit: bool,
    /// The type of a TIFF that has no white level. Its values are as written, and stay so.
    pub numbers: Option<Number>,
}

/// A type of TIFF sample that has no white level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is Rust's type of that name")]
pub enum Number {
    I8,
    I16,
    I32,
    U32,
    F32,
    F64,
}

/// What a file says of an image before it is decoded.
#[derive(Clone, Copy, Debug)]
pub struct PageHeader {
    /// The shape when it is upright.
    pub shape: Shape,
    pub holds_numbers: bool,
    /// Where a TIFF file describes the page.
    pub directory: u64,
}

impl Picture {
    /// An opaque 8-bit image.
    pub fn new(shape: Shape, values: Vec<f32>) -> Self {
        Self { shape, values, alpha: None, sixteen_bit: false, numbers: None }
    }

    /// Takes an image of 8 or 16 bits.
    pub(crate) fn of(image: &DynamicImage, path: &Path) -> Result<Self> {
        let colour = image.color();
        let channels = if colour.has_color() { 3 } else { 1 };
        let shape = Shape::new(image.height() as usize, image.width() as usize, channels);
        let (bytes, stored) = (image.as_bytes(), usize::from(colour.channel_count()));
        let sixteen_bit = usize::from(colour.bytes_per_pixel()) > stored;
        let level = |pixel: usize, channel: usize| match (pixel * stored + channel, sixteen_bit) {
            (at, true) => f32::from(u16::from_ne_bytes(bytes.as_chunks().0[at])) / 65535.0,
            (at, false) => f32::from(bytes[at]) / 255.0,
        };
        Ok(Self { sixteen_bit, ..Self::from_fn(shape, colour.has_alpha(), level, path)? })
    }

    /// Takes `value` of each pixel and channel. The opacity is one channel past the last.
    pub(crate) fn from_fn(
        shape: Shape,
        has_alpha: bool,
        value: impl Fn(usize, usize) -> f32,
        path: &Path,
    ) -> Result<Self> {
        let (pixels, mut values) = (0..shape.positions(), limits::zeros(shape.size(), path)?);
        for (pixel, out) in values.chunks_exact_mut(shape.channels).enumerate() {
            out.iter_mut().enumerate().for_each(|(channel, to)| *to = value(pixel, channel));
        }
        let alpha =
            has_alpha.then(|| limits::collect(pixels.map(|at| value(at, shape.channels)), path));
        Ok(Self { alpha: alpha.transpose()?, ..Self::new(shape, values) })
    }

    /// The least and the greatest value.
    pub(crate) fn range(&self) -> (f32, f32) {
        let widen = |(least, most): (f32, f32), &x: &f32| (least.min(x), most.max(x));
        self.values.iter().fold((f32::INFINITY, f32::NEG_INFINITY), widen)
    }

    /// The values at another size and number of channels, in their own unit.
    pub(crate) fn scaled_to(self, shape: Shape) -> Vec<f32> {
        if self.shape == shape {
            return self.values;
        }
        let ((least, most), Shape { height, width, channels }) = (self.range(), self.shape);
        let range = (f64::from(most) - f64::from(least)).max(f64::MIN_POSITIVE);
        let plane = |channel: usize| {
            let value = |pixel: &[f32]| match (channels, shape.channels) {
                (3, 1) => pixel.iter().zip(LUMA).map(|(value, share)| value * share).sum(),
                _ => pixel[channel % channels],
            };
            // The filter clips floats to the range from 0 to 1.
            let plane = ImageBuffer::from_fn(width as u32, height as u32, |x, y| {
                let pixel = &self.values[(y as usize * width + x as usize) * channels..];
                Luma([((f64::from(value(pixel)) - f64::from(least)) / range) as f32])
            });
            let (width, height) = (shape.width as u32, shape.height as u32);
            imageops::resize(&plane, width, height, FilterType::Triangle).into_raw()
        };
        let planes: Vec<Vec<f32>> = (0..shape.channels).map(plane).collect();
        let share = |at: usize| f64::from(planes[at % shape.channels][at / shape.channels]);
        (0..shape.size()).map(|at| (f64::from(least) + share(at) * range) as f32).collect()
    }

    /// The image on white, as a viewer shows it.
    pub(crate) fn opaque(mut self) -> Self {
        let alphas = self.alpha.take().unwrap_or_default();
        for (pixel, alpha) in self.values.chunks_mut(self.shape.channels).zip(alphas) {
            pixel.iter_mut().for_each(|value| *value = *value * alpha + (1.0 - alpha));
        }
        self
    }

    /// The image at 16 bits; none if its sizes disagree.
    pub(crate) fn to_image(&self) -> Option<DynamicImage> {
        let Shape { height, width, channels } = self.shape;
        let (height, width) = (u32::try_from(height).ok()?, u32::try_from(width).ok()?);
        let level = |value: &f32| (value * 65535.0).round() as u16;
        let levels: Vec<u16> = match &self.alpha {
            None => self.values.iter().map(level).collect(),
            Some(alpha) => (self.values.chunks(channels).zip(alpha))
                .flat_map(|(pixel, alpha)| pixel.iter().chain([alpha]).map(level))
                .collect(),
        };
        Some(match (channels, self.alpha.is_some()) {
            (1, false) => DynamicImage::ImageLuma16(ImageBuffer::from_raw(width, height, levels)?),
            (1, true) => DynamicImage::ImageLumaA16(ImageBuffer::from_raw(width, height, levels)?),
            (3, false) => DynamicImage::ImageRgb16(ImageBuffer::from_raw(width, height, levels)?),
            (3, true) => DynamicImage::ImageRgba16(ImageBuffer::from_raw(width, height, levels)?),
            _ => return None,
        })
    }
}
