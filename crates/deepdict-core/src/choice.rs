//! Choices that configs, commands and other languages make by name.

use crate::{Error, Result};

/// An enum whose values have names.
pub trait Choice: Copy + Send + Sync + 'static {
    /// What is being chosen, as an error calls it.
    const WHAT: &'static str;
    /// Every value.
    const ALL: &'static [Self];

    /// The value's name in a config.
    fn name(self) -> &'static str;

    /// One line that says what the value does.
    fn summary(self) -> &'static str;

    /// The value of this name, in any letter case.
    fn named(name: &str) -> Result<Self> {
        let mut all = Self::ALL.iter().copied();
        all.find(|choice| choice.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|choice| choice.name()).collect();
            let requirement = format!("one of {}", names.join(", "));
            Error::Parameter { name: Self::WHAT, value: format!("{name:?}"), requirement }
        })
    }
}

/// Declares an enum that is a [`Choice`], prints and parses as its names, and has serde under the
/// calling crate's feature `serde`. The first line of a value's docs is its summary.
#[doc(hidden)]
#[macro_export]
macro_rules! choice {
    (
        $(#[$outer:meta])*
        pub enum $choice:ident($what:literal) {
            $(#[doc = $summary:literal] $(#[$($inner:tt)*])* $value:ident = $name:literal,)*
        }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
        $(#[$outer])*
        pub enum $choice {$(
            #[doc = $summary]
            $(#[$($inner)*])*
            #[cfg_attr(feature = "serde", serde(rename = $name))]
            $value,
        )*}

        impl $choice {
            /// Its name in a config.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$value => $name,)*
                }
            }
        }

        impl $crate::Choice for $choice {
            const WHAT: &'static str = $what;
            const ALL: &'static [Self] = &[$(Self::$value),*];

            fn name(self) -> &'static str {
                $choice::name(self)
            }

            fn summary(self) -> &'static str {
                match self {
                    $(Self::$value => $summary.trim().trim_end_matches('.'),)*
                }
            }
        }

        impl ::std::fmt::Display for $choice {
            fn fmt(&self, formatter: &mut ::std::fmt::Formatter) -> ::std::fmt::Result {
                formatter.pad(self.name())
            }
        }

        impl ::std::str::FromStr for $choice {
            type Err = $crate::Error;

            fn from_str(name: &str) -> $crate::Result<Self> {
                <Self as $crate::Choice>::named(name)
            }
        }
    };
}
