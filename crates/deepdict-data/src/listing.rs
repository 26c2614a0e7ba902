//! What a folder holds.

use crate::error::{At, Result};
use std::path::{Path, PathBuf};

/// The visible files and folders of a folder, each sorted by name.
pub(crate) struct Listing {
    pub files: Vec<PathBuf>,
    pub folders: Vec<PathBuf>,
}

impl Listing {
    pub fn of(folder: &Path) -> Result<Self> {
        let (mut files, mut folders) = (Vec::new(), Vec::new());
        for entry in folder.read_dir().at(folder)? {
            let entry = entry.at(folder)?;
            let (path, kind) = (entry.path(), entry.file_type().at(folder)?);
            let name = lower_name(&path);
            if name.starts_with('.') || ["__macosx", "@eadir"].contains(&name.as_str()) {
                continue;
            }
            if kind.is_dir() || kind.is_symlink() && path.is_dir() {
                folders.push(path);
            } else if kind.is_file() || kind.is_symlink() {
                files.push(path);
            }
        }
        for paths in [&mut files, &mut folders] {
            paths.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        }
        Ok(Self { files, folders })
    }
}

/// The last part of a path, in lower case.
pub(crate) fn lower_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// A path's extension, in lower case.
pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}
