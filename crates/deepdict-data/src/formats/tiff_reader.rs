//! The pages of a TIFF file, and the kinds of sample that the `image` crate does not decode.

use super::picture::{Number, PageHeader, Picture};
use crate::error::{At, Result, invalid, require, unreadable};
use crate::limits;
use deepdict_core::Shape;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use tiff::ColorType;
use tiff::decoder::Decoder;
use tiff::tags::{SampleFormat, Tag};

/// Values of the tag `PhotometricInterpretation`.
const BLACK_IS_ZERO: u64 = 1;
const PALETTE: u64 = 3;
/// The bits of `NewSubfileType` that mark a thumbnail or a mask of another page.
const SECONDARY: u64 = 0b101;
const IMAGEJ: &str = "ImageJ=";

pub fn is_tiff(start: &[u8]) -> bool {
    matches!(start, [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..])
}

pub struct Tiff<'a, R> {
    input: R,
    is_big_endian: bool,
    /// The bytes of an offset: 4, or 8 in BigTIFF. The first page's offset lies as many bytes in.
    width: usize,
    path: &'a Path,
}

/// How one page stores its pixels.
struct Pixels {
    /// As stored, and not yet upright.
    shape: Shape,
    orientation: u64,
    bits: u8,
    samples: usize,
    has_alpha: bool,
    numbers: Option<Number>,
    /// All the reds, then the greens, then the blues.
    palette: Option<Vec<u16>>,
    /// Whether the `image` crate decodes it.
    is_usual: bool,
}

impl<'a, R: Read + Seek> Tiff<'a, R> {
    pub fn new(mut input: R, path: &'a Path) -> Result<Self> {
        let mut start = [0; 4];
        input.read_exact(&mut start).at(path)?;
        let width = if start.contains(&43) { 8 } else { 4 };
        Ok(Self { input, is_big_endian: start[0] == b'M', width, path })
    }

    /// The headers of all pages but thumbnails and masks.
    pub fn pages(&mut self) -> Result<Vec<PageHeader>> {
        let (path, first) = (self.path, self.first_directory()?);
        let (promised, mut pages) = (self.imagej_count("images")?, Vec::new());
        let mut decoder = Decoder::new(self.starting_at(first)?).map_err(unreadable(path))?;
        let mut directories = Vec::new();
        loop {
            let kind = number(&mut decoder, Tag::NewSubfileType).unwrap_or(0);
            directories
                .extend(decoder.ifd_pointer().filter(|_| kind & SECONDARY == 0).map(|at| at.0));
            if !decoder.more_images() {
                break;
            }
            decoder.next_image().map_err(unreadable(path))?;
        }
        if directories.is_empty() {
            directories.push(first);
        }
        for directory in directories {
            let (pixels, _) = self.open(directory)?;
            let (shape, holds_numbers) = (pixels.upright(), pixels.numbers.is_some());
            pages.push(PageHeader { shape, holds_numbers, directory });
        }
        let found = pages.len();
        require!(
            found >= promised,
            path,
            "ImageJ's stack has {promised} pages, of which the file describes {found}, \
             as it does past 4 GiB; export it as BigTIFF or as an image sequence"
        );
        Ok(pages)
    }

    /// Fails if the pages are the channels of fewer images, and so are no samples.
    pub fn refuse_channel_pages(&mut self) -> Result<()> {
        let channels = self.imagej_count("channels")?;
        require!(
            channels <= 1,
            self.path,
            "its pages could be samples, or the {channels} channels of each sample; split the \
             channels into files, or save an array of samples × height × width × channels"
        );
        Ok(())
    }

