//! Folders of images, with one folder for each class.

use crate::account::{Omissions, Reason};
use crate::error::{Result, invalid, require, sample_of};
use crate::formats::image_reader::{holds_image, is_image};
use crate::found::{Content, Found};
use crate::labels::Labels;
use crate::limits;
use crate::listing::{Listing, extension, lower_name};
use crate::part::Part;
use crate::part_names::{names_a_part, other_words};
use crate::settings::LabelUse;
use std::path::{Path, PathBuf};

const UNREADABLE: [&str; 4] = ["avif", "heic", "heif", "jxl"];

/// Whether an image is known not to belong to the data that it lies in.
pub fn is_no_sample(file: &Path) -> bool {
    let name = lower_name(file);
    // Extended Yale B has a picture of each face with every light off.
    name.starts_with("yaleb") && name.ends_with("_ambient.pgm") || name.ends_with(".atoms.png")
}

pub fn is_sample(file: &Path) -> bool {
    // photo.png.bak is a copy of a sample.
    let is_copy = || is_image(&file.with_extension("")) || lower_name(file).ends_with('~');
    !is_no_sample(file) && (is_image(file) || !is_copy() && holds_image(file, false))
}

#[derive(Default)]
struct Walk {
    images: Vec<PathBuf>,
    omissions: Omissions,
}

impl Walk {
    fn add_files(&mut self, files: Vec<PathBuf>) {
        for file in files {
            if is_sample(&file) {
                self.images.push(file);
            } else if UNREADABLE.contains(&&*extension(&file)) {
                self.omissions.add(Reason::UnreadableFormat, file.display());
            } else {
                self.omissions.add(Reason::OtherFile, file.display());
            }
        }
    }

    fn add_folder(&mut self, folder: &Path, depth: usize) -> Result<()> {
        let listing = listing_at(folder, depth)?;
        self.add_files(listing.files);
        listing.folders.iter().try_for_each(|inner| self.add_folder(inner, depth + 1))
    }
}

fn listing_at(folder: &Path, depth: usize) -> Result<Listing> {
    let most = limits::FOLDER_DEPTH;
    require!(depth <= most, folder, "folders are nested over {most} deep; is a link circular?");
    Listing::of(folder)
}

fn holds_samples(folder: &Path, depth: usize) -> Result<bool> {
    let listing = listing_at(folder, depth)?;
    let mut inner = listing.folders.iter().map(|inner| holds_samples(inner, depth + 1));
    match listing.files.iter().any(|file| is_sample(file)) {
        true => Ok(true),
        false => inner.find(|holds| !matches!(holds, Ok(false))).unwrap_or(Ok(false)),
    }
}

fn has_only_folders(listing: &Listing) -> bool {
    !listing.files.iter().any(|file| is_sample(file))
}

/// What `folder` holds, past the folder of its own name that an archive may have added.
fn unwrapped(folder: &Path) -> Result<Listing> {
    let listing = Listing::of(folder)?;
    if let [only] = &listing.folders[..]
        && lower_name(only) == lower_name(folder)
        && has_only_folders(&listing)
    {
        return Listing::of(only);
    }
    Ok(listing)
}

fn could_hold_classes(folder: &Path) -> Result<bool> {
    unwrapped(folder).map(|inner| inner.folders.len() > 1 && has_only_folders(&inner))
}

/// The words beside "train" in a name that has a twin with "test", as `seg_train` has `seg_test`.
fn pair_in(names: &[String]) -> Option<Vec<&str>> {
    let named = |part: Part| names.iter().filter(move |name| part.is_named_in(name));
    let has_twin = |words: &Vec<&str>| named(Part::Test).any(|test| other_words(test) == *words);
    named(Part::Train).map(|name| other_words(name)).find(has_twin)
}

