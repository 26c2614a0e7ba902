//! The training and test parts of a data set, and the names that tell them apart.

use crate::Result;
use crate::error::{Error, invalid};
use std::fmt;
use std::path::Path;

/// One of the two parts that many data sets come in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Part {
    /// The samples to learn from.
    #[default]
    Train,
    /// The samples to measure on.
    Test,
}

impl Part {
    /// The names that people give this part, the likeliest first.
    fn names(self) -> &'static [&'static str] {
        match self {
            Self::Train => &["train", "training"],
            Self::Test => &["test", "testing", "t10k", "val", "valid", "validation"],
        }
    }

    fn is_in(word: &str, name: &str) -> bool {
        name.split(|c: char| !c.is_alphanumeric()).any(|other| other == word)
    }

    /// Whether a word of the lower-case `name` names either part.
    pub(crate) fn is_named_in(name: &str) -> bool {
        [Self::Train, Self::Test].iter().flat_map(|part| part.names()).any(|w| Self::is_in(w, name))
    }

    /// The items whose lower-case names hold the likeliest of this part's names that any holds.
    pub(crate) fn among<T>(self, items: &[T], name: impl Fn(&T) -> String) -> Vec<&T> {
        let named = |word| Vec::from_iter(items.iter().filter(|it| Self::is_in(word, &name(it))));
        self.names().iter().copied().map(named).find(|named| !named.is_empty()).unwrap_or_default()
    }

    /// The one item whose lower-case name says that it is this part.
    pub(crate) fn pick<'a, T>(
        self,
        items: &'a [T],
        name: impl Fn(&T) -> String,
        path: &Path,
    ) -> Result<&'a T> {
        match self.among(items, &name)[..] {
            [] => Err(Error::NoPart { path: path.to_owned(), part: self }),
            [item] => Ok(item),
            [a, b, ..] => {
                let (a, b) = (name(a), name(b));
                Err(invalid(path, format!("both {a} and {b} could be the {self} part")))
            }
        }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Train { "training" } else { "test" })
    }
}