    /// A count in the description that ImageJ gives its stacks, or 0.
    fn imagej_count(&mut self, key: &str) -> Result<usize> {
        let (path, first) = (self.path, self.first_directory()?);
        let mut decoder = Decoder::new(self.starting_at(first)?).map_err(unreadable(path))?;
        let text = decoder.get_tag_ascii_string(Tag::ImageDescription).unwrap_or_default();
        let count = |line: &str| line.strip_prefix(key)?.strip_prefix('=')?.parse().ok();
        // The samples of a colour page are counted as channels too.
        let is_grey = number(&mut decoder, Tag::SamplesPerPixel).unwrap_or(1) == 1;
        Ok(text
            .lines()
            .find_map(count)
            .filter(|_| is_grey && text.starts_with(IMAGEJ))
            .unwrap_or(0))
    }

    /// Decodes a page, unless the `image` crate can.
    pub fn unusual_page(&mut self, directory: u64) -> Result<Option<Picture>> {
        let path = self.path;
        let (pixels, mut decoder) = self.open(directory)?;
        if pixels.is_usual {
            return Ok(None);
        }
        let layout = decoder.image_buffer_layout().map_err(unreadable(path))?;
        let sides = (pixels.shape.width as u32, pixels.shape.height as u32);
        limits::check_image(sides, layout.complete_len as u64, path)?;
        let mut bytes = limits::zeros(layout.complete_len, path)?;
        decoder.read_image_bytes(&mut bytes).map_err(unreadable(path))?;
        let [row_bytes, plane_bytes] =
            [layout.row_stride, layout.plane_stride].map(|stride| stride.map_or(0, usize::from));
        let is_planar = layout.planes > 1;
        require!(!is_planar || layout.planes >= pixels.samples, path, "the image lacks a plane");
        let (upright, white) = (pixels.upright(), 2f32.powi(pixels.bits.into()) - 1.0);
        let sample = |pixel: usize, channel: usize| {
            let (y, x) = pixels.stored_at(pixel / upright.width, pixel % upright.width);
            match is_planar {
                true => pixels.sample(&bytes[channel * plane_bytes + y * row_bytes..], x),
                false => pixels.sample(&bytes[y * row_bytes..], x * pixels.samples + channel),
            }
        };
        let value = |pixel, channel| match (&pixels.palette, pixels.numbers) {
            // Writers widen 8-bit colours by 256 or by 257, so only the high byte is sure.
            (Some(palette), _) => {
                let entry = channel * palette.len() / 3 + sample(pixel, 0) as usize;
                f32::from(palette[entry] >> 8) / 255.0
            }
            (None, Some(_)) => sample(pixel, channel),
            (None, None) => sample(pixel, channel) / white,
        };
        let picture = Picture::from_fn(upright, pixels.has_alpha, value, path)?;
        let sixteen_bit = pixels.bits > 8 && pixels.palette.is_none() && pixels.numbers.is_none();
        Ok(Some(Picture { sixteen_bit, numbers: pixels.numbers, ..picture }))
    }

    /// The file as if its first page were the one at `directory`. Walking there from the real first
    /// page would take time in proportion to the stack, for every page.
    pub fn starting_at(&mut self, directory: u64) -> Result<Patched<&mut R>> {
        let patches = vec![(self.width as u64, self.bytes_of(directory, self.width))];
        self.input.rewind().at(self.path)?;
        Ok(Patched { input: &mut self.input, position: 0, patches })
    }

    fn open(&mut self, directory: u64) -> Result<(Pixels, Decoder<Patched<&mut R>>)> {
        let (path, as_grey) = (self.path, self.bytes_of(BLACK_IS_ZERO, 2));
        // The decoder refuses a palette, but gives its indices if they pass for grey.
        let palette_mark = self.palette_mark(directory)?;
        let mut input = self.starting_at(directory)?;
        input.patches.extend(palette_mark.map(|place| (place, as_grey)));
        let mut decoder = Decoder::new(input).map_err(unreadable(path))?;
        Ok((Pixels::of(&mut decoder, palette_mark.is_some(), path)?, decoder))
    }

