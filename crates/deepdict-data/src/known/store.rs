//! The folder in which known data sets are kept.

use super::catalogue::{Check, Known};
use super::unpack;
use crate::error::{At, Error, Result, invalid, require};
use crate::listing::Listing;
use crate::part::Part;
use crate::reader::open;
use deepdict_core::{Progress, Source};
use sha2::Digest;
use std::fs::{self, File, TryLockError};
use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::time::Duration;

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LOCK_PAUSE: Duration = Duration::from_millis(200);

/// A folder with one folder for each known data set.
#[derive(Clone, Debug)]
pub struct Store {
    root: PathBuf,
    downloads: bool,
    mirror: Option<String>,
    pause: Duration,
}

impl Store {
    /// A folder that the user fills. Nothing is downloaded.
    pub fn local(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into(), downloads: false, mirror: None, pause: FIRST_PAUSE }
    }

    /// A folder that downloads fill: from `mirror` if one is given, else from the publishers.
    pub fn cache(root: impl Into<PathBuf>, mirror: Option<String>) -> Self {
        Self { downloads: true, mirror, ..Self::local(root) }
    }

    /// Sets the pause after a download broke off, or met a busy server: a second by default. It
    /// doubles with each attempt that brings nothing, and the sixth of those is the last.
    pub fn pause(self, pause: Duration) -> Self {
        Self { pause, ..self }
    }

    /// The [local](Self::local) folder `DEEPDICT_DATA`; if that is not set, a
    /// [cache](Self::cache) in the user's cache folder, whose mirror is `DEEPDICT_MIRROR`.
    pub fn from_environment() -> Self {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        if let Some(folder) = variable("DEEPDICT_DATA") {
            return Self::local(folder);
        }
        let caches = variable("XDG_CACHE_HOME").or_else(|| variable("LOCALAPPDATA"));
        let in_home = || std::env::home_dir().unwrap_or_default().join(".cache");
        let mirror = variable("DEEPDICT_MIRROR").map(|mirror| mirror.to_string_lossy().into());
        Self::cache(caches.map_or_else(in_home, PathBuf::from).join("deepdict"), mirror)
    }

    /// The folder of the store.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The folder of a data set that is here, maybe still as its archive. It never downloads.
    pub fn find(&self, known: &Known) -> Result<Option<PathBuf>> {
        let folder = self.root.join(known.folder);
        if Listing::of(&folder).is_ok_and(|has| has.files.len() + has.folders.len() > 0) {
            return Ok(Some(folder));
        }
        let archive = known.archive().map(|(name, check)| (self.root.join(name), check));
        let Some((archive, check)) = archive.filter(|(archive, _)| archive.is_file()) else {
            return Ok(None);
        };
        verify(&archive, check)?;
        self.install(known, &archive).map(Some)
    }

    /// The folder of a data set, which a cache downloads if it is not here. A download that fails
    /// or is cancelled goes on from where it stopped at the next call.
    pub fn fetch(&self, known: &Known, progress: &mut dyn Progress) -> Result<PathBuf> {
        if let Some(folder) = self.find(known)? {
            return Ok(folder);
        }
        if !self.downloads {
            let cause = "is not there, and nothing is downloaded when a data folder is given";
            let folder = self.root.join(known.folder);
            return Err(self.unavailable(known, format!("{} {cause}", folder.display())));
        }
        self.download_all(known, progress).map_err(|error| match error {
            Error::Core(_) => error,
            _ => self.unavailable(known, error.to_string()),
        })
    }

    fn download_all(&self, known: &Known, progress: &mut dyn Progress) -> Result<PathBuf> {
        fs::create_dir_all(&self.root).at(&self.root)?;
        let _lock = lock(&self.root.join(format!(".{}.lock", known.folder)), progress)?;
        if let Some(folder) = self.find(known)? {
            return Ok(folder);
        }
        let partial = self.root.join(format!(".{}.partial", known.folder));
        fs::create_dir_all(&partial).at(&partial)?;
        for &(name, check) in known.files {
            self.download(known, name, check, &partial.join(name), progress)?;
        }
        let Some((name, _)) = known.archive() else { return self.put_in_place(known, &partial) };
        let installed = self.install(known, &partial.join(name));
        // A full disk is no reason to fetch the archive again.
        if !matches!(&installed, Err(Error::Io { cause, .. }) if cause.raw_os_error().is_some()) {
            fs::remove_dir_all(&partial).at(&partial)?;
        }
        installed
    }

    fn download(
        &self,
        known: &Known,
        name: &str,
        check: Check,
        file: &Path,
        progress: &mut dyn Progress,
    ) -> Result<()> {
        let mirror = self.mirror.as_deref().map(|mirror| [mirror]);
        let mut outcome = Err(invalid(name.as_ref(), "no site is known"));
        for site in mirror.as_ref().map_or(known.sites, |mirror| mirror) {
            let address = format!("{}/{name}", site.trim_end_matches('/'));
            // The fault may lie in the bytes from before, so a resumed file gets a second chance.
            for _ in 0..1 + usize::from(file.exists()) {
                let fetched = get(&address, file, self.pause, progress);
                let is_fetched = fetched.is_ok();
                outcome = fetched.and_then(|()| verify(file, check));
                if !is_fetched || outcome.is_ok() {
                    break;
                }
                fs::remove_file(file).at(file)?;
            }
            match &mut outcome {
                Ok(()) | Err(Error::Core(_)) => break,
                Err(Error::Invalid { path, .. }) => *path = address.into(),
                Err(_) => {}
            }
        }
        outcome
    }

    /// Unpacks an archive, and renames the checked result into place.
    fn install(&self, known: &Known, archive: &Path) -> Result<PathBuf> {
        let scratch = tempfile::tempdir_in(&self.root).at(&self.root)?;
        let unpacked = scratch.path().join("unpacked");
        unpack::unpack(archive, &unpacked)?;
        let ready =
            Some(unpacked.join(known.folder)).filter(|top| top.is_dir()).unwrap_or(unpacked);
        if let Some((name, Check::Images(count, shape))) = known.archive() {
            let data = open(&ready, Part::Train)?;
            let (found, size) = (data.count(), data.shape());
            require!(
                (found, size) == (count, shape),
                name.as_ref(),
                "the archive holds {found} images of {size}, not {count} of {shape}"
            );
        }
        self.put_in_place(known, &ready)
    }

    fn put_in_place(&self, known: &Known, ready: &Path) -> Result<PathBuf> {
        let folder = self.root.join(known.folder);
        match fs::rename(ready, &folder) {
            // Another process finished first.
            Err(error) if error.kind() == std::io::ErrorKind::DirectoryNotEmpty => Ok(folder),
            renamed => renamed.at(&folder).map(|()| folder),
        }
    }

    fn unavailable(&self, known: &Known, cause: String) -> Error {
        let inner = known.archive().is_none().then(|| self.root.join(known.folder));
        let mut advice =
            format!("Put these in {}:", inner.as_ref().unwrap_or(&self.root).display());
        for (name, _) in known.files {
            advice += &format!("\n  {}{name}", known.sites.first().unwrap_or(&""));
        }
        Error::Unavailable { name: known.name.into(), cause, advice }
    }
}

