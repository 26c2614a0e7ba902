//! Image files as samples of one shape: decoded at once, or when they are needed.

use crate::error::{At, Result, invalid, require};
use crate::formats::image_reader::{self, Decoded, may_be_tiff};
use crate::formats::picture::{PageHeader, Picture};
use crate::limits;
use crate::recipe::{BRIGHTEST_PIXEL, Recipe, Scale};
use crate::stamp::Stamp;
use crate::values::Values;
use deepdict_core::{Progress, Shape, View, check};
use image::DynamicImage;
use image::imageops::FilterType;
use rayon::prelude::*;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Images that all have one size keep it, up to this many pixels along a side.
const LARGEST_KEPT_SIDE: usize = 256;
/// Otherwise they take the median size, shrunk to this many.
const DEFAULT_SIDE: usize = 64;

pub const UNKNOWN_UNIT: &str = "these are images from black to white, but the training data was \
     numbers in a unit of its own; give an array, a table or float TIFFs in that unit";

/// An image file, or one page of a stack.
#[derive(Clone, Debug)]
pub struct Page {
    file: PathBuf,
    /// The page's name, and where the stack describes it.
    in_stack: Option<(PathBuf, u64)>,
    stamp: Stamp,
}

impl Page {
    fn whole(file: PathBuf) -> Result<Self> {
        Ok(Self { stamp: Stamp::of(&file.metadata().at(&file)?), in_stack: None, file })
    }

    pub fn name(&self) -> &Path {
        self.in_stack.as_ref().map_or(&self.file, |(name, _)| name)
    }
}

/// What every image is turned into.
#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub shape: Shape,
    pub resize: bool,
    /// Whether values run from black at 0 to white at 1, or are numbers as written.
    pub are_pixels: bool,
}

/// The pages of some image files, and the form that suits them.
pub struct Gallery {
    pub pages: Vec<Page>,
    pub file_of_page: Vec<usize>,
    pub stacks: usize,
    pub form: Form,
}

impl Gallery {
    pub fn survey(
        files: Vec<PathBuf>,
        recipe: &Recipe,
        memory: usize,
        path: &Path,
        progress: &mut dyn Progress,
    ) -> Result<Self> {
        let files: Vec<Page> = files.into_iter().map(Page::whole).collect::<Result<_>>()?;
        let are_pixels = recipe.scale != Some(Scale::Raw);
        let given = recipe.shape.map(|shape| Form { shape, resize: recipe.resize, are_pixels });
        given.map(|form| form.check(path)).transpose()?;
        // What stays on disk is looked at now, so that damage does not show hours into the work.
        if let Some(form) = given.filter(|form| form.bytes(files.len()) <= memory)
            && !files.iter().any(|page| may_be_tiff(&page.file))
        {
            let file_of_page = (0..files.len()).collect();
            return Ok(Self { pages: files, file_of_page, stacks: 0, form });
        }
        let mut surveyed = Vec::new();
        let survey = |page: &Page| image_reader::survey(&page.file);
        in_order(&files, "measuring images", progress, survey, |headers| {
            surveyed.push(headers);
            Ok(())
        })?;
        let (mut pages, mut file_of_page) = (Vec::new(), Vec::new());
        for (at, (whole, headers)) in files.iter().zip(&surveyed).enumerate() {
            for (number, header) in headers.iter().enumerate() {
                let mut name = whole.file.clone().into_os_string();
                name.push(format!("[{number}]"));
                let in_stack = (headers.len() > 1).then(|| (name.into(), header.directory));
                pages.push(Page { in_stack, ..whole.clone() });
                file_of_page.push(at);
            }
        }
        let (stacks, headers) =
            (surveyed.iter().filter(|all| all.len() > 1).count(), surveyed.concat());
        let shape = recipe.shape.unwrap_or_else(|| common_shape(&headers));
        let are_pixels = match recipe.scale {
            Some(_) => are_pixels,
            None => !headers.iter().all(|header| header.holds_numbers),
        };
        let form = Form { shape, resize: recipe.resize || recipe.shape.is_none(), are_pixels };
        Ok(Self { pages, file_of_page, stacks, form })
    }
}

fn common_shape(headers: &[PageHeader]) -> Shape {
    let shapes = || headers.iter().map(|header| header.shape);
    let median = |side: fn(Shape) -> usize| {
        let mut sides: Vec<usize> = shapes().map(side).collect();
        *sides.select_nth_unstable(headers.len() / 2).1
    };
    let (height, width) = (median(|shape| shape.height), median(|shape| shape.width));
    let longest = height.max(width);
    let alike = shapes().all(|shape| (shape.height, shape.width) == (height, width));
    let kept = alike && longest <= LARGEST_KEPT_SIDE || longest <= DEFAULT_SIDE;
    let side = |side: usize| if kept { side } else { (side * DEFAULT_SIDE).div_ceil(longest) };
    Shape::new(side(height), side(width), shapes().map(|shape| shape.channels).max().unwrap_or(1))
}

impl Form {
    pub fn check(self, path: &Path) -> Result<()> {
        let (shape, most) = (self.shape, limits::RESIZED_SIDE);
        let channels_fit = [1, 3].contains(&shape.channels);
        require!(channels_fit, path, "these are images, but samples of shape {shape} are expected");
        check::that(shape.size() > 0, "the shape of a sample", shape, "at least 1×1×1")?;
        let fits = shape.height.max(shape.width) <= most;
        require!(fits, path, "the shape {shape} is over the limit of {most} pixels along a side");
        Ok(())
    }

