//! The file that holds a model or a checkpoint: safetensors with one JSON metadata key.

use crate::labelled::little_endian;
use crate::{Error, Result};
use deepdict_core::{View, check, files};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::path::Path;

const FORMAT_VERSION: u64 = 1;
/// The only key, since safetensors writes several in varying order.
const KEY: &str = "deepdict";
const MOST_BYTES: u64 = 8 << 30;
const MOST_HEADER_BYTES: u64 = 64 << 20;

/// Named `f32` tensors, and named sections of JSON that describe them.
#[derive(Default)]
pub(crate) struct Container {
    sections: BTreeMap<String, Value>,
    tensors: BTreeMap<String, (Vec<usize>, Vec<u8>)>,
}

#[derive(Serialize, Deserialize)]
struct Metadata {
    format_version: u64,
    /// Of the tensors' bytes, in the order of their names.
    sha256: String,
    #[serde(flatten)]
    sections: BTreeMap<String, Value>,
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Format(format!("not a deepdict model, or a damaged one: {cause}"))
}

impl Container {
    pub fn put_section(&mut self, name: &str, section: &impl Serialize) -> Result<()> {
        self.sections
            .insert(name.into(), serde_json::to_value(section).map_err(std::io::Error::from)?);
        Ok(())
    }

    pub fn put_tensor(&mut self, name: &str, shape: &[usize], values: &[f32]) {
        self.tensors.insert(name.into(), (shape.into(), little_endian(values)));
    }

    /// A section; an absent one reads as `null`.
    pub fn section<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let section = self.sections.get(name).unwrap_or(&Value::Null);
        T::deserialize(section).map_err(|error| damaged(format_args!("in {name:?}: {error}")))
    }

    /// A tensor that must have this shape and finite values.
    pub fn tensor(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let (found, bytes) =
            self.tensors.get(name).ok_or_else(|| damaged(format_args!("{name} is missing")))?;
        if found != shape {
            return Err(damaged(format_args!("{name} has shape {found:?}, not {shape:?}")));
        }
        let values: Vec<f32> =
            bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        View::new(1, values.len(), &values)?
            .validate("values")
            .map_err(|error| damaged(format_args!("{name}: {error}")))?;
        Ok(values)
    }

    /// Replaces the file at `path`, which stays as it was on any failure.
    pub fn save(self, path: &Path) -> Result<()> {
        let bytes = self.into_bytes()?;
        Ok(files::replace(path, |file| file.write_all(&bytes))?)
    }

    pub fn into_bytes(self) -> Result<Vec<u8>> {
        let metadata = Metadata {
            format_version: FORMAT_VERSION,
            sha256: self.digest(),
            sections: self.sections,
        };
        let metadata = serde_json::to_string(&metadata).map_err(std::io::Error::from)?;
        let views = self.tensors.iter().map(|(name, (shape, bytes))| {
            Ok((name, TensorView::new(Dtype::F32, shape.clone(), bytes)?))
        });
        let bytes = views
            .collect::<Result<Vec<_>, _>>()
            .and_then(|views| safetensors::serialize(views, Some([(KEY.into(), metadata)].into())))
            .map_err(std::io::Error::other)?;
        check::that(
            bytes.len() as u64 <= MOST_BYTES,
            "the file's size in bytes",
            bytes.len(),
            "at most 8 GiB",
        )?;
        Ok(bytes)
    }

    pub fn load(path: &Path) -> Result<Self> {
        Self::from_bytes(&read_within_limits(path)?)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
        let text = header.metadata().as_ref().and_then(|keys| keys.get(KEY));
        let metadata: Value =
            serde_json::from_str(text.ok_or_else(|| damaged("it has no deepdict metadata"))?)
                .map_err(damaged)?;
        if let Some(version) =
            metadata["format_version"].as_u64().filter(|&version| version != FORMAT_VERSION)
        {
            let advice = format!(
                "format version {version}, but this deepdict reads version {FORMAT_VERSION}; upgrade deepdict"
            );
            return Err(Error::Format(advice));
        }
        let Metadata { sha256, sections, .. } =
            serde_json::from_value(metadata).map_err(damaged)?;
        let mut tensors = BTreeMap::new();
        for (name, tensor) in SafeTensors::deserialize(bytes).map_err(damaged)?.iter() {
            if tensor.dtype() != Dtype::F32 {
                return Err(damaged(format_args!("{name} is not F32")));
            }
            tensors.insert(name.to_owned(), (tensor.shape().to_vec(), tensor.data().to_vec()));
        }
        let container = Self { sections, tensors };
        if container.digest() != sha256 {
            return Err(damaged("its tensors do not match their checksum"));
        }
        Ok(container)
    }

    fn digest(&self) -> String {
        let mut digest = Sha256::new();
        self.tensors.values().for_each(|(_, bytes)| digest.update(bytes));
        hex::encode(digest.finalize())
    }
}

/// Whether the header, after the 8 bytes of its length, opens with our metadata.
pub(crate) fn starts_as_container(path: &Path) -> Result<bool> {
    let (opening, mut bytes) = (format!(r#"{{"__metadata__":{{"{KEY}":"#), Vec::new());
    std::fs::File::open(path)?.take(8 + opening.len() as u64).read_to_end(&mut bytes)?;
    Ok(bytes.get(8..) == Some(opening.as_bytes()))
}

/// Reads a file once its size, and the size that it claims for its header, are plausible.
fn read_within_limits(path: &Path) -> Result<Vec<u8>> {
    let mut file = std::fs::File::open(path)?;
    let size = file.metadata()?.len();
    check::that(size <= MOST_BYTES, "the file's size in bytes", size, "at most 8 GiB")?;
    let mut bytes = Vec::new();
    (&mut file).take(8).read_to_end(&mut bytes)?;
    let header = bytes.first_chunk().map(|&bytes| u64::from_le_bytes(bytes));
    if !header.is_some_and(|header| (2..=MOST_HEADER_BYTES).contains(&header)) {
        return Err(damaged("it does not start with a safetensors header of at most 64 MiB"));
    }
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}