#[cfg(feature = "download")]
use super::download::get;

#[cfg(not(feature = "download"))]
fn get(address: &str, _: &Path, _: Duration, _: &mut dyn Progress) -> Result<()> {
    Err(invalid(address.as_ref(), "this build lacks the `download` feature"))
}

/// Waits until no other process downloads the same set.
fn lock(path: &Path, progress: &mut dyn Progress) -> Result<File> {
    let file = File::options().create(true).append(true).open(path).at(path)?;
    // On a file system without locks, the checksums still guard the cache.
    while let Err(TryLockError::WouldBlock) = file.try_lock() {
        progress.report("waiting for another download", 0, 1, None)?;
        std::thread::sleep(LOCK_PAUSE);
    }
    Ok(file)
}

fn verify(file: &Path, check: Check) -> Result<()> {
    let (expected, found) = match check {
        Check::Sha256(expected) => (expected, checksum::<sha2::Sha256>(file)?),
        Check::Sha1(expected) => (expected, checksum::<sha1::Sha1>(file)?),
        Check::Images(..) => return Ok(()),
    };
    require!(
        found == expected,
        file,
        "the file is damaged: its checksum is {found}, not {expected}"
    );
    Ok(())
}

fn checksum<D: Digest>(file: &Path) -> Result<String> {
    let (mut input, mut digest) = (std::io::BufReader::new(File::open(file).at(file)?), D::new());
    while let chunk @ [_, ..] = input.fill_buf().at(file)? {
        digest.update(chunk);
        let used = chunk.len();
        input.consume(used);
    }
    Ok(hex::encode(digest.finalize()))
}