    /// The least that `count` samples take.
    pub fn bytes(self, count: usize) -> usize {
        let width = if self.are_pixels { 1 } else { size_of::<f32>() };
        count.saturating_mul(self.shape.size()).saturating_mul(width)
    }

    fn read(self, page: &Page) -> Result<Values> {
        let decoded = image_reader::decode(&page.file, page.in_stack.as_ref().map(|(_, at)| *at));
        page.stamp.check(page.file.metadata(), &page.file)?;
        let (decoded, name, wanted) = (decoded?, page.name(), self.shape);
        let found = Shape { channels: wanted.channels, ..decoded.shape() };
        let fits = self.resize || found == wanted;
        require!(fits, name, "the image has shape {found}, but {wanted} is expected");
        match decoded {
            Decoded::Levels(image) => self.of_levels(image, name),
            Decoded::Numbers(picture) => self.of_numbers(picture, name),
        }
    }

    fn of_levels(self, mut image: DynamicImage, name: &Path) -> Result<Values> {
        require!(self.are_pixels, name, "{UNKNOWN_UNIT}");
        let deep = image.color().bytes_per_pixel() > image.color().channel_count();
        if image.color().has_alpha() {
            let opaque = Picture::of(&image, name)?.opaque().to_image();
            let opaque = opaque.ok_or_else(|| invalid(name, "the transparency is malformed"))?;
            image = if deep { opaque } else { opaque.into_rgb8().into() };
        }
        let (height, width) = (self.shape.height as u32, self.shape.width as u32);
        if (image.height(), image.width()) != (height, width) {
            if image.height() / 8 >= height && image.width() / 8 >= width {
                // Averaging blocks is far quicker than filtering a whole photo.
                image = image.thumbnail_exact(4 * width, 4 * height);
            }
            image = image.resize_exact(width, height, FilterType::Triangle);
        }
        Ok(match (deep, self.shape.channels) {
            (false, 1) => Values::Bytes(image.into_luma8().into_raw()),
            (false, _) => Values::Bytes(image.into_rgb8().into_raw()),
            (true, 1) => Values::Floats(Picture::of(&image.into_luma16().into(), name)?.values),
            (true, _) => Values::Floats(Picture::of(&image.into_rgb16().into(), name)?.values),
        })
    }

    fn of_numbers(self, mut picture: Picture, name: &Path) -> Result<Values> {
        let Shape { height, width, channels } = picture.shape;
        let checked = View::new(height, width * channels, &picture.values)?.validate("the image");
        checked.map_err(|error| invalid(name, error))?;
        if self.are_pixels {
            let (least, most) = picture.range();
            require!(
                least >= -BRIGHTEST_PIXEL && most <= BRIGHTEST_PIXEL,
                name,
                "its values run from {least} to {most}, but the other samples are pixels \
                 from 0 to 1; save all images in one type, or scale this one to that range"
            );
            picture = picture.opaque();
        }
        Ok(Values::Floats(picture.scaled_to(self.shape)))
    }
}

/// Decodes images as they are read, and keeps those that there is room for.
#[derive(Debug)]
pub struct OnDemand {
    form: Form,
    /// A place for each of the first pages.
    kept: Vec<OnceLock<Values>>,
    room: AtomicUsize,
}

impl OnDemand {
    pub fn new(form: Form, pages: usize, memory: usize) -> Self {
        let places = memory / (form.bytes(1) + size_of::<OnceLock<Values>>());
        Self { form, kept: vec![OnceLock::new(); places.min(pages)], room: memory.into() }
    }

    pub fn read(&self, number: usize, page: &Page, out: &mut [f32]) -> Result<()> {
        let place = self.kept.get(number);
        if let Some(image) = place.and_then(OnceLock::get) {
            image.copy_from(0, out);
            return Ok(());
        }
        let image = self.form.read(page)?;
        image.copy_from(0, out);
        let take_room = |room: usize| room.checked_sub(image.bytes());
        if let Some(place) = place
            && self.room.fetch_update(Relaxed, Relaxed, take_room).is_ok()
        {
            let _ = place.set(image);
        }
        Ok(())
    }
}

pub fn decode_all(
    pages: &[Page],
    form: Form,
    path: &Path,
    progress: &mut dyn Progress,
) -> Result<Values> {
    let total = limits::values_in(&[pages.len(), form.shape.size()], 1, path)?;
    let mut values = Values::Bytes(Vec::new());
    let append = |image: Values| values.append(&image, total, path);
    in_order(pages, "reading images", progress, |page| form.read(page), append)?;
    Ok(values)
}

/// Reads pages in parallel, and takes the results in order.
fn in_order<T: Send>(
    pages: &[Page],
    task: &str,
    progress: &mut dyn Progress,
    read: impl Fn(&Page) -> Result<T> + Sync,
    mut take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let mut done = 0;
    for batch in pages.chunks((pages.len() / 100).clamp(32, 1024)) {
        let results: Vec<Result<T>> = batch.par_iter().map(&read).collect();
        results.into_iter().try_for_each(|result| take(result?))?;
        done += batch.len();
        progress.report(task, done, pages.len(), None)?;
    }
    Ok(())
}
