//! The data that a config trains on.

use crate::config_file::Input;
use crate::context::Context;
use crate::data::{self, LabelFlags};
use anyhow::{Context as _, Result};
use deepdict_data::{LabelUse, Reader, StreamedDataset};
use deepdict_hierarchy::Config;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

/// Where the data is and how to read it, from a config and the flags that override it.
pub struct TrainingData {
    base: PathBuf,
    name: PathBuf,
    input: Input,
}

impl TrainingData {
    pub fn find(
        (config_path, config, input): (&Path, &Config, Input),
        given: Option<&Path>,
        flags: LabelFlags,
    ) -> Result<Self> {
        let beside_config = config_path.parent().unwrap_or(Path::new(""));
        let (base, name) = match (given, &config.data) {
            (Some(given), _) => (Path::new(""), given),
            (None, named) => (
                beside_config,
                named.as_ref().context("the config names no data; give --data")?.as_ref(),
            ),
        };
        // The config's labels belong to the config's data.
        let own_data = config.data.as_ref().map(|data| beside_config.join(data));
        let is_own = own_data.is_some_and(|own| {
            same_file::is_same_file(own, base.join(name)).is_ok_and(|same| same)
        });
        let labels = input.labels.as_ref().filter(|_| is_own).map(|file| beside_config.join(file));
        let input = flags.over(Input { labels, ..input });
        Ok(Self { base: base.into(), name: name.into(), input })
    }

    /// The data's path, and that of its labels if they lie apart.
    pub fn paths(&self) -> Vec<PathBuf> {
        [self.base.join(&self.name)].into_iter().chain(self.input.labels.clone()).collect()
    }

    pub fn open(
        self,
        limit: Option<NonZeroUsize>,
        labels: LabelUse,
        context: &Context,
    ) -> Result<StreamedDataset> {
        let reader = Reader {
            limit: limit.map(usize::from),
            labels,
            recipe: self.input.recipe(),
            label_file: self.input.labels,
            ..Reader::default()
        };
        let data = data::open(&data::locate(&self.base, &self.name, context)?, &reader, context)?;
        if !data.is_in_memory() {
            context.note("the samples are larger than --memory, so every pass reads their files");
        }
        Ok(data)
    }
}