    /// Where a page says that it has a palette, if it does.
    fn palette_mark(&mut self, directory: u64) -> Result<Option<u64>> {
        let (count_bytes, width) = (if self.width == 8 { 8 } else { 2 }, self.width as u64);
        self.input.seek(SeekFrom::Start(directory)).at(self.path)?;
        for entry in 0..self.read_number(count_bytes)? {
            // An entry is a tag, a type, a count and a value, whose short comes first.
            let tag = self.read_number(2)?;
            self.read_number(2).and_then(|_| self.read_number(self.width))?;
            let short = self.read_number(2)?;
            if tag == u64::from(Tag::PhotometricInterpretation.to_u16()) {
                let place = directory + count_bytes as u64 + entry * (4 + 2 * width) + 4 + width;
                return Ok((short == PALETTE).then_some(place));
            }
            self.read_number(self.width - 2)?;
        }
        Ok(None)
    }

    fn first_directory(&mut self) -> Result<u64> {
        self.input.seek(SeekFrom::Start(self.width as u64)).at(self.path)?;
        self.read_number(self.width)
    }

    fn read_number(&mut self, width: usize) -> Result<u64> {
        let mut bytes = [0; 8];
        self.input.read_exact(&mut bytes[..width]).at(self.path)?;
        if self.is_big_endian {
            bytes[..width].reverse();
        }
        Ok(u64::from_le_bytes(bytes))
    }

    fn bytes_of(&self, number: u64, width: usize) -> Vec<u8> {
        let mut bytes = number.to_le_bytes()[..width].to_vec();
        if self.is_big_endian {
            bytes.reverse();
        }
        bytes
    }
}

fn number(decoder: &mut Decoder<impl Read + Seek>, tag: Tag) -> Option<u64> {
    decoder.find_tag_unsigned_vec(tag).ok()??.first().copied()
}

impl Pixels {
    fn of(decoder: &mut Decoder<impl Read + Seek>, has_palette: bool, path: &Path) -> Result<Self> {
        let (width, height) = decoder.dimensions().map_err(unreadable(path))?;
        let colour = decoder.colortype().map_err(unreadable(path))?;
        let format = decoder.image_buffer_layout().map_err(unreadable(path))?.sample_format;
        let unsupported = || {
            invalid(
                path,
                format!(
                    "a TIFF of {colour:?} as {format:?} is not read; \
                     save it as grey or RGB, or as an array"
                ),
            )
        };
        let marks_alpha = matches!(number(decoder, Tag::ExtraSamples), Some(1 | 2));
        let (mut channels, has_alpha) = match colour {
            ColorType::Gray(_) => (1, false),
            ColorType::Multiband { num_samples: 2, .. } if marks_alpha => (1, true),
            ColorType::RGB(_) | ColorType::CMYK(8 | 16) => (3, false),
            ColorType::Multiband { num_samples: 3, .. } => (3, false),
            ColorType::RGBA(_) => (3, true),
            _ => return Err(unsupported()),
        };
        let (bits, samples) = (colour.bit_depth(), channels + usize::from(has_alpha));
        let numbers = match (format, bits) {
            (SampleFormat::Uint, 1 | 2 | 4 | 8 | 16) => None,
            _ if has_palette || matches!(colour, ColorType::CMYK(_)) => return Err(unsupported()),
            (SampleFormat::IEEEFP, 16 | 32) => Some(Number::F32),
            (SampleFormat::IEEEFP, 64) => Some(Number::F64),
            // Opacity needs a white level.
            _ if has_alpha => return Err(unsupported()),
            (SampleFormat::Uint, 32) => Some(Number::U32),
            (SampleFormat::Int, 8) => Some(Number::I8),
            (SampleFormat::Int, 16) => Some(Number::I16),
            (SampleFormat::Int, 32) => Some(Number::I32),
            _ => return Err(unsupported()),
        };
        let palette = has_palette.then(|| decoder.get_tag_u16_vec(Tag::ColorMap));
        let mut palette = palette.transpose().map_err(unreadable(path))?;
        if let Some(palette) = &mut palette {
            let entries = 1 << bits;
            require!(
                samples == 1 && palette.len() == 3 * entries,
                path,
                "the palette is malformed"
            );
            // Some writers store 8-bit colours as they are.
            if palette.iter().all(|&level| level < 256) {
                palette.iter_mut().for_each(|level| *level <<= 8);
            }
            channels =
                if palette.chunks(entries).all(|all| *all == palette[..entries]) { 1 } else { 3 };
        }
        let is_usual = numbers.is_none()
            && !has_palette
            && !matches!(colour, ColorType::Multiband { .. })
            && (bits >= 8 || colour == ColorType::Gray(1));
        let shape = Shape::new(height as usize, width as usize, channels);
        let value_bytes = if is_usual { usize::from(bits.div_ceil(8)) } else { size_of::<f32>() };
        limits::check_image(
            (width, height),
            shape.size().saturating_mul(value_bytes) as u64,
            path,
        )?;
        let orientation = number(decoder, Tag::Orientation).unwrap_or(1);
        Ok(Self { shape, orientation, bits, samples, has_alpha, numbers, palette, is_usual })
    }

