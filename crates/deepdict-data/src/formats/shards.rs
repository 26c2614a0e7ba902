//! Rows that stay in `.npy` or `.safetensors` files, and are read when they are needed.

use super::elements::Body;
use super::npy::{self, Header};
use super::tensors::{self, is_tensor_file};
use crate::array::Elements;
use crate::error::{At, Result, invalid, require};
use crate::limits;
use crate::listing::{Listing, extension, lower_name};
use crate::stamp::Stamp;
use deepdict_core::{Real, Signals, View, check};
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

/// Values that are read, converted and checked together, while they are in cache.
const PIECE_VALUES: usize = 1 << 17;
/// The same in Fortran order, where each column of a piece is a read of its own.
const FORTRAN_PIECE_VALUES: usize = 1 << 21;
const MOST_OPEN_FILES: usize = 64;

/// The rows of a `.npy` or `.safetensors` file, or of all those in a folder, as [`Signals`] of any
/// size.
///
/// Shards follow each other by name, with `2.npy` before `10.npy`. Their rows must have one shape;
/// their types may differ. A value that is not finite is an error when it is read, and so is a
/// file that has changed since it was opened.
#[derive(Debug)]
pub struct Shards {
    shards: Vec<Shard>,
    shape: Vec<usize>,
    allow_nan: bool,
    /// Open files that no thread is using, each with its shard's number.
    idle: Mutex<Vec<(usize, File)>>,
}

#[derive(Debug)]
struct Shard {
    path: PathBuf,
    /// Its shape has at least two dimensions.
    header: Header,
    /// One value, to show what the type decodes to.
    example: Elements,
    /// The rows of the shards before it.
    before: usize,
    stamp: Stamp,
    /// The names of the file's tensors that are not read.
    others: Vec<String>,
}

pub(crate) fn is_shard(file: &Path) -> bool {
    extension(file) == "npy"
}

/// A name without its digits, which the shards of one array share.
pub(crate) fn lettering(file: &Path) -> String {
    lower_name(file).replace(|c: char| c.is_ascii_digit(), "")
}

impl Shards {
    /// Whether `path` is a folder, a plain `.npy` file or a `.safetensors` file, and so is for
    /// [`Self::open`].
    pub fn suits(path: &Path) -> bool {
        path.is_dir() || path.is_file() && (npy::is_npy(path) || is_tensor_file(path))
    }

    /// Reads the header of a file, or of each shard in a folder, and checks its length. A folder's
    /// shards are its `.npy` files or, if it has none, its `.safetensors` files.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if !path.is_dir() {
            return Self::of(vec![path.to_owned()], path);
        }
        let mut files = Listing::of(path)?.files;
        let is_own =
            if files.iter().any(|file| is_shard(file)) { is_shard } else { is_tensor_file };
        files.retain(|file| is_own(file));
        Self::of(files, path)
    }

    pub(crate) fn of(mut files: Vec<PathBuf>, path: &Path) -> Result<Self> {
        require!(
            !files.is_empty(),
            path,
            "the folder holds no .npy files, and no .safetensors files"
        );
        // Models and dictionaries have this extension too.
        let is_stray =
            |file: &&PathBuf| is_tensor_file(file) && lettering(file) != lettering(&files[0]);
        if let Some(stray) = files.iter().find(is_stray) {
            let (first, stray) = (lower_name(&files[0]), lower_name(stray));
            let advice = "the names of shards differ only in their numbers";
            return Err(invalid(
                path,
                format!("{first:?} and {stray:?} may not be one array; {advice}"),
            ));
        }
        alphanumeric_sort::sort_path_slice(&mut files);
        let (mut shards, mut rows) = (Vec::<Shard>::new(), 0);
        let mut shape = Vec::new();
        for file in files {
            let mut shard = Shard::open(file, rows)?;
            shape.clone_from(&shard.header.shape);
            if shape.len() < 2 {
                shard.header.shape = vec![1, shape.iter().product()];
            }
            if let Some(first) = shards.first() {
                let (own, others) = (&shard.header.shape[1..], &first.header.shape[1..]);
                let other = first.path.display();
                let advice = "a folder's files must all be shards of one array";
                require!(
                    own == others,
                    &shard.path,
                    "its rows have shape {own:?}, but those of {other} have {others:?}; {advice}"
                );
            }
            rows += shard.header.shape[0];
            shards.push(shard);
        }
        if shards.len() > 1 {
            shape = [&[rows], &shards[0].header.shape[1..]].concat();
        }
        require!(!shape.contains(&0), path, "the data is empty: its shape is {shape:?}");
        shards.retain(|shard| shard.header.shape[0] > 0);
        Ok(Self { shards, shape, allow_nan: false, idle: Mutex::default() })
    }

    /// Sets whether values that are not finite are passed on, as missing ones must be.
    pub fn allow_nan(self, allow_nan: bool) -> Self {
        Self { allow_nan, ..self }
    }

    /// The length of each dimension, with the shards joined along the first.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The number of rows. A vector is one row.
    pub fn rows(&self) -> usize {
        if self.shape.len() > 1 { self.shape[0] } else { 1 }
    }

    /// The values in a row.
    pub fn columns(&self) -> usize {
        self.shards[0].header.shape[1..].iter().product()
    }

    /// Whether any file's type is wider than `f32` can hold.
    pub fn is_double(&self) -> bool {
        self.shards.iter().any(|shard| matches!(shard.example, Elements::Doubles(_)))
    }

    pub(crate) fn other_tensors(&self) -> BTreeSet<&String> {
        self.shards.iter().flat_map(|shard| &shard.others).collect()
    }

    pub(crate) fn are_bytes(&self) -> bool {
        self.shards.iter().all(|shard| matches!(shard.example, Elements::Bytes(_)))
    }

    fn read_shard<T: Real>(&self, number: usize, first: usize, out: &mut [T]) -> Result<()> {
        let (shard, columns) = (&self.shards[number], self.columns());
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = idle().extract_if(.., |(other, _)| *other == number).next();
        let mut file =
            kept.map_or_else(|| File::open(&shard.path).at(&shard.path), |(_, file)| Ok(file))?;
        let values = if shard.header.fortran_order { FORTRAN_PIECE_VALUES } else { PIECE_VALUES };
        let rows = values.div_ceil(columns);
        for (first, piece) in (first..).step_by(rows).zip(out.chunks_mut(rows * columns)) {
            let rows = piece.len() / columns;
            let read = shard.read(&mut file, first, rows, piece);
            shard.stamp.check(file.metadata(), &shard.path).and(read)?;
            if !self.allow_nan {
                let checked = View::new(rows, columns, piece)?.validate("values");
                checked.map_err(|error| invalid(&shard.path, error.after_rows(first)))?;
            }
        }
        let mut idle = idle();
        if idle.len() == MOST_OPEN_FILES {
            idle.remove(0);
        }
        idle.push((number, file));
        Ok(())
    }
}

