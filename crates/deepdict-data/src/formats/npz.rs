//! NumPy's `.npz` archives, whose arrays are told apart by their names.

use super::npy;
use crate::error::{At, invalid, require, sample_of};
use crate::{Array, Dataset, LabelUse, Labels, Part, Reader, Result};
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
        let sparse = names.iter().any(|name| name == "format");
        require!(!sparse, path, "this is a sparse matrix; save it dense, with toarray()");
        Ok(Self { zip, names, path })
    }

    fn read(&mut self, name: &str) -> Result<Array> {
        let name = format!("{name}.npy");
        let place = self.path.join(&name);
        npy::read(&mut self.zip.by_name(&name).at(&place)?, None, &place)
    }

    /// The arrays called by one of `words`, maybe with a part's name; or else `unnamed`.
    fn named(&self, words: &[&str], unnamed: &str) -> Vec<String> {
        let fits = |name: &&String| {
            let name = name.to_lowercase();
            let mut own = name.split(['_', '-']).filter(|word| !Part::is_named_in(word));
            name == unnamed
                || own.next().is_some_and(|w| words.contains(&w)) && own.next().is_none()
        };
        self.names.iter().filter(fits).cloned().collect()
    }

    /// The array for `part` among `names`, and whether they come in parts.
    fn choose(&self, names: &[String], part: Part, what: &str) -> Result<(String, bool)> {
        if names.iter().any(|name| Part::is_named_in(&name.to_lowercase())) {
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

    fn samples(&mut self, part: Part) -> Result<(Array, bool)> {
        let (name, in_parts) = self.choose(&self.named(SAMPLE_WORDS, "arr_0"), part, "samples")?;
        Ok((self.read(&name)?, in_parts))
    }

    fn labels(&mut self, part: Part) -> Result<Labels> {
        let (name, _) = self.choose(&self.named(LABEL_WORDS, "arr_1"), part, "labels")?;
        self.read(&name)?.into_labels(self.path)
    }
}

pub fn read_samples(path: &Path) -> Result<Array> {
    Ok(Npz::open(path)?.samples(Part::Train)?.0)
}

pub fn read_labels(path: &Path) -> Result<Labels> {
    Npz::open(path)?.labels(Part::Train)
}

pub fn read_dataset(path: &Path, reader: &Reader) -> Result<Dataset> {
    let mut npz = Npz::open(path)?;
    let (samples, in_parts) = npz.samples(reader.part)?;
    let mut data = samples.into_dataset(reader.recipe.shape, path)?;
    data.part = in_parts.then_some(reader.part);
    let wanted = match reader.labels {
        LabelUse::Required => npz.names.len() > 1,
        LabelUse::Optional => !npz.named(LABEL_WORDS, "arr_1").is_empty(),
        LabelUse::Ignored => false,
    };
    if wanted && reader.label_file.is_none() {
        data.label(npz.labels(reader.part)?, path)?;
    }
    Ok(data)
}
