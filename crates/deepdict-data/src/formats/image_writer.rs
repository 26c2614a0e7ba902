//! Writes images in the format that the extension names.

use super::image_reader::format_of;
use super::picture::{Number, Picture};
use crate::error::{At, Result, require};
use crate::listing::extension;
use deepdict_core::{check, files};
use image::codecs::jpeg::JpegEncoder;
use image::{DynamicImage, ImageFormat};
use std::io::{self, Seek, Write};
use std::path::Path;
use tiff::encoder::{Rational, TiffEncoder, TiffKind, TiffKindBig, TiffKindStandard};
use tiff::tags::{PhotometricInterpretation, SampleFormat, Tag};

const JPEG_QUALITY: u8 = 95;
/// A plain TIFF has 32-bit offsets. This leaves a quarter of them for the pages' headers.
const LARGEST_PLAIN_TIFF: u64 = 3 << 30;

/// Fails unless [`write_image`] knows the format that the extension names.
pub fn check_image_name(path: impl AsRef<Path>) -> Result<()> {
    let path = path.as_ref();
    let only_read = ["gif", "pam", "pbm", "webp"].contains(&extension(path).as_str());
    let known = format_of(path).is_some() && !only_read;
    require!(known, path, "an image's name must end in .png, .jpg, .pgm, .ppm, .bmp or .tiff");
    Ok(())
}

/// Fails unless [`write_pages`] could store pages of these shapes and types at `path`.
pub fn check_pages(path: impl AsRef<Path>, pages: &[Picture]) -> Result<()> {
    let (path, count) = (path.as_ref(), pages.len());
    check_image_name(path)?;
    check::that(count > 0, "the number of pages", count, "at least 1")?;
    let is_tiff = format_of(path) == Some(ImageFormat::Tiff);
    require!(is_tiff || count == 1, path, "only TIFF holds {count} pages; use .tif");
    for Picture { shape, values, alpha, numbers, .. } in pages {
        let sides_fit = u32::try_from(shape.height.max(shape.width)).is_ok() && shape.size() > 0;
        require!(
            sides_fit && [1, 3].contains(&shape.channels),
            path,
            "no image has the shape {shape}"
        );
        check::size("values in the image", shape.size(), values.len())?;
        check::size(
            "opacities",
            shape.positions(),
            alpha.as_ref().map_or(shape.positions(), Vec::len),
        )?;
        let problem = "only TIFF holds signed, 32-bit or floating-point values; use .tif";
        require!(is_tiff || numbers.is_none(), path, "{problem}");
        require!(
            extension(path) != "pgm" || shape.channels == 1,
            path,
            "PGM holds no colour; use .ppm"
        );
    }
    Ok(())
}

/// Writes an image in the format that the extension names. Values are clipped to what it holds.
pub fn write_image(path: impl AsRef<Path>, picture: &Picture) -> Result<()> {
    write_pages(path, std::slice::from_ref(picture))
}

/// Writes a TIFF stack, or one image as [`write_image`] does.
pub fn write_pages(path: impl AsRef<Path>, pages: &[Picture]) -> Result<()> {
    let path = path.as_ref();
    check_pages(path, pages)?;
    let format = format_of(path).unwrap_or(ImageFormat::Png);
    let most_bytes = |page: &Picture| {
        let samples = if page.alpha.is_some() { 4 } else { page.shape.channels };
        (page.shape.positions() * samples * sample_type(page).1) as u64
    };
    let is_big = pages.iter().map(most_bytes).sum::<u64>() > LARGEST_PLAIN_TIFF;
    let written = files::replace(path, |out| {
        let image = || levels(&pages[0], format, extension(path) == "ppm");
        match format {
            ImageFormat::Tiff if is_big => {
                write_tiff::<TiffKindBig>(out, pages).map_err(io::Error::other)
            }
            ImageFormat::Tiff => {
                write_tiff::<TiffKindStandard>(out, pages).map_err(io::Error::other)
            }
            ImageFormat::Pnm => write_pnm(out, &image()?),
            ImageFormat::Jpeg => {
                let encoder = JpegEncoder::new_with_quality(out, JPEG_QUALITY);
                image()?.write_with_encoder(encoder).map_err(io::Error::other)
            }
            _ => image()?.write_to(out, format).map_err(io::Error::other),
        }
    });
    written.at(path)
}

/// The picture at the depth, and with the channels, that `format` keeps.
fn levels(picture: &Picture, format: ImageFormat, as_colour: bool) -> io::Result<DynamicImage> {
    let keeps_alpha = matches!(format, ImageFormat::Png | ImageFormat::Tiff);
    let image = if keeps_alpha { picture.to_image() } else { picture.clone().opaque().to_image() };
    let image = image.ok_or(io::ErrorKind::InvalidInput)?;
    let alpha = image.color().has_alpha();
    // Few programs read a TIFF of grey with alpha.
    let colour = as_colour || picture.shape.channels == 3 || alpha && format == ImageFormat::Tiff;
    let deep = picture.sixteen_bit && (keeps_alpha || format == ImageFormat::Pnm);
    Ok(match (deep, colour, alpha) {
        (true, true, true) => image.into_rgba16().into(),
        (true, true, false) => image.into_rgb16().into(),
        (true, false, _) => image,
        (false, false, false) => image.into_luma8().into(),
        (false, false, true) => image.into_luma_alpha8().into(),
        (false, true, false) => image.into_rgb8().into(),
        (false, true, true) => image.into_rgba8().into(),
    })
}

