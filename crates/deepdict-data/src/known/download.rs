//! Fetches one file over HTTP.

use crate::error::{At, invalid};
use crate::{Result, limits};
use deepdict_core::Progress;
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

const PATIENCE: Option<Duration> = Some(Duration::from_secs(30));

pub fn get(address: &str, file: &Path, progress: &mut dyn Progress) -> Result<()> {
    let failed = |cause: &dyn std::fmt::Display| invalid(address.as_ref(), cause);
    let config = ureq::get(address).config().timeout_resolve(PATIENCE).timeout_connect(PATIENCE);
    let mut response = config.timeout_per_read(PATIENCE).build().call().map_err(|e| failed(&e))?;
    let (total, most) = (response.body().content_length(), limits::ARCHIVE_BYTES);
    if total.is_some_and(|total| total > most) {
        return Err(failed(&format!("the file is over the limit of {} GiB", most >> 30)));
    }
    let mut body = response.body_mut().with_config().limit(most).reader();
    let task = format!("downloading {}", address.rsplit('/').next().unwrap_or(address));
    let (mut out, mut buffer, mut done) = (std::fs::File::create(file).at(file)?, [0; 1 << 16], 0);
    while let count @ 1.. = body.read(&mut buffer).map_err(|error| failed(&error))? {
        out.write_all(&buffer[..count]).at(file)?;
        done += count;
        progress.report(&task, done, total.map_or(done, |total| total as usize), None)?;
    }
    out.sync_all().at(file)
}
