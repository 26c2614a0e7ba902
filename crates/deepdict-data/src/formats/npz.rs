//! NumPy's `.npz` archives, whose arrays are told apart by their names.

use super::elements::Body;
use super::npy::Header;
use super::sparse::Sparse;
use crate::account::Reason;
use crate::array::Array;
use crate::error::{At, Result, invalid, require, sample_of};
use crate::found::{Content, Found};
use crate::labels::Labels;
use crate::lazy::Lazy;
use crate::part::Part;
use crate::part_names::{names_a_part, other_words};
use crate::settings::LabelUse;
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

const SAMPLE_WORDS: &[&str] =
    &["x", "images", "image", "imgs", "data", "features", "signals", "samples", "inputs"];
const LABEL_WORDS: &[&str] = &["y", "labels", "label", "target", "targets"];

struct Npz<'a> {
    zip: zip::ZipArchive<BufReader<File>>,
    names: Vec<String>,
    path: &'a Path,
}

impl<'a> Npz<'a> {
    fn open(path: &'a Path) -> Result<Self> {
        let zip = zip::ZipArchive::new(BufReader::new(File::open(path).at(path)?)).at(path)?;
        let names = zip.file_names().filter_map(|name| name.strip_suffix(".npy"));
        let names: Vec<String> = names.map(Into::into).collect();
        require!(
            !names.is_empty(),
            path,
            "this archive holds no NumPy arrays; unpack it, or save a spreadsheet as CSV"
        );
        Ok(Self { zip, names, path })
    }

    fn is_sparse(&self) -> bool {
        ["format", "shape", "data"].iter().all(|key| self.names.iter().any(|name| name == key))
    }

    fn read_unless_empty(&mut self, name: &str) -> Result<Option<Array>> {
        let name = format!("{name}.npy");
        let path = &self.path.join(&name);
        let input = &mut self.zip.by_name(&name).at(path)?;
        let header = Header::read(input, path)?;
        let is_filled = !header.shape.contains(&0);
        is_filled.then(|| header.decode(Body { input, size: None, path })).transpose()
    }

    fn read(&mut self, name: &str) -> Result<Array> {
        let array = self.read_unless_empty(name)?;
        array.ok_or_else(|| invalid(self.path, format!("the array {name:?} is empty")))
    }

    /// The arrays called by one of `words`, maybe with a part's name; or else `unnamed`.
    fn named(&self, words: &[&str], unnamed: &str) -> Vec<String> {
        let fits = |name: &&String| {
            let name = name.to_lowercase();
            name == unnamed || matches!(other_words(&name)[..], [word] if words.contains(&word))
        };
        self.names.iter().filter(fits).cloned().collect()
    }

    /// The array for `part` among `names`, and whether they come in parts.
    fn choose(&self, names: &[String], part: Part, what: &str) -> Result<(String, bool)> {
        if names.iter().any(|name| names_a_part(&name.to_lowercase())) {
            return Ok((part.pick(names, |name| name.to_lowercase(), self.path)?.clone(), true));
        }
        match (names, &self.names[..]) {
            ([name], _) | ([], [name]) => Ok((name.clone(), false)),
            _ => {
                let names = sample_of(&self.names);
                let advice = "call the samples x and the labels y";
                Err(invalid(self.path, format!("cannot tell the {what} among {names}; {advice}")))
            }
        }
    }

    fn labels(&mut self, part: Part) -> Result<Labels> {
        let (name, _) = self.choose(&self.named(LABEL_WORDS, "arr_1"), part, "labels")?;
        Labels::of_array(self.read(&name)?)
    }
}

pub fn read_labels(path: &Path, part: Part) -> Result<Labels> {
    Npz::open(path)?.labels(part)
}

pub fn read(path: &Path, part: Part, labels: LabelUse, missing: bool) -> Result<Found> {
    let mut npz = Npz::open(path)?;
    if npz.is_sparse() {
        let sparse = Sparse::read(|name| npz.read_unless_empty(name), missing, path)?;
        return Ok(Found::new(Content::Lazy(Lazy::Sparse(sparse)), None));
    }
    let (samples, labelling) = (npz.named(SAMPLE_WORDS, "arr_0"), npz.named(LABEL_WORDS, "arr_1"));
    let (name, in_parts) = npz.choose(&samples, part, "samples")?;
    let wanted = match labels {
        LabelUse::Required => npz.names.len() > 1,
        LabelUse::Optional => !labelling.is_empty(),
        LabelUse::Ignored => false,
    };
    let content = Content::Array(npz.read(&name)?);
    let mut found = Found::new(content, wanted.then(|| npz.labels(part)).transpose()?);
    found.about.part = in_parts.then_some(part);
    for other in npz.names.iter().filter(|&other| *other != name) {
        if !samples.contains(other) && !labelling.contains(other) {
            found.about.omissions.add(Reason::OtherArray, other);
        }
    }
    Ok(found)
}
