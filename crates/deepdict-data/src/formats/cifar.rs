//! The binary files of CIFAR-10 and CIFAR-100.

use crate::array::{Array, Elements};
use crate::error::{At, Error, Result, require};
use crate::found::{Content, Found};
use crate::labels::Labels;
use crate::limits;
use crate::listing::{Listing, lower_name};
use crate::part::Part;
use crate::text::read_text;
use deepdict_core::Shape;
use std::path::{Path, PathBuf};

const SHAPE: Shape = Shape::new(32, 32, 3);

struct Layout {
    train: &'static [&'static str],
    test: &'static [&'static str],
    class_names: &'static str,
    classes: usize,
    /// The last of these bytes is the label: CIFAR-100 has a coarse one before it.
    label_bytes: usize,
}

const LAYOUTS: [Layout; 2] = [
    Layout {
        train: &[
            "data_batch_1.bin",
            "data_batch_2.bin",
            "data_batch_3.bin",
            "data_batch_4.bin",
            "data_batch_5.bin",
        ],
        test: &["test_batch.bin"],
        class_names: "batches.meta.txt",
        classes: 10,
        label_bytes: 1,
    },
    Layout {
        train: &["train.bin"],
        test: &["test.bin"],
        class_names: "fine_label_names.txt",
        classes: 100,
        label_bytes: 2,
    },
];

fn layout_of(file: &Path) -> Option<&'static Layout> {
    let name = lower_name(file);
    LAYOUTS.iter().find(|layout| layout.train.iter().chain(layout.test).any(|&known| known == name))
}

/// One part of a folder; none if it holds no CIFAR files.
pub fn read_folder(listing: &Listing, part: Part, folder: &Path) -> Result<Option<Found>> {
    let Some(layout) = listing.files.iter().find_map(|file| layout_of(file)) else {
        return Ok(None);
    };
    let names = if part == Part::Train { layout.train } else { layout.test };
    let files: Vec<PathBuf> = names.iter().map(|name| folder.join(name)).collect();
    if !files.iter().any(|file| file.exists()) {
        return Err(Error::NoPart { path: folder.to_owned(), part });
    }
    layout.read(&files).map(Some)
}

/// One batch; none if the file has no CIFAR name.
pub fn read_file(file: &Path) -> Result<Option<Found>> {
    layout_of(file).map(|layout| layout.read(&[file.to_owned()])).transpose()
}

impl Layout {
    fn read(&self, files: &[PathBuf]) -> Result<Found> {
        let record_bytes = self.label_bytes + SHAPE.size();
        let sizes = files.iter().map(|file| Ok(file.metadata().at(file)?.len()));
        let largest = sizes.collect::<Result<Vec<_>>>()?.into_iter().max().unwrap_or(0);
        let total = limits::values_in(&[files.len(), largest as usize], 1, &files[0])?;
        let (mut pixels, mut labels) = (Vec::new(), Vec::new());
        limits::reserve(&mut pixels, total, &files[0])?;
        for file in files {
            let bytes = std::fs::read(file).at(file)?;
            let size = bytes.len();
            require!(
                size as u64 == largest && size.is_multiple_of(record_bytes),
                file,
                "the file is truncated: {size} bytes are not a full batch of {record_bytes}-byte records"
            );
            for (at, record) in bytes.chunks_exact(record_bytes).enumerate() {
                let (label, planes) = (record[self.label_bytes - 1], &record[self.label_bytes..]);
                let classes = self.classes;
                let known = usize::from(label) < classes;
                require!(
                    known,
                    file,
                    "record {at} has label {label}, but there are {classes} classes"
                );
                labels.push(label.into());
                let (plane, mut image) = (SHAPE.positions(), [[0; 3]; SHAPE.positions()]);
                for (at, pixel) in image.iter_mut().enumerate() {
                    *pixel = [planes[at], planes[plane + at], planes[2 * plane + at]];
                }
                pixels.extend_from_slice(image.as_flattened());
            }
        }
        let classes = self.classes(&files[0].with_file_name(self.class_names))?;
        let sides = vec![labels.len(), SHAPE.height, SHAPE.width, SHAPE.channels];
        let array = Array::new(sides, Elements::Bytes(pixels), &files[0]);
        Ok(Found::new(Content::Array(array), Some(Labels::new(labels, classes)?)))
    }

    fn classes(&self, file: &Path) -> Result<Vec<String>> {
        if !file.exists() {
            return Ok((0..self.classes).map(|class| class.to_string()).collect());
        }
        let names: Vec<_> = read_text(file, 1 << 16)?.split_whitespace().map(Into::into).collect();
        let (found, classes) = (names.len(), self.classes);
        require!(found == classes, file, "there are {found} names for {classes} classes");
        Ok(names)
    }
}
