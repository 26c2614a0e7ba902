//! Writing a file so that a failure, or a crash, leaves the old one in place.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

/// Writes a new file beside `path`, syncs it, and renames it to `path`.
///
/// A replaced file's permissions carry over, and a symbolic link is written through. A device or
/// a pipe, which holds nothing to lose, is written directly.
pub fn replace(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> io::Result<()> {
    let fill = |file: &File| {
        let mut writer = BufWriter::with_capacity(1 << 16, file);
        write(&mut writer)?;
        writer.into_inner().map(drop).map_err(io::IntoInnerError::into_error)
    };
    let Some((draft, target)) = draft(path)? else {
        return fill(&File::options().write(true).open(path)?);
    };
    fill(draft.as_file())?;
    draft.as_file().sync_all()?;
    draft.persist(&target)?;
    // The file is in place by now, and some systems cannot sync a folder.
    let _ = File::open(folder_of(&target)).and_then(|folder| folder.sync_all());
    Ok(())
}

/// Fails if [`replace`] could not start on `path`. It changes nothing.
pub fn check_writable(path: &Path) -> io::Result<()> {
    draft(path).map(drop)
}

/// An empty file beside the target, and the target with links resolved; none for a device.
fn draft(path: &Path) -> io::Result<Option<(NamedTempFile, PathBuf)>> {
    let old = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        other => Some(other?),
    };
    let ends_as_folder = path.to_string_lossy().ends_with(std::path::is_separator);
    if ends_as_folder || path.file_name().is_none() || path.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    let target = match &old {
        Some(old) if !old.is_file() => return Ok(None),
        Some(old) if old.permissions().readonly() => {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only"));
        }
        Some(_) => fs::canonicalize(path)?,
        None => path.to_owned(),
    };
    // A plain temporary file would be readable by its owner alone.
    let create = |name: &Path| File::create_new(name);
    let draft =
        tempfile::Builder::new().prefix(".deepdict-").make_in(folder_of(&target), create)?;
    if let Some(old) = old {
        draft.as_file().set_permissions(old.permissions())?;
    }
    Ok(Some((draft, target)))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
