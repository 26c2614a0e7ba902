//! The measuring of one piece of work.

use crate::cache::Cache;
use crate::data::Split;
use crate::options::Options;
use crate::output::Measurement;
use anyhow::{Context, Result};
use deepdict_network::Device;
use deepdict_terminal::Bar;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fmt::Display;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Instant;

/// What every experiment measures with.
pub struct Bench {
    pub options: Options,
    pub device: Arc<dyn Device>,
    pub cache: Rc<Cache>,
}

impl Bench {
    /// Starts the threads and the device, and makes sure that results can be written.
    pub fn new(options: Options) -> Result<Self> {
        rayon::ThreadPoolBuilder::new()
            .num_threads(options.threads.map_or(0, usize::from))
            .build_global()?;
        let device = options.device.open()?;
        Ok(Self { device, cache: Cache::open(options.output.join("cells"))?.into(), options })
    }

    /// The same bench, with a seed that is so much higher.
    pub fn reseeded(&self, offset: u64) -> Self {
        let seed = self.options.seed.wrapping_add(offset);
        let options = Options { seed, ..self.options.clone() };
        Self { options, device: self.device.clone(), cache: self.cache.clone() }
    }

    pub fn progress(&self) -> Bar {
        Bar::new(self.options.quiet)
    }

    pub fn hardware(&self) -> String {
        let listing = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let model =
            listing.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
        let processor = model.map_or(std::env::consts::ARCH, |(_, name)| name);
        format!("{processor} with {}", self.device.name())
    }

    /// The line under a figure's title.
    pub fn caption(&self, spent: impl Display) -> String {
        format!("Budget {}: {spent}", self.options.budget)
    }

    /// Whether `--only` lets this cell be measured.
    pub fn wants(&self, cell: &str) -> bool {
        // A number must end where the text does, so that CIFAR-10 does not pick CIFAR-100.
        let is_digit = |c: char| c.is_ascii_digit();
        let holds = |text: &String| {
            cell.split(text.as_str())
                .skip(1)
                .any(|rest| !(text.ends_with(is_digit) && rest.starts_with(is_digit)))
        };
        self.options.only.is_empty() || self.options.only.iter().any(holds)
    }

    pub fn key(&self, settings: &impl Serialize, fingerprint: &str) -> Result<String> {
        let device = if self.device.is_accelerator() { self.device.name() } else { String::new() };
        Cache::key(settings, &format!("{fingerprint}{device}"), self.options.seed)
    }

    /// Does some work, unless it is already done with these settings on this data.
    pub fn keep<T: Serialize + DeserializeOwned>(
        &self,
        label: &str,
        settings: &impl Serialize,
        fingerprint: &str,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let key = self.key(settings, fingerprint)?;
        if let Some(finished) = self.cache.get(&key, self.options.fresh) {
            return Ok(finished);
        }
        let start = Instant::now();
        let value = work().with_context(|| label.to_owned())?;
        self.cache.put(&key, &value)?;
        self.say(format_args!("{label}: done in {:.1} s", start.elapsed().as_secs_f64()));
        Ok(value)
    }

    /// Measures a table's cell, unless that is already done; none if `--only` leaves it out.
    pub fn cell(
        &self,
        cell: &str,
        settings: &impl Serialize,
        split: &Split,
        work: impl FnOnce() -> Result<Measurement>,
    ) -> Result<Option<Measurement>> {
        let (key, wanted) = (self.key(settings, &split.fingerprint)?, self.wants(cell));
        let finished = self.cache.get(&key, self.options.fresh && wanted);
        if finished.is_some() || !wanted {
            return Ok(finished);
        }
        let measurement = work().with_context(|| cell.to_owned())?;
        self.cache.put(&key, &measurement)?;
        let Measurement { accuracy, seconds } = measurement;
        self.say(format_args!("{cell}: {:.2}% right, in {seconds:.1} s", 100.0 * accuracy));
        Ok(Some(measurement))
    }

    pub fn say(&self, message: impl Display) {
        if !self.options.quiet {
            eprintln!("{message}");
        }
    }
}
