//! Text files, and names as people type them.

use crate::error::{At, Result, require};
use crate::limits;
use std::borrow::Cow;
use std::collections::HashMap;
use std::io::Read;
use std::path::Path;
use unicode_normalization::UnicodeNormalization;

/// Reads UTF-8, or the encoding that a byte-order mark names. Files over `limit` bytes are refused.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    let limit = limit.min(limits::DATA_BYTES);
    let (file, mut bytes) = (std::fs::File::open(path).at(path)?, Vec::new());
    if file.metadata().at(path)?.len() <= limit {
        (&file).take(limit + 1).read_to_end(&mut bytes).at(path)?;
    }
    let size = file.metadata().at(path)?.len().max(bytes.len() as u64);
    require!(size <= limit, path, "the file is over the limit of {limit} bytes");
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    let line = || text.split('\u{fffd}').next().unwrap_or_default().split('\n').count();
    require!(!malformed, path, "line {} is not UTF-8 text; save the file as UTF-8", line());
    if matches!(text, Cow::Borrowed(_)) {
        limits::probe(text.len(), path)?;
    }
    Ok(text.into_owned())
}

/// Whether a cell is how R, pandas, Excel, SQL or the UCI repository write a missing value.
pub(crate) fn marks_missing(cell: &str) -> bool {
    // "Na" is sodium, and "Nan" a name.
    ["", "?", "NA", "<NA>", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "NULL", "null", "\\N"]
        .contains(&cell)
}

/// A name without the differences that cannot be seen: outer spaces and decomposed accents.
pub(crate) fn tidy(name: &str) -> String {
    name.trim_matches(|c: char| c.is_whitespace() || c == '\0').nfc().collect()
}

/// What is left of a name without letter case, letter width and a final period.
pub(crate) fn loose(name: &str) -> String {
    tidy(name).trim_end_matches('.').nfkc().collect::<String>().to_lowercase()
}

/// Finds a name in a list: exactly, or else loosely if that fits one place only.
pub(crate) struct Places {
    exact: HashMap<String, usize>,
    loose: HashMap<String, Option<usize>>,
}

impl Places {
    pub fn of(names: &[String]) -> Self {
        let mut places = HashMap::new();
        for (at, name) in names.iter().enumerate() {
            places.entry(loose(name)).and_modify(|place| *place = None).or_insert(Some(at));
        }
        Self { exact: names.iter().cloned().zip(0..).collect(), loose: places }
    }

    pub fn exactly(&self, name: &str) -> Option<usize> {
        self.exact.get(name).copied()
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.exactly(name).or_else(|| *self.loose.get(&loose(name))?)
    }
}
