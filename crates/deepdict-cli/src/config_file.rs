//! A config file: the hierarchy's keys, and an `[input]` table that says how to read the data.

use anyhow::{Context, Result, ensure};
use deepdict_core::Shape;
use deepdict_data::{Recipe, read_text};
use deepdict_hierarchy::Config;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use toml::de::{DeTable, Deserializer, ValueDeserializer};

const MOST_BYTES: u64 = 1 << 20;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Input {
    /// Height, width and channels.
    pub shape: Option<[usize; 3]>,
    pub labels: Option<PathBuf>,
    pub label_column: Option<String>,
    pub ignore_columns: Vec<String>,
}

impl Input {
    pub fn recipe(&self) -> Recipe {
        Recipe {
            shape: self.shape.map(|[height, width, channels]| Shape::new(height, width, channels)),
            resize: true,
            label_column: self.label_column.clone(),
            ignore_columns: self.ignore_columns.clone(),
            ..Recipe::default()
        }
    }
}

pub fn load(path: &Path) -> Result<(Config, Input)> {
    let text = read_text(path, MOST_BYTES)?;
    let (config, input) = parse(&text).with_context(|| path.display().to_string())?;
    Ok((config.stored_at(path), input))
}

fn parse(text: &str) -> Result<(Config, Input)> {
    let with_line = |mut error: toml::de::Error| {
        error.set_input(Some(text));
        error
    };
    let mut table = DeTable::parse(text)?;
    let input = table.get_mut().remove("input").map(ValueDeserializer::from);
    let input = input.map(Input::deserialize).transpose().map_err(with_line)?.unwrap_or_default();
    ensure!(input.shape.is_none_or(|shape| !shape.contains(&0)), "input.shape must not hold 0");
    let config = Config::deserialize(Deserializer::from(table)).map_err(with_line)?;
    config.validate_written(text)?;
    Ok((config, input))
}
