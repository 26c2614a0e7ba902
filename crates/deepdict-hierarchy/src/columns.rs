//! Finding a model's columns, by name, in a table that has them in another order.

use crate::Result;
use deepdict_core::{Shape, Source, check};
use serde_json::{Value, json};
use std::collections::HashMap;

/// The key of [`Model::reading`](crate::Model::reading) that names the features.
const COLUMNS: &str = "columns";

/// All that a source itself can say of how it was read.
pub(crate) fn reading_of(source: &dyn Source) -> Value {
    source.column_names().map_or(Value::Null, |names| json!({ COLUMNS: names }))
}

/// A source with its values in the order of the training data's.
pub(crate) struct Reordered<'a> {
    source: &'a dyn Source,
    /// For each of the model's columns, the source's; none if they are the same.
    places: Option<Vec<usize>>,
}

impl<'a> Reordered<'a> {
    /// `source` must have as many values as the training data. If either has no names, it stays.
    pub fn new(source: &'a dyn Source, reading: &Value) -> Result<Self> {
        let (Some(found), Some(wanted)) = (source.column_names(), reading[COLUMNS].as_array())
        else {
            return Ok(Self { source, places: None });
        };
        if wanted[..] == *found {
            return Ok(Self { source, places: None });
        }
        check::size("named columns", source.shape().size(), found.len())?;
        check::size("named columns", wanted.len(), found.len())?;
        let key = |name: &str| name.to_lowercase();
        let exact: HashMap<_, _> = found.iter().map(String::as_str).zip(0..).collect();
        let loose: HashMap<_, _> = found.iter().map(|name| key(name)).zip(0..).collect();
        let place = |name: &Value| {
            let name = name.as_str().unwrap_or_default();
            let unambiguous = loose.get(&key(name)).filter(|_| loose.len() == found.len());
            let place = exact.get(name).or(unambiguous).copied();
            let needed = format_args!("a table with the column {name:?}, as in training");
            check::that(place.is_some(), "the data", "another table", needed)?;
            Ok(place.unwrap_or(0))
        };
        Ok(Self { source, places: Some(wanted.iter().map(place).collect::<Result<_>>()?) })
    }
}

impl Source for Reordered<'_> {
    fn count(&self) -> usize {
        self.source.count()
    }

    fn shape(&self) -> Shape {
        self.source.shape()
    }

    fn read(&self, index: usize, out: &mut [f32]) -> deepdict_core::Result<()> {
        self.source.read(index, out)?;
        if let Some(places) = &self.places {
            let values = out.to_vec();
            out.iter_mut().zip(places).for_each(|(to, &from)| *to = values[from]);
        }
        Ok(())
    }
}
