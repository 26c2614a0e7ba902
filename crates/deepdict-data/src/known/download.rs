//! Fetches one file over HTTP, and goes on where a transfer broke off.

use crate::error::{At, Error, Result, invalid};
use crate::limits;
use deepdict_core::Progress;
use std::fmt::Display;
use std::fs::File;
use std::io::{ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::{Duration, Instant};
use ureq::http::StatusCode;
use ureq::tls::{RootCerts, TlsConfig};

const PATIENCE: Option<Duration> = Some(Duration::from_secs(30));
/// Attempts in a row that may bring nothing new. The pause between them doubles each time.
const FRUITLESS_ATTEMPTS: u32 = 6;
/// How often a pause looks whether it is cancelled.
const GLANCE: Duration = Duration::from_millis(100);

enum Failure {
    /// The same request may work later.
    Passing(Error),
    Lasting(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Lasting(error)
    }
}

struct Download<'a> {
    agent: ureq::Agent,
    address: &'a str,
    file: &'a Path,
    task: String,
    /// Bytes in the file, and in the whole once that is known.
    done: u64,
    total: Option<u64>,
    has_answered: bool,
}

/// Completes `file`, which may hold the start of what is at `address`.
pub fn get(address: &str, file: &Path, pause: Duration, progress: &mut dyn Progress) -> Result<()> {
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    let config = ureq::Agent::config_builder().tls_config(tls).http_status_as_error(false);
    let config = config.timeout_resolve(PATIENCE).timeout_connect(PATIENCE);
    let agent = config.timeout_per_read(PATIENCE).build().into();
    let task = format!("downloading {}", address.rsplit('/').next().unwrap_or(address));
    let done = file.metadata().map_or(0, |about| about.len());
    let mut download =
        Download { agent, address, file, task, done, total: None, has_answered: false };
    let (mut furthest, mut fruitless) = (done, 0);
    loop {
        let error = match download.attempt(progress) {
            Ok(()) => return Ok(()),
            Err(Failure::Lasting(error)) => return Err(error),
            Err(Failure::Passing(error)) => error,
        };
        fruitless = if download.done > furthest { 0 } else { fruitless + 1 };
        furthest = furthest.max(download.done);
        if fruitless == FRUITLESS_ATTEMPTS {
            return Err(error);
        }
        let (start, pause) =
            (Instant::now(), pause.saturating_mul(1 << fruitless.saturating_sub(1)));
        while let Some(left) = pause.checked_sub(start.elapsed()) {
            download.report(progress)?;
            std::thread::sleep(left.min(GLANCE));
        }
    }
}

impl Download<'_> {
    fn fault(&self, cause: impl Display) -> Error {
        invalid(self.address.as_ref(), cause)
    }

    fn report(&self, progress: &mut dyn Progress) -> Result<()> {
        let total = self.total.unwrap_or(self.done);
        Ok(progress.report(&self.task, self.done as usize, total as usize, None)?)
    }

    fn attempt(&mut self, progress: &mut dyn Progress) -> Result<(), Failure> {
        let mut request = self.agent.get(self.address);
        if self.done > 0 {
            request = request.header("Range", format!("bytes={}-", self.done));
        }
        let mut response = request.call().map_err(|error| self.judge(&error))?;
        self.has_answered = true;
        let range = response.headers().get("Content-Range").and_then(|range| range.to_str().ok());
        let start =
            range.and_then(|range| range.strip_prefix("bytes ")?.split_once('-')?.0.parse().ok());
        self.done = match response.status() {
            StatusCode::OK => 0,
            StatusCode::PARTIAL_CONTENT if start.is_some_and(|start| start <= self.done) => {
                start.unwrap_or(0)
            }
            // Nothing is left to fetch. The caller's check tells whether the file is whole.
            StatusCode::RANGE_NOT_SATISFIABLE if self.done > 0 => return Ok(()),
            status => {
                let is_busy =
                    [StatusCode::REQUEST_TIMEOUT, StatusCode::TOO_MANY_REQUESTS].contains(&status);
                let kind = if is_busy || status.is_server_error() {
                    Failure::Passing
                } else {
                    Failure::Lasting
                };
                return Err(kind(self.fault(format!("the server answers {status}"))));
            }
        };
        self.total = response.body().content_length().map(|rest| self.done.saturating_add(rest));
        let (file, mut buffer) = (self.file, vec![0; 1 << 16]);
        let mut out =
            File::options().create(true).write(true).truncate(false).open(file).at(file)?;
        out.set_len(self.done).and_then(|()| out.seek(SeekFrom::End(0))).at(file)?;
        let mut body = response.body_mut().as_reader();
        loop {
            let most = limits::ARCHIVE_BYTES;
            if self.done.max(self.total.unwrap_or(0)) > most {
                return Err(self
                    .fault(format!("the file is over the limit of {} GiB", most >> 30))
                    .into());
            }
            let count =
                body.read(&mut buffer).map_err(|error| Failure::Passing(self.fault(error)))?;
            if count == 0 {
                return Ok(out.sync_all().at(file)?);
            }
            out.write_all(&buffer[..count]).at(file)?;
            self.done += count as u64;
            self.report(progress)?;
        }
    }

    /// A machine that is offline, or that does not trust the server, should say so at once.
    fn judge(&self, error: &ureq::Error) -> Failure {
        use ErrorKind::{ConnectionAborted, ConnectionReset, UnexpectedEof};
        let was_cut = matches!(error, ureq::Error::Io(cause)
            if matches!(cause.kind(), ConnectionAborted | ConnectionReset | UnexpectedEof));
        let kind = if self.has_answered || was_cut { Failure::Passing } else { Failure::Lasting };
        kind(self.fault(error))
    }
}
