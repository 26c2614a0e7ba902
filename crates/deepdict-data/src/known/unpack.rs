//! Unpacks an archive's plain files, and nothing else, inside one folder.

use crate::error::{At, Result, require};
use crate::limits;
use crate::listing::extension;
use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Component, Path};

struct Unpacker<'a> {
    archive: &'a Path,
    folder: &'a Path,
    files: usize,
    bytes: u64,
}

pub fn unpack(archive: &Path, folder: &Path) -> Result<()> {
    let input = BufReader::new(File::open(archive).at(archive)?);
    let mut unpacker = Unpacker { archive, folder, files: 0, bytes: 0 };
    if extension(archive) == "zip" {
        let mut zip = zip::ZipArchive::new(input).at(archive)?;
        for at in 0..zip.len() {
            let entry = zip.by_index(at).at(archive)?;
            if entry.is_file() {
                unpacker.write(entry.name().to_owned().as_ref(), entry.size(), entry)?;
            }
        }
    } else {
        let unzipped = flate2::bufread::MultiGzDecoder::new(input).take(limits::ARCHIVE_BYTES);
        for entry in tar::Archive::new(unzipped).entries().at(archive)? {
            let entry = entry.at(archive)?;
            if entry.header().entry_type().is_file() {
                let name = entry.path().at(archive)?.into_owned();
                unpacker.write(&name, entry.size(), entry)?;
            }
        }
    }
    require!(unpacker.files > 0, archive, "the archive holds no files");
    Ok(())
}

impl Unpacker<'_> {
    fn write(&mut self, name: &Path, size: u64, entry: impl Read) -> Result<()> {
        let archive = self.archive;
        let inside =
            name.components().all(|c| matches!(c, Component::Normal(_) | Component::CurDir));
        require!(inside, archive, "the entry {name:?} would lie outside the archive's folder");
        (self.files, self.bytes) = (self.files + 1, self.bytes.saturating_add(size));
        let (files, bytes) = (limits::ARCHIVE_FILES, limits::ARCHIVE_BYTES);
        let fits = self.files <= files && self.bytes <= bytes;
        require!(
            fits,
            archive,
            "the archive is over the limit of {files} files or {} GiB",
            bytes >> 30
        );
        let target = self.folder.join(name);
        fs::create_dir_all(target.parent().unwrap_or(self.folder)).at(&target)?;
        let mut out = File::create(&target).at(&target)?;
        let written = io::copy(&mut entry.take(size + 1), &mut out).at(archive)?;
        require!(
            written == size,
            archive,
            "the entry {name:?} has not the {size} bytes that it claims"
        );
        Ok(())
    }
}
