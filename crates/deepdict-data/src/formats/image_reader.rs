//! Reads PNG, JPEG, WebP, GIF, PNM, BMP and TIFF files, as their first bytes say.

use super::picture::{PageHeader, Picture};
use super::tiff_reader::{self, Tiff};
use crate::error::{At, Result, require, unreadable};
use crate::limits;
use crate::listing::extension;
use crate::stamp::unchanged;
use deepdict_core::Shape;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};
use std::fs::File;
use std::io::{BufRead, BufReader, Cursor, Read, Seek};
use std::path::Path;

pub enum Decoded {
    /// Pixels of 8 or 16 bits.
    Levels(DynamicImage),
    /// Values without a white level.
    Numbers(Picture),
}

impl Decoded {
    pub fn shape(&self) -> Shape {
        match self {
            Self::Levels(image) => Shape::new(image.height() as usize, image.width() as usize, 1),
            Self::Numbers(picture) => picture.shape,
        }
    }

    fn into_picture(self, path: &Path) -> Result<Picture> {
        match self {
            Self::Levels(image) => Picture::of(&image, path),
            Self::Numbers(picture) => Ok(picture),
        }
    }
}

pub fn format_of(path: &Path) -> Option<ImageFormat> {
    use ImageFormat::{Bmp, Gif, Jpeg, Png, Pnm, Tiff, WebP};
    let is_read = |format: &_| [Bmp, Gif, Jpeg, Png, Pnm, Tiff, WebP].contains(format);
    ImageFormat::from_extension(extension(path)).filter(is_read)
}

/// Whether the file's extension is that of a format which is read.
pub fn is_image(path: &Path) -> bool {
    format_of(path).is_some()
}

pub fn may_be_tiff(path: &Path) -> bool {
    format_of(path).is_none_or(|format| format == ImageFormat::Tiff)
}

/// Whether a file starts as an image does. Text may start as BMP and PNM do, so they do not count;
/// nor does TIFF unless it is asked for, as cameras' raw files start alike.
pub fn holds_image(path: &Path, or_tiff: bool) -> bool {
    use ImageFormat::{Gif, Jpeg, Png, WebP};
    let mut start = [0; 16];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && (matches!(image::guess_format(&start), Ok(Gif | Jpeg | Png | WebP))
            || or_tiff && tiff_reader::is_tiff(&start))
}

/// Reads an image, turned upright as its EXIF data says. A stack of several pages is refused.
pub fn read_image(path: impl AsRef<Path>) -> Result<Picture> {
    let path = path.as_ref();
    unchanged(path, || decode(path, None)?.into_picture(path))
}

/// Reads every page of a TIFF stack, or the one image of any other file.
pub fn read_pages(path: impl AsRef<Path>) -> Result<Vec<Picture>> {
    let path = path.as_ref();
    unchanged(path, || match Opened::file(path)? {
        Opened::Tiff(mut tiff) => {
            let pages = tiff.pages()?;
            let values = pages.iter().map(|page| page.shape.size()).fold(0, usize::saturating_add);
            limits::values_in(&[values], size_of::<f32>(), path)?;
            let read = |page: &PageHeader| {
                decode_page(&mut tiff, page.directory, path)?.into_picture(path)
            };
            pages.iter().map(read).collect()
        }
        other => Ok(vec![other.decode(None, path)?.into_picture(path)?]),
    })
}

/// Like [`read_image`], for a file that is already in memory. Errors call it `name`.
pub fn decode_image(bytes: &[u8], name: &str) -> Result<Picture> {
    let path = name.as_ref();
    Opened::of(Cursor::new(bytes), bytes.len() as u64, path)?.decode(None, path)?.into_picture(path)
}

/// The header of each sample in a file.
pub fn survey(path: &Path) -> Result<Vec<PageHeader>> {
    use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
    let bytes = match Opened::file(path)? {
        Opened::Tiff(mut tiff) => return tiff.refuse_channel_pages().and_then(|()| tiff.pages()),
        Opened::Bytes(bytes) => bytes,
    };
    let format = image::guess_format(&bytes).map_err(unreadable(path))?;
    let (decoder, orientation) = decoder(Cursor::new(&bytes), format, path)?;
    let (mut width, mut height) = decoder.dimensions();
    if matches!(orientation, Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH) {
        (width, height) = (height, width);
    }
    let channels = match format {
        // These formats store grey as colour.
        ImageFormat::Gif | ImageFormat::WebP if is_grey(&decode_bytes(&bytes, path)?) => 1,
        _ if decoder.color_type().has_color() => 3,
        _ => 1,
    };
    let shape = Shape::new(height as usize, width as usize, channels);
    Ok(vec![PageHeader { shape, holds_numbers: false, directory: 0 }])
}

/// Decodes the page that a stack describes at `directory`, or else the file's only image.
pub fn decode(path: &Path, directory: Option<u64>) -> Result<Decoded> {
    Opened::file(path)?.decode(directory, path)
}

