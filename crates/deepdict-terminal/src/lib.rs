//! What deepdict's programs share, and its libraries must not do.

mod progress;

pub use progress::Bar;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use deepdict_core::Choice;

/// Parses a flag's value as a [`Choice`], whose names and summaries then show in the help.
pub fn choice<C: Choice>() -> impl TypedValueParser<Value = C> {
    let values = C::ALL.iter().map(|value| PossibleValue::new(value.name()).help(value.summary()));
    PossibleValuesParser::new(values).try_map(|name| C::named(&name))
}