/// The folders that are parts of the data set; none if they are classes.
fn parts_of(folder: &Path, listing: &Listing, omissions: &mut Omissions) -> Result<Vec<PathBuf>> {
    let is_named = |folder: &PathBuf| names_a_part(&lower_name(folder));
    let (named, unnamed): (Vec<_>, Vec<_>) = listing.folders.iter().cloned().partition(is_named);
    if named.is_empty() {
        return Ok(named);
    }
    let (mut others, mut nested) = (Vec::new(), None);
    for other in unnamed {
        others.extend(holds_samples(&other, 1)?.then_some(other));
    }
    for part in named.iter().rev() {
        nested = could_hold_classes(part)?.then_some(part).or(nested);
    }
    let names: Vec<String> = named.iter().map(|part| lower_name(part)).collect();
    let has_train = names.iter().any(|name| Part::Train.is_named_in(name));
    let doubtful = match (nested, pair_in(&names)) {
        _ if others.is_empty() && (has_train || nested.is_some()) => None,
        (Some(_), Some(_)) => None,
        (Some(part), None) => Some(part),
        (None, Some(words)) if words.is_empty() => named.last(),
        // Beside car and bus, a train folder of images is a class.
        (None, _) => return Ok(Vec::new()),
    };
    if let Some(part) = doubtful {
        let others = sample_of(&others.iter().map(|other| lower_name(other)).collect::<Vec<_>>());
        let problem = format!(
            "the folder {:?} could be a part of the data set, or a class beside {others}; \
             if it is a part, open {part:?} itself, and if it is a class, rename it",
            lower_name(part)
        );
        return Err(invalid(folder, problem));
    }
    let loose = listing.files.iter().filter(|file| is_sample(file));
    others.iter().chain(loose).for_each(|other| omissions.add(Reason::NoPart, other.display()));
    Ok(named)
}

/// Each class's folders, if every class is split into parts as in `cat/train` and `cat/test`.
fn parts_within(classes: &[PathBuf]) -> Result<Option<Vec<Vec<PathBuf>>>> {
    let (mut all, mut has_pair) = (Vec::new(), false);
    for class in classes {
        let inner = Listing::of(class)?;
        let names: Vec<String> = inner.folders.iter().map(|part| lower_name(part)).collect();
        if !names.iter().all(|name| names_a_part(name)) || !has_only_folders(&inner) {
            return Ok(None);
        }
        has_pair |= pair_in(&names).is_some();
        all.push(inner.folders);
    }
    Ok(has_pair.then_some(all))
}

pub fn find(folder: &Path, part: Part, labels: LabelUse) -> Result<Found> {
    let (mut walk, mut listing) = (Walk::default(), unwrapped(folder)?);
    let parts = parts_of(folder, &listing, &mut walk.omissions)?;
    if !parts.is_empty() {
        listing = unwrapped(part.pick(&parts, |part| lower_name(part), folder)?)?;
    }
    let within = if parts.is_empty() { parts_within(&listing.folders)? } else { None };
    let mut classes = Vec::new();
    for (at, class) in listing.folders.iter().enumerate() {
        let own = within.as_ref().map(|all| part.among(&all[at], |part| lower_name(part)));
        own.unwrap_or(vec![class]).iter().try_for_each(|folder| walk.add_folder(folder, 1))?;
        classes.resize(walk.images.len(), class.file_name().unwrap_or_default().to_string_lossy());
    }
    walk.add_files(listing.files);
    let Walk { mut images, mut omissions } = walk;
    if !classes.is_empty() && labels != LabelUse::Ignored {
        images
            .drain(classes.len()..)
            .for_each(|file| omissions.add(Reason::NoClass, file.display()));
    }
    require!(
        !images.is_empty(),
        folder,
        "found no data: no IDX, CIFAR or .npy files, \
         and no PNG, JPEG, WebP, GIF, PGM, BMP or TIFF images"
    );
    let labels = (classes.len() == images.len()).then(|| Labels::named(&classes, folder));
    let mut found = Found::new(Content::Images(images), labels.transpose()?);
    found.about.part = (!parts.is_empty() || within.is_some()).then_some(part);
    found.about.omissions = omissions;
    Ok(found)
}
