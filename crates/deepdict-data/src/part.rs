//! The training and test parts of a data set.

use deepdict_core::check;
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

/// One of the two parts that many data sets come in. Their names are `train` and `test`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// The samples to learn from.
    #[default]
    Train,
    /// The samples to measure on.
    Test,
}

impl FromStr for Part {
    type Err = deepdict_core::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let is = |part: &str| name.eq_ignore_ascii_case(part);
        check::that(is("train") || is("test"), "the part", name, "train or test")?;
        Ok(if is("train") { Self::Train } else { Self::Test })
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Train { "training" } else { "test" })
    }
}