impl<T: Real> Signals<T> for Shards {
    fn rows(&self) -> usize {
        self.rows()
    }

    fn columns(&self) -> usize {
        self.columns()
    }

    fn read(&self, mut first: usize, mut out: &mut [T]) -> deepdict_core::Result<()> {
        let (columns, left) = (self.columns(), self.rows().saturating_sub(first));
        check::size("values in whole rows", (out.len() / columns).min(left) * columns, out.len())?;
        while !out.is_empty() {
            let number = self.shards.partition_point(|shard| shard.before <= first) - 1;
            let (shard, part);
            shard = &self.shards[number];
            let rows = (shard.before + shard.header.shape[0] - first).min(out.len() / columns);
            (part, out) = out.split_at_mut(rows * columns);
            self.read_shard(number, first - shard.before, part)?;
            first += rows;
        }
        Ok(())
    }
}

impl Shard {
    fn open(path: PathBuf, before: usize) -> Result<Self> {
        let mut file = File::open(&path).at(&path)?;
        let about = file.metadata().at(&path)?;
        let (header, others) = match is_tensor_file(&path) {
            true => tensors::read_header(&mut file, about.len(), &path)?,
            false => (Header::read(&mut file, &path)?, Vec::new()),
        };
        let (dtype, most) = (header.dtype, limits::DIMENSIONS);
        require!(header.shape.len() <= most, &path, "the array has over {most} dimensions");
        let zeros = &mut io::repeat(0).take(dtype.width as u64);
        let example = Body { input: zeros, size: None, path: &path }.decode(dtype, &[1])?;
        let is_text = matches!(example, Elements::Text(_));
        require!(!is_text, &path, "the array is text, but must be numbers");
        let sides = header.shape.iter().map(|&side| side as u64);
        let (needed, size) = (sides.fold(dtype.width as u64, u64::saturating_mul), about.len());
        let found = size.saturating_sub(header.bytes);
        require!(
            needed <= found,
            &path,
            "the file is truncated: its header promises {needed} bytes, but it has {found}"
        );
        let is_all = needed == found || !others.is_empty();
        require!(is_all, &path, "the file holds more data than its header says");
        // With no values, a header's sides could be anything.
        let is_empty_row = header.shape.iter().skip(1).any(|&side| side == 0);
        require!(!is_empty_row, &path, "the data is empty: its shape is {:?}", header.shape);
        Ok(Self { path, header, example, before, stamp: Stamp::of(&about), others })
    }

    fn read<T: Real>(
        &self,
        file: &mut File,
        first: usize,
        rows: usize,
        out: &mut [T],
    ) -> Result<()> {
        let (Self { path, header, .. }, columns) = (self, out.len() / rows);
        let mut read_at = |value: usize, bytes: &mut [u8]| {
            let place = SeekFrom::Start(header.bytes + (value * header.dtype.width) as u64);
            file.seek(place).and_then(|_| file.read_exact(bytes)).at(path)
        };
        if header.dtype.is_native::<T>() && !header.fortran_order {
            return read_at(first * columns, bytemuck::cast_slice_mut(out));
        }
        let mut bytes = limits::zeros(out.len() * header.dtype.width, path)?;
        if header.fortran_order {
            let mut parts = bytes.chunks_mut(rows * header.dtype.width).enumerate();
            parts.try_for_each(|(column, part)| read_at(column * header.shape[0] + first, part))?;
        } else {
            read_at(first * columns, &mut bytes)?;
        }
        let piece = Header { shape: [&[rows], &header.shape[1..]].concat(), ..*header };
        let size = Some(bytes.len() as u64);
        let array = piece.decode(Body { input: &mut &bytes[..], size, path })?;
        out.copy_from_slice(&array.into_values()?);
        Ok(())
    }
}
