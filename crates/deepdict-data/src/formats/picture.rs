//! Single images: PNG, JPEG, PNM, BMP and TIFF.

use crate::error::{At, invalid, require};
use crate::listing::extension;
use crate::{Result, limits};
use deepdict_core::{Shape, check, files};
use image::codecs::jpeg::JpegEncoder;
use image::codecs::pnm::{PnmEncoder, PnmSubtype, SampleEncoding};
use image::metadata::Orientation;
use image::{DynamicImage, ImageBuffer, ImageDecoder, ImageFormat, ImageReader};
use std::io::{Cursor, Write};
use std::path::Path;

/// A grey or colour image with values from 0 to 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Picture {
    /// The size, with 1 channel or 3.
    pub shape: Shape,
    /// The values, row by row, with the channels last.
    pub values: Vec<f32>,
    /// Each pixel's opacity, if the image has any.
    pub alpha: Option<Vec<f32>>,
    /// Whether to keep 16 bits where the format can (PNG and TIFF), instead of 8.
    pub sixteen_bit: bool,
}

impl Picture {
    /// An opaque 8-bit image.
    pub fn new(shape: Shape, values: Vec<f32>) -> Self {
        Self { shape, values, alpha: None, sixteen_bit: false }
    }

    pub(crate) fn of(image: &DynamicImage) -> Self {
        let colour = image.color();
        let channels = if colour.has_color() { 3 } else { 1 };
        let shape = Shape::new(image.height() as usize, image.width() as usize, channels);
        let (bytes, stored) = (image.as_bytes(), usize::from(colour.channel_count()));
        let width = usize::from(colour.bytes_per_pixel()) / stored;
        let mut values: Vec<f32> = match width {
            1 => bytes.iter().map(|&byte| f32::from(byte) / 255.0).collect(),
            2 => bytes
                .as_chunks()
                .0
                .iter()
                .map(|&b| u16::from_ne_bytes(b) as f32 / 65535.0)
                .collect(),
            _ => bytes.as_chunks().0.iter().map(|&b| f32::from_ne_bytes(b)).collect(),
        };
        let alpha = colour.has_alpha().then(|| {
            let alpha = values.chunks(stored).map(|pixel| pixel[channels]).collect();
            values = values.chunks(stored).flat_map(|pixel| &pixel[..channels]).copied().collect();
            alpha
        });
        Self { shape, values, alpha, sixteen_bit: width > 1 }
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

fn format_of(path: &Path) -> Option<ImageFormat> {
    ImageFormat::from_extension(extension(path)).filter(ImageFormat::reading_enabled)
}

pub fn is_image(path: &Path) -> bool {
    format_of(path).is_some()
}

/// Fails unless [`write_image`] knows the format that the extension names.
pub fn check_image_name(path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    let known = is_image(path) && !["pbm", "pam"].contains(&extension(path).as_str());
    require!(known, path, "an image's name must end in .png, .jpg, .pgm, .ppm, .bmp or .tiff");
    Ok(())
}

/// Reads an image, turned upright as its EXIF data says.
pub fn read_image(path: impl AsRef<Path>) -> Result<Picture> {
    Ok(Picture::of(&decode(path.as_ref())?))
}

/// Like [`read_image`], for a file that is already in memory. Errors call it `name`.
pub fn decode_image(bytes: &[u8], name: &str) -> Result<Picture> {
    Ok(Picture::of(&decode_bytes(bytes, name.as_ref())?))
}

fn unreadable(path: &Path) -> impl Fn(image::ImageError) -> crate::Error {
    move |error| invalid(path, format!("the image cannot be read: {error}"))
}

fn load(path: &Path) -> Result<Vec<u8>> {
    let (size, most) = (path.metadata().at(path)?.len(), 2 * limits::IMAGE_BYTES);
    require!(size <= most, path, "the image is over the limit of {} MiB", most >> 20);
    std::fs::read(path).at(path)
}

fn decoder<'a>(bytes: &'a [u8], path: &Path) -> Result<(impl ImageDecoder + 'a, Orientation)> {
    let mut reader = ImageReader::new(Cursor::new(bytes));
    reader.set_format(image::guess_format(bytes).map_err(unreadable(path))?);
    let mut decoder = reader.into_decoder().map_err(unreadable(path))?;
    let ((width, height), most) = (decoder.dimensions(), limits::IMAGE_BYTES);
    require!(width > 0 && height > 0, path, "the image is empty");
    let fits = decoder.total_bytes() <= most;
    require!(fits, path, "{height}×{width} pixels are over the limit of {} MiB", most >> 20);
    let orientation = decoder.orientation().map_err(unreadable(path))?;
    Ok((decoder, orientation))
}

/// An image's upright shape, from its header.
pub fn measure(path: &Path) -> Result<Shape> {
    use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
    let bytes = load(path)?;
    let (decoder, orientation) = decoder(&bytes, path)?;
    let (mut width, mut height) = decoder.dimensions();
    if matches!(orientation, Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH) {
        (width, height) = (height, width);
    }
    let channels = if decoder.color_type().has_color() { 3 } else { 1 };
    Ok(Shape::new(height as usize, width as usize, channels))
}

pub fn decode(path: &Path) -> Result<DynamicImage> {
    decode_bytes(&load(path)?, path)
}

fn decode_bytes(bytes: &[u8], path: &Path) -> Result<DynamicImage> {
    require!(!is_cut_jpeg(bytes), path, "the file is truncated: the JPEG image has no end");
    let (decoder, orientation) = decoder(bytes, path)?;
    let mut image = DynamicImage::from_decoder(decoder).map_err(unreadable(path))?;
    image.apply_orientation(orientation);
    Ok(image)
}

/// The decoder would fill the missing part with grey.
fn is_cut_jpeg(bytes: &[u8]) -> bool {
    let Some(mut rest) = bytes.strip_prefix(&[0xff, 0xd8]) else { return false };
    // The segments before the first scan may hold a thumbnail, with an end marker of its own.
    while let [0xff, 0xc0..=0xd9 | 0xdb..=0xfe, high, low, ..] = *rest {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    !rest.windows(2).rev().any(|marker| marker == [0xff, 0xd9])
}

/// Writes an image in the format that the extension names. Values are clipped to 0..1.
pub fn write_image(path: impl AsRef<Path>, picture: &Picture) -> Result<()> {
    let (path, shape) = (path.as_ref(), picture.shape);
    check_image_name(path)?;
    check::that(shape.size() > 0, "the image's shape", shape, "at least 1×1×1")?;
    check::size("values in the image", shape.size(), picture.values.len())?;
    let format = format_of(path).unwrap_or(ImageFormat::Png);
    let rich = matches!(format, ImageFormat::Png | ImageFormat::Tiff);
    let image = if rich { picture.to_image() } else { picture.clone().opaque().to_image() };
    let image = image.ok_or_else(|| invalid(path, format!("no image has the shape {shape}")))?;
    let (extension, alpha) = (extension(path), image.color().has_alpha());
    require!(extension != "pgm" || shape.channels == 1, path, "PGM holds no colour; use .ppm");
    let colour = shape.channels == 3 || extension == "ppm" || alpha && format == ImageFormat::Tiff;
    let image: DynamicImage = match (rich && picture.sixteen_bit, colour, alpha) {
        (true, true, true) => image.into_rgba16().into(),
        (true, _, _) => image,
        (false, false, false) => image.into_luma8().into(),
        (false, false, true) => image.into_luma_alpha8().into(),
        (false, true, false) => image.into_rgb8().into(),
        (false, true, true) => image.into_rgba8().into(),
    };
    let mut bytes = Vec::new();
    let encoded = match format {
        ImageFormat::Jpeg => {
            image.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, 95))
        }
        ImageFormat::Pnm => {
            let subtype = if colour { PnmSubtype::Pixmap } else { PnmSubtype::Graymap };
            let encoder = PnmEncoder::new(&mut bytes).with_subtype(subtype(SampleEncoding::Binary));
            image.write_with_encoder(encoder)
        }
        _ => image.write_to(Cursor::new(&mut bytes), format),
    };
    encoded.map_err(|error| invalid(path, error))?;
    files::replace(path, |out| out.write_all(&bytes)).at(path)
}
