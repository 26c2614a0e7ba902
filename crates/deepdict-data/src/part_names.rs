//! The names by which files, folders and arrays say which part they are. All are in lower case.

use crate::error::{Error, Result, invalid};
use crate::part::Part;
use std::path::Path;

/// As in `trainset` and `testimages`.
const ENDINGS: [&str; 5] = ["", "set", "data", "images", "imgs"];

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_alphanumeric())
}

fn holds(name: &str, part_word: &str) -> bool {
    words(name).any(|word| word.strip_prefix(part_word).is_some_and(|end| ENDINGS.contains(&end)))
}

/// Whether a word of `name` names either part.
pub fn names_a_part(name: &str) -> bool {
    Part::Train.is_named_in(name) || Part::Test.is_named_in(name)
}

/// The words of `name` that name no part.
pub fn other_words(name: &str) -> Vec<&str> {
    words(name).filter(|word| !names_a_part(word)).collect()
}

impl Part {
    /// The words that people use for this part, the likeliest first.
    fn words(self) -> &'static [&'static str] {
        match self {
            Self::Train => &["train", "training"],
            Self::Test => &["test", "testing", "t10k", "val", "valid", "validation"],
        }
    }

    pub(crate) fn is_named_in(self, name: &str) -> bool {
        self.words().iter().any(|word| holds(name, word))
    }

    /// The items whose names hold the likeliest of this part's words that any holds.
    pub(crate) fn among<T>(self, items: &[T], name: impl Fn(&T) -> String) -> Vec<&T> {
        let named = |word| Vec::from_iter(items.iter().filter(|item| holds(&name(item), word)));
        self.words().iter().copied().map(named).find(|named| !named.is_empty()).unwrap_or_default()
    }

    /// The one item whose name says that it is this part.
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
                Err(invalid(path, format!("both {a:?} and {b:?} could be the {self} part")))
            }
        }
    }
}