    /// TIFF 6.0 numbers the orientations from 1 to 8. The last four swap rows and columns.
    fn is_transposed(&self) -> bool {
        (5..=8).contains(&self.orientation)
    }

    fn upright(&self) -> Shape {
        let Shape { height, width, channels } = self.shape;
        if self.is_transposed() { Shape::new(width, height, channels) } else { self.shape }
    }

    /// The stored row and column of an upright pixel.
    fn stored_at(&self, y: usize, x: usize) -> (usize, usize) {
        let upright = self.upright();
        let y = if matches!(self.orientation, 3 | 4 | 7 | 8) { upright.height - 1 - y } else { y };
        let x = if matches!(self.orientation, 2 | 3 | 6 | 7) { upright.width - 1 - x } else { x };
        if self.is_transposed() { (x, y) } else { (y, x) }
    }

    /// A sample of a decoded row, which is in this machine's byte order.
    fn sample(&self, row: &[u8], at: usize) -> f32 {
        match (self.numbers, usize::from(self.bits)) {
            (None, 16) => u16::from_ne_bytes(row.as_chunks().0[at]).into(),
            (None, bits) => f32::from(row[at * bits / 8] << (at * bits % 8) >> (8 - bits)),
            (Some(Number::I8), _) => row[at].cast_signed().into(),
            (Some(Number::I16), _) => i16::from_ne_bytes(row.as_chunks().0[at]).into(),
            (Some(Number::I32), _) => i32::from_ne_bytes(row.as_chunks().0[at]) as f32,
            (Some(Number::U32), _) => u32::from_ne_bytes(row.as_chunks().0[at]) as f32,
            (Some(Number::F32), 16) => half::f16::from_ne_bytes(row.as_chunks().0[at]).into(),
            (Some(Number::F32), _) => f32::from_ne_bytes(row.as_chunks().0[at]),
            (Some(Number::F64), _) => f64::from_ne_bytes(row.as_chunks().0[at]) as f32,
        }
    }
}

/// A file in which a few bytes read differently.
pub struct Patched<R> {
    input: R,
    position: u64,
    patches: Vec<(u64, Vec<u8>)>,
}

impl<R: Read> Read for Patched<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(out)?;
        let read = self.position..self.position + count as u64;
        for (start, bytes) in &self.patches {
            for (place, &byte) in (*start..).zip(bytes).filter(|(place, _)| read.contains(place)) {
                out[(place - read.start) as usize] = byte;
            }
        }
        self.position = read.end;
        Ok(count)
    }
}

impl<R: Seek> Seek for Patched<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = self.input.seek(to)?;
        Ok(self.position)
    }
}
