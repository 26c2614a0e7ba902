//! Bringing a table's columns to the order and the origins that they had in training.

use crate::Result;
use deepdict_core::{Shape, Source, check};
use serde_json::{Value, json};
use std::collections::HashMap;

/// The keys of [`Model::reading`](crate::Model::reading) for the features' names and offsets.
const COLUMNS: &str = "columns";
const OFFSETS: &str = "offsets";

/// All that a source itself can say of how it was read.
pub(crate) fn reading_of(source: &dyn Source) -> Value {
    let mut reading = Value::Null;
    if let Some(names) = source.column_names() {
        reading[COLUMNS] = json!(names);
    }
    if !source.offsets().is_empty() {
        reading[OFFSETS] = json!(source.offsets());
    }
    reading
}

/// A source whose values stand as the training data's did.
pub(crate) struct Aligned<'a> {
    source: &'a dyn Source,
    /// For each of the model's values: its place in the source, and what to add to it. It is empty
    /// if nothing changes.
    columns: Vec<(usize, f64)>,
}

impl<'a> Aligned<'a> {
    /// `source` must have as many values as the training data.
    pub fn new(source: &'a dyn Source, reading: &Value) -> Result<Self> {
        let places = places(source, reading)?;
        if places.is_none() && source.offsets().is_empty() && reading[OFFSETS].is_null() {
            return Ok(Self { source, columns: Vec::new() });
        }
        let places = places.unwrap_or_else(|| (0..source.shape().size()).collect());
        let column = |(to, from): (usize, usize)| {
            let wanted = reading[OFFSETS][to].as_f64().unwrap_or(0.0);
            (from, source.offsets().get(from).unwrap_or(&0.0) - wanted)
        };
        Ok(Self { source, columns: places.into_iter().enumerate().map(column).collect() })
    }
}

/// The source's place of each training column; none if they are in order, or either has no names.
fn places(source: &dyn Source, reading: &Value) -> Result<Option<Vec<usize>>> {
    let names = source.column_names().zip(reading[COLUMNS].as_array());
    let Some((found, wanted)) = names.filter(|(found, wanted)| wanted[..] != **found) else {
        return Ok(None);
    };
    check::size("named columns", source.shape().size(), found.len())?;
    check::size("named columns", wanted.len(), found.len())?;
    let exact: HashMap<_, _> = found.iter().map(String::as_str).zip(0..).collect();
    let loose: HashMap<_, _> = found.iter().map(|name| name.to_lowercase()).zip(0..).collect();
    let place = |name: &Value| {
        let name = name.as_str().unwrap_or_default();
        let unambiguous = loose.get(&name.to_lowercase()).filter(|_| loose.len() == found.len());
        let place = exact.get(name).or(unambiguous).copied();
        let needed = format_args!("a table with the column {name:?}, as in training");
        check::that(place.is_some(), "the data", "another table", needed)?;
        Ok(place.unwrap_or(0))
    };
    wanted.iter().map(place).collect::<Result<_>>().map(Some)
}

impl Source for Aligned<'_> {
    fn count(&self) -> usize {
        self.source.count()
    }

    fn shape(&self) -> Shape {
        self.source.shape()
    }

    fn read(&self, index: usize, out: &mut [f32]) -> deepdict_core::Result<()> {
        self.source.read(index, out)?;
        if !self.columns.is_empty() {
            let values = out.to_vec();
            for (to, &(from, shift)) in out.iter_mut().zip(&self.columns) {
                *to = (f64::from(values[from]) + shift) as f32;
            }
        }
        Ok(())
    }
}
