//! A length for each of an image's two axes.

use std::fmt;

/// A length along the height and one along the width. One number converts to a square.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(from = "Span", into = "Span"))]
pub struct Sides {
    /// In rows.
    pub height: usize,
    /// In columns, which are the steps of a series.
    pub width: usize,
}

/// [`Sides`] as they are written in a config or a model's file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(untagged))]
#[cfg_attr(feature = "serde", serde(expecting = "expected a whole number, or [height, width]"))]
pub enum Span {
    /// One number.
    Single(usize),
    /// The height, then the width.
    Pair([usize; 2]),
}

impl Sides {
    /// Takes the height, then the width.
    pub const fn new(height: usize, width: usize) -> Self {
        Self { height, width }
    }

    /// The same length along both axes.
    pub const fn square(side: usize) -> Self {
        Self::new(side, side)
    }

    /// The height, then the width.
    pub const fn pair(self) -> [usize; 2] {
        [self.height, self.width]
    }

    /// Height times width. It saturates, so that limits can be checked on any sides.
    pub const fn area(self) -> usize {
        self.height.saturating_mul(self.width)
    }

    /// Whether each side is at most that of `other`.
    pub const fn within(self, other: Self) -> bool {
        self.height <= other.height && self.width <= other.width
    }

    /// Changes each side.
    pub fn map(self, change: impl Fn(usize) -> usize) -> Self {
        Self::new(change(self.height), change(self.width))
    }

    /// Combines each side with that of `other`.
    pub fn zip(self, other: Self, combine: impl Fn(usize, usize) -> usize) -> Self {
        Self::new(combine(self.height, other.height), combine(self.width, other.width))
    }
}

impl From<usize> for Sides {
    fn from(side: usize) -> Self {
        Self::square(side)
    }
}

impl From<[usize; 2]> for Sides {
    fn from([height, width]: [usize; 2]) -> Self {
        Self::new(height, width)
    }
}

impl From<Span> for Sides {
    fn from(span: Span) -> Self {
        match span {
            Span::Single(side) => side.into(),
            Span::Pair(pair) => pair.into(),
        }
    }
}

impl From<usize> for Span {
    fn from(side: usize) -> Self {
        Self::Single(side)
    }
}

impl From<Sides> for Span {
    fn from(sides: Sides) -> Self {
        if sides.height == sides.width {
            Self::Single(sides.width)
        } else {
            Self::Pair(sides.pair())
        }
    }
}

/// As in a config: `3` or `[1, 9]`.
impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Single(side) => side.fmt(f),
            Self::Pair(pair) => write!(f, "{pair:?}"),
        }
    }
}

/// As in a config, with one number for a square.
impl fmt::Display for Sides {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Span::from(*self).fmt(f)
    }
}
