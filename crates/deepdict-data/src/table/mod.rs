//! CSV and TSV tables, as people save them.

mod cells;
mod columns;
mod counters;
mod header;
mod layout;
mod number;

use crate::account::Reason;
use crate::array::{Array, Elements};
use crate::error::{Result, invalid};
use crate::found::{Content, Found};
use crate::labels::Labels;
use crate::listing::extension;
use crate::recipe::Recipe;
use crate::settings::{LabelUse, Purpose, Reader};
use crate::{limits, text};
use columns::Columns;
use layout::Table;
use std::path::Path;

pub fn is_table(path: &Path) -> bool {
    ["csv", "tsv", "tab", "txt", "data", "dat"].contains(&extension(path).as_str())
}

pub fn read_labels(path: &Path) -> Result<Labels> {
    let text = text::read_text(path, limits::DATA_BYTES)?;
    let table = Table::find(&text, path, &Recipe::default())?;
    let column = match table.data_columns()[..] {
        [only] => Some(only),
        ref several => table.usual_label(several, "call the right one \"label\"")?,
    };
    table.labels(column.ok_or_else(|| invalid(path, "no column is called \"label\""))?)
}

pub fn read(path: &Path, reader: &Reader, need: LabelUse, purpose: Purpose) -> Result<Found> {
    let (text, given) = (text::read_text(path, limits::DATA_BYTES)?, &reader.recipe);
    let table = Table::find(&text, path, given)?;
    let Columns { mut features, label, mut omissions } = table.columns(given, need)?;
    let mut values = table.numbers(&features, purpose)?;
    let (rows, mut ignore_columns) = (values.len() / features.len(), given.ignore_columns.clone());

    // A bare matrix has no counter, and neither have features that are just those expected.
    let is_bare = !table.has_header && label.is_none() && reader.label_file.is_none();
    let are_expected = given.shape.is_some_and(|shape| shape.size() == features.len());
    if !is_bare && !are_expected && given.columns.is_none() {
        let kept = table.listed(&given.keep_columns, given)?;
        let counts_rows = |(at, column): (usize, &usize)| {
            let values = values[at..].iter().step_by(features.len()).copied();
            !kept.contains(column) && counters::counts_rows(values, *column == 0)
        };
        let counters: Vec<bool> = features.iter().enumerate().map(counts_rows).collect();
        if counters.contains(&true) && counters.contains(&false) {
            let mut is_counter = counters.iter().cycle().copied();
            values.retain(|_| is_counter.next() == Some(false));
            for column in features.extract_if(.., |_| is_counter.next() == Some(true)) {
                omissions.add(Reason::RowCounter, &table.names[column]);
                ignore_columns.push(table.names[column].clone());
            }
        }
    }

    let labels = label.filter(|_| need != LabelUse::Ignored).map(|at| table.labels(at));
    let array = Array::new(vec![rows, features.len()], Elements::Doubles(values), path);
    let mut found = Found::new(Content::Array(array), labels.transpose()?);
    let name = |&column: &usize| table.names[column].clone();
    found.about.omissions = omissions;
    found.about.recipe = Recipe {
        columns: table.has_header.then(|| features.iter().map(name).collect()),
        label_column: label.as_ref().map(name),
        ignore_columns,
        keep_columns: given.keep_columns.clone(),
        ..Recipe::default()
    };
    Ok(found)
}
