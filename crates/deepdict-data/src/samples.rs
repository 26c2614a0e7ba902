//! Makes a model's samples of the data that was found.

use crate::array::{Array, Elements};
use crate::dataset::Dataset;
use crate::error::{Result, invalid};
use crate::found::{About, Content, Found};
use crate::images::{self, Gallery, OnDemand};
use crate::labels::first_samples;
use crate::lazy::Lazy;
use crate::recipe::{Recipe, Scale};
use crate::row_cache::RowCache;
use crate::settings::Reader;
use crate::stored::{LazySamples, Stored};
use crate::values::Values;
use crate::{limits, offsets, units};
use deepdict_core::{Progress, Shape, Signals, View};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The samples in the reader's shape and unit. They stay in their files if over `memory` bytes.
pub fn of(
    Found { content, about }: Found,
    reader: &Reader,
    memory: usize,
    progress: &mut dyn Progress,
) -> Result<Dataset> {
    let recipe = &reader.recipe;
    let data = match content {
        Content::Images(files) => return of_images(files, about, reader, memory, progress),
        Content::Array(array) => of_array(array, about, recipe, progress)?,
        Content::Lazy(rows) => of_lazy(rows, about, recipe, memory, progress)?,
    };
    let data = units::settle(data, recipe, progress)?;
    match reader.limit.filter(|&limit| limit < data.count) {
        Some(limit) => data.select(&first_samples(data.count, data.labels(), limit)),
        None => Ok(data),
    }
}

fn of_images(
    mut files: Vec<PathBuf>,
    mut about: About,
    reader: &Reader,
    memory: usize,
    progress: &mut dyn Progress,
) -> Result<Dataset> {
    fn keep_first<T: Clone>(items: &mut Vec<T>, about: &mut About, limit: Option<usize>) {
        let Some(limit) = limit else { return };
        let chosen = first_samples(items.len(), about.labels.as_ref(), limit);
        *items = chosen.iter().map(|&at| items[at].clone()).collect();
        about.keep(&chosen);
    }
    keep_first(&mut files, &mut about, reader.limit);
    let Gallery { mut pages, form, stacks, file_of_page } =
        Gallery::survey(files, &reader.recipe, memory, &about.path, progress)?;
    about.keep(&file_of_page);
    keep_first(&mut pages, &mut about, reader.limit);
    about.stacks = stacks;
    let scale = if form.are_pixels { Scale::Pixels } else { Scale::Raw };
    about.recipe = Recipe {
        resize: form.resize,
        scale: Some(scale),
        binary_bytes: units::has_binary_bytes(&reader.recipe, scale),
        ..Recipe::default()
    };
    let stored = if form.bytes(pages.len()) <= memory {
        Stored::Memory(images::decode_all(&pages, form, &about.path, progress)?)
    } else {
        Stored::Images(Arc::new(OnDemand::new(form, pages.len(), memory)))
    };
    let data = Dataset::holding(form.shape, pages.len(), stored, about)?;
    Ok(Dataset { pages: pages.into(), ..data })
}

fn of_array(
    mut array: Array,
    mut about: About,
    recipe: &Recipe,
    progress: &mut dyn Progress,
) -> Result<Dataset> {
    let path = array.path.clone();
    let Layout { shape, channels_first, is_image } = Layout::of(&array.shape, recipe.shape, &path)?;
    if channels_first {
        let sides = [array.shape[0], shape.positions(), shape.channels];
        array.reorder(&sides, &[shape.size(), 1, shape.positions()])?;
    }
    let size = shape.size();
    let offsets = match &array.elements {
        Elements::Doubles(all) if !recipe.is_settled() && !is_image => {
            offsets::choose(&View::new(all.len() / size, size, all)?, progress)?
        }
        _ => recipe.offsets.clone(),
    };
    offsets::check(&offsets, size, &path)?;
    let values = match array.elements {
        Elements::Bytes(bytes) if is_image => Values::Bytes(bytes),
        _ if offsets.is_empty() => Values::Floats(array.into_values()?),
        _ => {
            let exact: Vec<f64> = array.into_values()?;
            let shifted = (0..exact.len()).map(|at| (exact[at] - offsets[at % size]) as f32);
            Values::Floats(limits::collect(shifted, &path)?)
        }
    };
    about.recipe.offsets = offsets;
    Dataset::of(shape, values, about)
}

fn of_lazy(
    rows: Lazy,
    mut about: About,
    recipe: &Recipe,
    memory: usize,
    progress: &mut dyn Progress,
) -> Result<Dataset> {
    let path = &about.path;
    let Layout { shape, channels_first, is_image } = Layout::of(rows.shape(), recipe.shape, path)?;
    let signals: &dyn Signals<f32> = rows.signals();
    if signals.bytes() <= memory || shape.size() != signals.columns() {
        return of_array(rows.to_array(!is_image, path)?, about, recipe, progress);
    }
    let offsets = match rows.is_double() && !recipe.is_settled() && !is_image {
        true => offsets::choose(rows.signals(), progress)?,
        false => recipe.offsets.clone(),
    };
    offsets::check(&offsets, shape.size(), path)?;
    let (count, bytes) = (signals.rows(), rows.are_bytes() && is_image);
    (about.recipe.offsets, about.recipe.scale) = (offsets.clone(), bytes.then_some(Scale::Pixels));
    let samples =
        LazySamples { rows: Arc::new(RowCache::new(rows)), channels_first, bytes, offsets };
    Dataset::holding(shape, count, Stored::Array(samples), about)
}

/// How an array's dimensions are read as samples.
struct Layout {
    shape: Shape,
    channels_first: bool,
    /// Whether the samples are, or are expected to be, images. Only then are bytes pixels.
    is_image: bool,
}

impl Layout {
    /// An array that has the `expected` shape is one sample.
    fn of(sides: &[usize], expected: Option<Shape>, path: &Path) -> Result<Self> {
        let (is_expected, mut channels_first) = (|shape| Some(shape) == expected, false);
        let shape = match *sides {
            [features] => Shape::flat(features),
            [h, w] if is_expected(Shape::new(h, w, 1)) => Shape::new(h, w, 1),
            [steps, c] if c > 1 && is_expected(Shape::series(steps, c)) => Shape::series(steps, c),
            [h, w, c] if is_expected(Shape::new(h, w, c)) => Shape::new(h, w, c),
            [_, features] => Shape::flat(features),
            [_, h, w] => Shape::new(h, w, 1),
            [_, c, h, w] if c <= 4 && w > 4 && !is_expected(Shape::new(c, h, w)) => {
                channels_first = true;
                Shape::new(h, w, c)
            }
            [_, h, w, c] => Shape::new(h, w, c),
            _ => {
                let problem = "samples need 1 to 4 dimensions, but the array has shape";
                return Err(invalid(path, format!("{problem} {sides:?}")));
            }
        };
        let is_image = shape.positions().max(expected.map_or(1, Shape::positions)) > 1;
        Ok(Self { shape, channels_first, is_image })
    }
}
