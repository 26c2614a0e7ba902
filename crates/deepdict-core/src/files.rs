//! Writing a file so that a failure, or a crash, leaves the old one in place.

use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};
use tempfile::{NamedTempFile, SpooledTempFile, TempPath};

/// A new file beside a path. It takes that path's place when committed, and is removed if dropped.
/// On Linux it has no name until then, where the file system allows, so not even a crash leaves it.
///
/// A replaced file's permissions carry over, and a symbolic link is written through. A device or
/// a pipe, which holds nothing to lose, is written directly.
#[derive(Debug)]
pub struct Draft {
    file: File,
    /// The draft's own name, if it has one.
    name: Option<TempPath>,
    /// With links resolved; none for a device.
    target: Option<PathBuf>,
}

impl Draft {
    /// Starts an empty file that will become `path`.
    pub fn new(path: &Path) -> io::Result<Self> {
        match Self::beside(path)? {
            Some(draft) => Ok(draft),
            None => {
                Ok(Self { file: File::options().write(true).open(path)?, name: None, target: None })
            }
        }
    }

    /// The file to write to.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Syncs the file, and renames it to its target.
    pub fn commit(self) -> io::Result<()> {
        let Some(target) = self.target else { return Ok(()) };
        self.file.sync_all()?;
        let name = match self.name {
            Some(name) => name,
            None => hidden(&target, |name| nameless::link(&self.file, name))?.into_temp_path(),
        };
        name.persist(&target)?;
        // The file is in place by now, and some systems cannot sync a folder.
        let _ = File::open(folder_of(&target)).and_then(|folder| folder.sync_all());
        Ok(())
    }

    /// None for a device.
    fn beside(path: &Path) -> io::Result<Option<Self>> {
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
                let kind = io::ErrorKind::PermissionDenied;
                return Err(io::Error::new(kind, "the file is read-only"));
            }
            Some(_) => fs::canonicalize(path)?,
            None => path.to_owned(),
        };
        let (file, name) = match nameless::create(&target) {
            Ok(file) => (file, None),
            Err(_) => {
                // A plain temporary file would be readable by its owner alone.
                let (file, name) = hidden(&target, |name| File::create_new(name))?.into_parts();
                (file, Some(name))
            }
        };
        if let Some(old) = old {
            file.set_permissions(old.permissions())?;
        }
        Ok(Some(Self { file, name, target: Some(target) }))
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
    Draft::beside(path).map(drop)
}

/// A nameless file for parts of `path` that must wait. It lies beside `path`, where there should be
/// room, and only once it is large: the system's folder for such files may be in memory.
pub fn spool(path: &Path) -> SpooledTempFile {
    tempfile::spooled_tempfile_in(1 << 20, folder_of(path))
}

/// Makes a file under a new, hidden name beside `target`.
fn hidden<F>(
    target: &Path,
    make: impl FnMut(&Path) -> io::Result<F>,
) -> io::Result<NamedTempFile<F>> {
    tempfile::Builder::new().prefix(".deepdict-").make_in(folder_of(target), make)
}

/// Files that get their name last, as open(2) describes under `O_TMPFILE`.
#[cfg(target_os = "linux")]
mod nameless {
    use super::*;
    use rustix::fs::{AtFlags, CWD, Mode, OFlags};
    use std::os::fd::AsRawFd;

    pub fn create(target: &Path) -> io::Result<File> {
        let open = || {
            let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
            rustix::fs::open(folder_of(target), flags, Mode::from_raw_mode(0o666)).map(File::from)
        };
        // Without /proc, or without hard links, the file could never be named. Find that out now.
        let trial = open()?;
        hidden(target, |name| link(&trial, name))?;
        Ok(open()?)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        let open = format!("/proc/self/fd/{}", file.as_raw_fd());
        Ok(rustix::fs::linkat(CWD, open, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use super::*;

    pub fn create(_: &Path) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
