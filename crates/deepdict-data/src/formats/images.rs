//! Image files as samples of one shape: decoded at once, or when they are needed.

use super::picture::{self, Picture};
use crate::dataset::Values;
use crate::error::{invalid, require};
use crate::reader::Opening;
use crate::streamed::Stored;
use crate::{Dataset, Labels, Recipe, Result, Scale, StreamedDataset, labels, limits};
use deepdict_core::{Progress, Shape, check};
use image::imageops::FilterType;
use rayon::prelude::*;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Images that all have one size keep it, up to this many pixels along a side.
const LARGEST_KEPT_SIDE: usize = 256;
/// Otherwise they take the median size, shrunk to this many.
const DEFAULT_SIDE: usize = 64;

/// Decodes images as they are read, and keeps those that there is room for.
#[derive(Debug)]
pub struct OnDemand {
    shape: Shape,
    resize: bool,
    /// A place for each of the first files.
    kept: Vec<OnceLock<Values>>,
    room: AtomicUsize,
}

impl OnDemand {
    pub(crate) fn read(&self, number: usize, file: &Path, out: &mut [f32]) -> Result<()> {
        let place = self.kept.get(number);
        if let Some(image) = place.and_then(OnceLock::get) {
            image.copy_from(0, out);
            return Ok(());
        }
        let image = read_one(file, self.shape, self.resize)?;
        image.copy_from(0, out);
        if let Some(place) = place
            && self
                .room
                .fetch_update(Relaxed, Relaxed, |room| room.checked_sub(image.bytes()))
                .is_ok()
        {
            let _ = place.set(image);
        }
        Ok(())
    }
}

pub fn read(
    mut files: Vec<PathBuf>,
    mut labels: Option<Labels>,
    path: &Path,
    &mut Opening { reader, memory, ref mut progress }: &mut Opening,
) -> Result<StreamedDataset> {
    let progress = &mut **progress;
    if let Some(limit) = reader.limit {
        let chosen = labels::first_samples(files.len(), labels.as_ref(), limit);
        labels = labels.map(|labels| labels.select(&chosen));
        files = chosen.iter().map(|&at| std::mem::take(&mut files[at])).collect();
    }
    let (shape, resize) = match reader.recipe.shape {
        Some(shape) => (shape, reader.recipe.resize),
        None => (common_shape(&files, progress)?, true),
    };
    let channels_fit = [1, 3].contains(&shape.channels);
    require!(channels_fit, path, "these are images, but samples of shape {shape} are expected");
    check::that(shape.size() > 0, "the shape of a sample", shape, "at least 1×1×1")?;
    let most = limits::RESIZED_SIDE;
    let sides_fit = shape.height.max(shape.width) <= most;
    require!(sides_fit, path, "the shape {shape} is over the limit of {most} pixels along a side");
    let data = if files.len().saturating_mul(shape.size()) <= memory {
        Dataset::of(shape, decode_all(&files, (shape, resize), path, progress)?, labels)?.into()
    } else {
        // What is no image at all should show now, and not hours into the work.
        if reader.recipe.shape.is_some() {
            for_each_file(&files, "checking images", progress, picture::measure, drop)?;
        }
        let places = memory / (shape.size() + size_of::<OnceLock<Values>>());
        let kept = vec![OnceLock::new(); places.min(files.len())];
        let images = OnDemand { shape, resize, kept, room: memory.into() };
        Dataset::holding(shape, files.len(), true, Stored::Images(images), labels)?
    };
    let recipe = Recipe { resize, scale: Some(Scale::Pixels), ..Recipe::default() };
    Ok(Dataset { files, recipe, ..data })
}

fn decode_all(
    files: &[PathBuf],
    (shape, resize): (Shape, bool),
    path: &Path,
    progress: &mut dyn Progress,
) -> Result<Values> {
    let total = limits::values_in(&[files.len(), shape.size()], 1, path)?;
    let mut pixels = Vec::new();
    limits::reserve(&mut pixels, total, path)?;
    let mut values = Values::Bytes(pixels);
    let read = |file: &Path| read_one(file, shape, resize);
    for_each_file(files, "reading images", progress, read, |image| {
        if let (Values::Bytes(all), Values::Bytes(more)) = (&mut values, &image) {
            all.extend_from_slice(more);
        } else {
            let mut all = std::mem::replace(&mut values, Values::Bytes(Vec::new())).into_floats();
            all.extend(image.into_floats());
            values = Values::Floats(all);
        }
    })?;
    Ok(values)
}

/// Reads files in parallel, and takes the results in order.
fn for_each_file<T: Send>(
    files: &[PathBuf],
    task: &str,
    progress: &mut dyn Progress,
    read: impl Fn(&Path) -> Result<T> + Sync,
    mut take: impl FnMut(T),
) -> Result<()> {
    let mut done = 0;
    for batch in files.chunks((files.len() / 100).clamp(32, 1024)) {
        let results: Vec<Result<T>> = batch.par_iter().map(|file| read(file)).collect();
        results.into_iter().try_for_each(|result| result.map(&mut take))?;
        done += batch.len();
        progress.report(task, done, files.len(), None)?;
    }
    Ok(())
}

fn common_shape(files: &[PathBuf], progress: &mut dyn Progress) -> Result<Shape> {
    let mut shapes = Vec::new();
    for_each_file(files, "measuring images", progress, picture::measure, |s| shapes.push(s))?;
    let median = |side: fn(&Shape) -> usize| {
        let mut sides: Vec<usize> = shapes.iter().map(side).collect();
        *sides.select_nth_unstable(shapes.len() / 2).1
    };
    let (height, width) = (median(|shape| shape.height), median(|shape| shape.width));
    let longest = height.max(width);
    let alike = shapes.iter().all(|shape| (shape.height, shape.width) == (height, width));
    let kept = alike && longest <= LARGEST_KEPT_SIDE || longest <= DEFAULT_SIDE;
    let side = |side: usize| if kept { side } else { (side * DEFAULT_SIDE).div_ceil(longest) };
    let channels = shapes.iter().map(|shape| shape.channels).max().unwrap_or(1);
    Ok(Shape::new(side(height), side(width), channels))
}

fn read_one(file: &Path, shape: Shape, resize: bool) -> Result<Values> {
    let mut image = picture::decode(file)?;
    let deep = image.color().bytes_per_pixel() > image.color().channel_count();
    if image.color().has_alpha() {
        let opaque = Picture::of(&image).opaque().to_image();
        let opaque =
            opaque.ok_or_else(|| invalid(file, "the image's transparency is malformed"))?;
        image = if deep { opaque } else { opaque.into_rgb8().into() };
    }
    let (height, width) = (shape.height as u32, shape.width as u32);
    if (image.height(), image.width()) != (height, width) {
        let found = Shape::new(image.height() as usize, image.width() as usize, shape.channels);
        require!(resize, file, "the image has shape {found}, but {shape} is expected");
        if image.height() / 8 >= height && image.width() / 8 >= width {
            // Averaging blocks is far quicker than filtering a whole photo.
            image = image.thumbnail_exact(4 * width, 4 * height);
        }
        image = image.resize_exact(width, height, FilterType::Triangle);
    }
    Ok(match (deep, shape.channels) {
        (false, 1) => Values::Bytes(image.into_luma8().into_raw()),
        (false, _) => Values::Bytes(image.into_rgb8().into_raw()),
        (true, 1) => Values::Floats(Picture::of(&image.into_luma16().into()).values),
        (true, _) => Values::Floats(Picture::of(&image.into_rgb16().into()).values),
    })
}