/// The `image` crate writes PGM and PPM at 8 bits only.
fn write_pnm(out: &mut impl Write, image: &DynamicImage) -> io::Result<()> {
    let (colour, bytes) = (image.color(), image.as_bytes());
    let deep = colour.bytes_per_pixel() > colour.channel_count();
    let (magic, white) =
        (if colour.has_color() { "P6" } else { "P5" }, if deep { 65535 } else { 255 });
    writeln!(out, "{magic}\n{} {} {white}", image.width(), image.height())?;
    if !deep {
        return out.write_all(bytes);
    }
    let mut levels = bytes.as_chunks().0.iter().map(|&level| u16::from_ne_bytes(level));
    levels.try_for_each(|level| out.write_all(&level.to_be_bytes()))
}

/// The kind of a page's samples in a TIFF file, and the bytes of each.
fn sample_type(page: &Picture) -> (SampleFormat, usize) {
    match page.numbers {
        None => (SampleFormat::Uint, 1 + usize::from(page.sixteen_bit)),
        Some(Number::U32) => (SampleFormat::Uint, 4),
        Some(Number::I8) => (SampleFormat::Int, 1),
        Some(Number::I16) => (SampleFormat::Int, 2),
        Some(Number::I32) => (SampleFormat::Int, 4),
        Some(Number::F32) => (SampleFormat::IEEEFP, 4),
        Some(Number::F64) => (SampleFormat::IEEEFP, 8),
    }
}

/// A page's samples in this machine's byte order, which the encoder declares.
fn sample_bytes(page: &Picture) -> io::Result<Vec<u8>> {
    let Some(number) = page.numbers else {
        return levels(page, ImageFormat::Tiff, false).map(DynamicImage::into_bytes);
    };
    let mut bytes = Vec::new();
    for (at, pixel) in page.values.chunks(page.shape.channels).enumerate() {
        for &value in pixel.iter().chain(page.alpha.as_ref().map(|alpha| &alpha[at])) {
            match number {
                Number::I8 => bytes.extend((value.round() as i8).to_ne_bytes()),
                Number::I16 => bytes.extend((value.round() as i16).to_ne_bytes()),
                Number::I32 => bytes.extend((value.round() as i32).to_ne_bytes()),
                Number::U32 => bytes.extend((value.round() as u32).to_ne_bytes()),
                Number::F32 => bytes.extend(value.to_ne_bytes()),
                Number::F64 => bytes.extend(f64::from(value).to_ne_bytes()),
            }
        }
    }
    Ok(bytes)
}

fn write_tiff<K: TiffKind>(out: impl Write + Seek, pages: &[Picture]) -> tiff::TiffResult<()> {
    let mut encoder = TiffEncoder::<_, K>::new_generic(out)?;
    for page in pages {
        let (bytes, (format, width)) = (sample_bytes(page)?, sample_type(page));
        let samples = bytes.len() / width / page.shape.positions();
        let colour = match samples {
            1 | 2 => PhotometricInterpretation::BlackIsZero,
            _ => PhotometricInterpretation::RGB,
        };
        let mut directory = encoder.image_directory()?;
        let start = directory.write_data(&bytes[..])?;
        directory.write_tag(Tag::ImageWidth, page.shape.width as u32)?;
        directory.write_tag(Tag::ImageLength, page.shape.height as u32)?;
        directory.write_tag(Tag::BitsPerSample, &vec![8 * width as u16; samples][..])?;
        directory.write_tag(Tag::SampleFormat, &vec![format.to_u16(); samples][..])?;
        directory.write_tag(Tag::SamplesPerPixel, samples as u16)?;
        directory.write_tag(Tag::PhotometricInterpretation, colour.to_u16())?;
        directory.write_tag(Tag::RowsPerStrip, page.shape.height as u32)?;
        directory.write_tag(Tag::StripOffsets, K::convert_offset(start)?)?;
        directory.write_tag(Tag::StripByteCounts, K::convert_offset(bytes.len() as u64)?)?;
        // No compression, and square pixels of no physical size.
        directory.write_tag(Tag::Compression, 1u16)?;
        directory.write_tag(Tag::ResolutionUnit, 1u16)?;
        directory.write_tag(Tag::XResolution, Rational { n: 1, d: 1 })?;
        directory.write_tag(Tag::YResolution, Rational { n: 1, d: 1 })?;
        if page.alpha.is_some() {
            directory.write_tag(
                Tag::ExtraSamples,
                tiff::tags::ExtraSamples::UnassociatedAlpha.to_u16(),
            )?;
        }
        directory.finish()?;
    }
    Ok(())
}
