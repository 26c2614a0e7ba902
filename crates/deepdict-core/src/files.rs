//! Writing a file so that a failure, or a crash, leaves the old one in place.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use tempfile::{NamedTempFile, SpooledTempFile, TempPath};

/// A new file beside a path. It takes that path's place when committed, and is removed if dropped.
///
/// A replaced file's permissions carry over, and a symbolic link is written through. A device or
/// a pipe, which holds nothing to lose, is written directly.
#[derive(Debug)]
pub struct Draft {
    file: File,
    /// The draft's name, and its target with links resolved; none for a device.
    names: Option<(TempPath, PathBuf)>,
}

impl Draft {
    /// Starts an empty file that will become `path`.
    pub fn new(path: &Path) -> io::Result<Self> {
        let Some((draft, target)) = beside(path)? else {
            return Ok(Self { file: File::options().write(true).open(path)?, names: None });
        };
        let (file, name) = draft.into_parts();
        Ok(Self { file, names: Some((name, target)) })
    }

    /// The file to write to.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Syncs the file, and renames it to its target.
    pub fn commit(self) -> io::Result<()> {
        let Some((name, target)) = self.names else { return Ok(()) };
        self.file.sync_all()?;
        name.persist(&target)?;
        // The file is in place by now, and some systems cannot sync a folder.
        let _ = File::open(folder_of(&target)).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

/// Writes a whole [`Draft`] of `path`, and commits it.
pub fn replace(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> io::Result<()> {
    let draft = Draft::new(path)?;
    let mut writer = BufWriter::with_capacity(1 << 16, draft.file());
    write(&mut writer)?;
    writer.into_inner()?;
    draft.commit()
}

/// Fails if [`replace`] could not start on `path`. It changes nothing.
pub fn check_writable(path: &Path) -> io::Result<()> {
    beside(path).map(drop)
}

/// A nameless file for parts of `path` that must wait. It lies beside `path`, where there should be
/// room, and only once it is large: the system's folder for such files may be in memory.
pub fn spool(path: &Path) -> SpooledTempFile {
    tempfile::spooled_tempfile_in(1 << 20, folder_of(path))
}

/// An empty file beside the target, and the target with links resolved; none for a device.
fn beside(path: &Path) -> io::Result<Option<(NamedTempFile, PathBuf)>> {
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