/// A stack may be larger than memory, so a TIFF file is not loaded.
enum Opened<'a, R> {
    Tiff(Tiff<'a, R>),
    Bytes(Vec<u8>),
}

impl<'a> Opened<'a, BufReader<File>> {
    fn file(path: &'a Path) -> Result<Self> {
        let file = File::open(path).at(path)?;
        let size = file.metadata().at(path)?.len();
        Self::of(BufReader::new(file), size, path)
    }
}

impl<'a, R: BufRead + Seek> Opened<'a, R> {
    fn of(mut input: R, size: u64, path: &'a Path) -> Result<Self> {
        if tiff_reader::is_tiff(input.fill_buf().at(path)?) {
            return Ok(Self::Tiff(Tiff::new(input, path)?));
        }
        let (mut bytes, most) = (Vec::new(), 2 * limits::IMAGE_BYTES);
        require!(size <= most, path, "the image is over the limit of {} MiB", most >> 20);
        limits::reserve(&mut bytes, size as usize, path)?;
        input.take(most).read_to_end(&mut bytes).at(path)?;
        Ok(Self::Bytes(bytes))
    }

    fn decode(self, directory: Option<u64>, path: &Path) -> Result<Decoded> {
        match (self, directory) {
            (Self::Bytes(bytes), _) => decode_bytes(&bytes, path).map(Decoded::Levels),
            (Self::Tiff(mut tiff), Some(directory)) => decode_page(&mut tiff, directory, path),
            (Self::Tiff(mut tiff), None) => {
                let pages = tiff.pages()?;
                let count = pages.len();
                require!(count == 1, path, "this is a stack of {count} pages, not one image");
                decode_page(&mut tiff, pages[0].directory, path)
            }
        }
    }
}

fn decode_page(
    tiff: &mut Tiff<impl BufRead + Seek>,
    directory: u64,
    path: &Path,
) -> Result<Decoded> {
    let picture = match tiff.unusual_page(directory)? {
        None => {
            let page = BufReader::new(tiff.starting_at(directory)?);
            return upright(page, ImageFormat::Tiff, path).map(Decoded::Levels);
        }
        Some(picture) if picture.numbers.is_some() => return Ok(Decoded::Numbers(picture)),
        Some(picture) => picture,
    };
    let image = picture.to_image().ok_or_else(|| unreadable(path)("its sizes disagree"))?;
    Ok(Decoded::Levels(match (picture.sixteen_bit, picture.shape.channels, picture.alpha) {
        (true, ..) => image,
        (false, 1, None) => image.into_luma8().into(),
        (false, 1, Some(_)) => image.into_luma_alpha8().into(),
        (false, _, None) => image.into_rgb8().into(),
        (false, _, Some(_)) => image.into_rgba8().into(),
    }))
}

fn decoder<'a>(
    input: impl BufRead + Seek + 'a,
    format: ImageFormat,
    path: &Path,
) -> Result<(impl ImageDecoder + 'a, Orientation)> {
    let decoder = ImageReader::with_format(input, format).into_decoder();
    let mut decoder = decoder.map_err(unreadable(path))?;
    limits::check_image(decoder.dimensions(), decoder.total_bytes(), path)?;
    let orientation = decoder.orientation().map_err(unreadable(path))?;
    Ok((decoder, orientation))
}

fn upright(input: impl BufRead + Seek, format: ImageFormat, path: &Path) -> Result<DynamicImage> {
    let (decoder, orientation) = decoder(input, format, path)?;
    limits::probe(decoder.total_bytes() as usize, path)?;
    let mut image = DynamicImage::from_decoder(decoder).map_err(unreadable(path))?;
    image.apply_orientation(orientation);
    Ok(image)
}

fn decode_bytes(bytes: &[u8], path: &Path) -> Result<DynamicImage> {
    require!(!is_cut_jpeg(bytes), path, "the file is truncated: the JPEG image has no end");
    let format = image::guess_format(bytes).map_err(unreadable(path))?;
    let image = upright(Cursor::new(bytes), format, path)?;
    if !matches!(format, ImageFormat::Gif | ImageFormat::WebP) {
        return Ok(image);
    }
    let is_opaque = image.as_rgba8().is_none_or(|all| all.pixels().all(|pixel| pixel[3] == 255));
    Ok(match (is_grey(&image), is_opaque) {
        (true, true) => image.into_luma8().into(),
        (true, false) => image.into_luma_alpha8().into(),
        (false, true) => image.into_rgb8().into(),
        (false, false) => image,
    })
}

/// Whether an 8-bit image has no colour in any pixel.
fn is_grey(image: &DynamicImage) -> bool {
    let mut pixels = image.as_bytes().chunks_exact(image.color().channel_count().into());
    !image.color().has_color() || pixels.all(|pixel| pixel[0] == pixel[1] && pixel[1] == pixel[2])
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
