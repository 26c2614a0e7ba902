//! Checks on a file that is to be written, for before any work starts.

use crate::error::require;
use crate::{Error, Real, Result};
use deepdict_core::files;
use deepdict_data::RowWriter;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// A matrix that went to a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Written {
    /// Its rows.
    pub rows: usize,
    /// The values in each.
    pub columns: usize,
    /// Spent computing, without writing.
    pub seconds: f64,
}

/// Fails if `output` cannot be written, or if it would replace or join one of the `inputs`.
pub fn check(output: &Path, inputs: &[&Path]) -> Result<()> {
    let name = output.display();
    require!(
        !inputs.iter().any(|input| is_read(output, input)),
        "the output {name} is also an input, or lies among its files; choose another name"
    );
    if let Some(folder) = output.parent().filter(|folder| !folder.as_os_str().is_empty()) {
        require!(folder.is_dir(), "cannot write {name}: there is no folder {}", folder.display());
    }
    files::check_writable(output)
        .map_err(|cause| Error::Refused(format!("cannot write {name}: {cause}")))
}

/// Like [`check`], for a model or a checkpoint. Since its name may be any, it replaces only another.
pub fn check_model(output: &Path, inputs: &[&Path]) -> Result<()> {
    check(output, inputs)?;
    let holds_something = output.metadata().is_ok_and(|old| old.is_file() && old.len() > 0);
    require!(
        !holds_something || deepdict_hierarchy::is_model_file(output)? || is_learning(output),
        "{} exists and is not a deepdict model, so it is kept; choose another name, or delete it",
        output.display()
    );
    Ok(())
}

/// Whether a file starts as a learner's checkpoint does.
fn is_learning(file: &Path) -> bool {
    let mut start = Vec::new();
    let read = File::open(file).and_then(|file| file.take(64).read_to_end(&mut start));
    read.is_ok() && deepdict_learners::is_checkpoint(&start)
}

/// The extension of `output` in lower case, which must be one of `known`.
pub fn extension(output: &Path, known: &[&'static str]) -> Result<&'static str> {
    let found = output.extension().unwrap_or_default();
    known.iter().copied().find(|known| found.eq_ignore_ascii_case(known)).ok_or_else(|| {
        let known = known.join(" or .");
        Error::Refused(format!("the output {} must end in .{known}", output.display()))
    })
}

/// Fails unless `output` names a dense matrix, or a sparse one if it `may_be_sparse`.
pub fn check_matrix_name(output: &Path, may_be_sparse: bool) -> Result<()> {
    let known = ["npy", "safetensors", "npz"];
    let kind = extension(output, if may_be_sparse { &known } else { &known[..2] })?;
    require!(
        kind != "safetensors" || !output.is_file() || !deepdict_hierarchy::is_model_file(output)?,
        "{} is a model, so it is kept; choose another name, or delete it",
        output.display()
    );
    Ok(())
}

/// Starts a sparse `.npz` file or a dense one of another kind, as the name says.
pub(crate) fn rows<T: Real>(output: &Path, count: usize) -> Result<RowWriter<T>> {
    check_matrix_name(output, true)?;
    let dense = extension(output, &["npz"]).is_err();
    Ok(if dense { RowWriter::dense(output, count)? } else { RowWriter::sparse(output, count)? })
}

/// Whether two names, of files that need not exist yet, are one.
pub(crate) fn is_same(a: &Path, b: &Path) -> bool {
    let same = |a: &Path, b: &Path| same_file::is_same_file(a, b).unwrap_or(false);
    same(a, b) || a.file_name() == b.file_name() && same(&folder_of(a), &folder_of(b))
}

fn folder_of(file: &Path) -> PathBuf {
    Path::new(".").join(file.parent().unwrap_or(Path::new("")))
}

/// Whether `file`, which need not exist yet, would be read as one of the shards in `folder`.
pub(crate) fn is_among_shards(file: &Path, folder: &Path) -> bool {
    let Ok(kind) = extension(file, &["npy", "safetensors"]) else { return false };
    folder.is_dir()
        && same_file::is_same_file(folder_of(file), folder).unwrap_or(false)
        && deepdict_data::is_data_file(&folder.join("new").with_extension(kind))
}

/// Whether `path`, which need not exist yet, is `folder` or lies at any depth within it.
pub(crate) fn lies_within(path: &Path, folder: &Path) -> bool {
    let Ok(path) = std::path::absolute(path) else { return false };
    let existing = path.ancestors().find_map(|ancestor| ancestor.canonicalize().ok());
    existing.zip(folder.canonicalize().ok()).is_some_and(|(path, folder)| path.starts_with(folder))
}

fn is_read(output: &Path, input: &Path) -> bool {
    if !output.is_file() {
        return is_among_shards(output, input);
    }
    if input.is_file() {
        return same_file::is_same_file(output, input).unwrap_or(false);
    }
    let name = output.canonicalize().unwrap_or_default();
    lies_within(output, input)
        && deepdict_data::is_data_file(&input.join(name.file_name().unwrap_or_default()))
}
