//! Output paths, which are checked before any work starts.

use anyhow::{Context, Result, ensure};
use deepdict_core::{Real, files};
use deepdict_data::RowWriter;
use std::path::{Path, PathBuf};

/// Fails if `output` cannot be written, or if writing it would replace one of the `inputs`.
pub fn check(output: &Path, inputs: &[&Path]) -> Result<()> {
    let name = output.display();
    for input in inputs {
        ensure!(
            !is_read(output, input),
            "the output {name} is also an input, or lies among its files; choose another name"
        );
    }
    if let Some(folder) = output.parent().filter(|folder| !folder.as_os_str().is_empty()) {
        ensure!(folder.is_dir(), "cannot write {name}: there is no folder {}", folder.display());
    }
    files::check_writable(output).with_context(|| format!("cannot write {name}"))
}

/// The extension of `output` in lower case, which must be one of `known`.
pub fn extension(output: &Path, known: &[&'static str]) -> Result<&'static str> {
    let found = output.extension().unwrap_or_default();
    let matched = known.iter().copied().find(|known| found.eq_ignore_ascii_case(known));
    matched.with_context(|| {
        format!("the output {} must end in .{}", output.display(), known.join(" or ."))
    })
}

/// Whether `file` is, or would be, directly in `folder`.
pub fn lies_in(file: &Path, folder: &Path) -> bool {
    let parent = Path::new(".").join(file.parent().unwrap_or(Path::new("")));
    folder.is_dir() && same_file::is_same_file(parent, folder).unwrap_or(false)
}

/// Starts a dense `.npy` or a sparse `.npz` file, as the name says.
pub fn rows<T: Real>(output: &Path, count: usize) -> Result<RowWriter<T>> {
    let dense = extension(output, &["npy", "npz"])? == "npy";
    Ok(if dense { RowWriter::dense(output, count)? } else { RowWriter::sparse(output, count)? })
}

fn is_read(output: &Path, input: &Path) -> bool {
    if !output.is_file() {
        // The next run would take it for a shard.
        let is_array = extension(output, &["npy"]).is_ok();
        return is_array
            && lies_in(output, input)
            && deepdict_data::is_data_file(&input.join("new.npy"));
    }
    if input.is_file() {
        return same_file::is_same_file(output, input).unwrap_or(false);
    }
    let (Ok(output), Ok(folder)) = (output.canonicalize(), input.canonicalize()) else {
        return false;
    };
    output.starts_with(&folder)
        && deepdict_data::is_data_file(&folder.join(output.file_name().unwrap_or_default()))
}

/// `path` with a suffix after its whole name.
pub fn suffixed(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
