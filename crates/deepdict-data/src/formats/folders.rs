//! Folders of images, with one folder for each class.

use super::picture::{self, Picture};
use crate::dataset::Values;
use crate::error::{invalid, require};
use crate::listing::{Listing, extension, lower_name};
use crate::{Dataset, LabelUse, Labels, Part, Reader, Recipe, Result, Scale, labels, limits};
use deepdict_core::{Progress, Shape};
use image::imageops::FilterType;
use rayon::prelude::*;
use std::path::{Path, PathBuf};

/// Images that all have one size keep it, up to this many pixels along a side.
const LARGEST_KEPT_SIDE: usize = 256;
/// Otherwise they take the median size, shrunk to this many.
const DEFAULT_SIDE: usize = 64;

#[derive(Default)]
struct Found {
    images: Vec<PathBuf>,
    skipped: Vec<PathBuf>,
}

impl Found {
    fn add_files(&mut self, files: Vec<PathBuf>) {
        for file in files {
            let name = lower_name(&file);
            // Extended Yale B has a picture of each face with every light off.
            if name.starts_with("yaleb") && name.ends_with("_ambient.pgm") {
                continue;
            }
            if picture::is_image(&file) {
                self.images.push(file);
            } else if ["avif", "gif", "heic", "heif", "jxl", "webp"].contains(&&*extension(&file)) {
                self.skipped.push(file);
            }
        }
    }

    fn add_folder(&mut self, folder: &Path, depth: usize) -> Result<()> {
        let most = limits::FOLDER_DEPTH;
        require!(depth <= most, folder, "folders are nested over {most} deep; is a link circular?");
        let listing = Listing::of(folder)?;
        self.add_files(listing.files);
        listing.folders.iter().try_for_each(|inner| self.add_folder(inner, depth + 1))
    }
}

/// The folders that are parts of the data set. Beside `car` and `bus`, `train` is a class.
fn parts_of(listing: &Listing) -> Result<Vec<&PathBuf>> {
    let named = listing.folders.iter().filter(|folder| Part::is_named_in(&lower_name(folder)));
    let named: Vec<&PathBuf> = named.collect();
    let has_train = named.iter().any(|folder| lower_name(folder).starts_with("train"));
    let mut are_parts = has_train && named.len() == listing.folders.len();
    for folder in &named {
        let inner = Listing::of(folder)?;
        are_parts |= inner.folders.len() > 1 && !inner.files.iter().any(|f| picture::is_image(f));
    }
    Ok(if are_parts { named } else { Vec::new() })
}

pub fn read(
    folder: &Path,
    listing: Listing,
    reader: &Reader,
    progress: &mut dyn Progress,
) -> Result<Dataset> {
    let parts = parts_of(&listing)?;
    let part = (!parts.is_empty()).then_some(reader.part);
    let folder = match part {
        Some(part) => part.pick(&parts, |part| lower_name(part), folder)?,
        None => folder,
    };
    let Listing { files, folders } = Listing::of(folder)?;
    let (mut found, mut classes) = (Found::default(), Vec::new());
    for class in &folders {
        found.add_folder(class, 1)?;
        classes.resize(found.images.len(), class.file_name().unwrap_or_default().to_string_lossy());
    }
    found.add_files(files);
    if !classes.is_empty() && reader.labels != LabelUse::Ignored {
        found.skipped.extend(found.images.drain(classes.len()..));
    }
    require!(
        !found.images.is_empty(),
        folder,
        "found no data: no IDX or CIFAR files, and no PNG, JPEG, PGM, BMP or TIFF images"
    );
    let labelled = classes.len() == found.images.len();
    let labels = labelled.then(|| Labels::from_names(&classes, folder)).transpose()?;
    let data = read_images(found.images, labels, reader, folder, progress)?;
    Ok(Dataset { part, skipped: found.skipped, ..data })
}

pub fn read_images(
    mut files: Vec<PathBuf>,
    mut labels: Option<Labels>,
    reader: &Reader,
    path: &Path,
    progress: &mut dyn Progress,
) -> Result<Dataset> {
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
    let most = limits::RESIZED_SIDE;
    let sides_fit = shape.height.max(shape.width) <= most;
    require!(sides_fit, path, "the shape {shape} is over the limit of {most} pixels along a side");
    let total = limits::values_in(&[files.len(), shape.size()], 1, path)?;
    let mut pixels = Vec::new();
    limits::reserve(&mut pixels, total, path)?;
    let mut values = Values::Bytes(pixels);
    let read = |file: &Path| read_one(file, shape, resize);
    for_each_file(&files, "reading images", progress, read, |image| {
        if let (Values::Bytes(all), Values::Bytes(more)) = (&mut values, &image) {
            all.extend_from_slice(more);
        } else {
            let mut all = std::mem::replace(&mut values, Values::Bytes(Vec::new())).into_floats();
            all.extend(image.into_floats());
            values = Values::Floats(all);
        }
    })?;
    let recipe = Recipe { resize, scale: Some(Scale::Pixels), ..Recipe::default() };
    Ok(Dataset { files, recipe, ..Dataset::of(shape, values, labels)? })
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
