//! Finds a table in a text: its separator, its header and its rows.

use super::header::{self, filled_cells, numbers_in};
use super::number::{Marks, is_number};
use crate::error::{At, require};
use crate::{Recipe, Result, text};
use csv::StringRecord;
use std::path::Path;

/// In order of preference: a file with decimal commas also splits at its commas.
const SEPARATORS: [u8; 5] = *b"\t;|, ";
/// The layout is judged from this many rows, or from fewer if they are very wide.
const SAMPLE_ROWS: usize = 100;
const SAMPLE_CELLS: usize = 1 << 18;

pub struct Table<'a> {
    text: &'a str,
    separator: u8,
    /// Rows before the data, not counting empty ones.
    skip: usize,
    /// The columns' names; without a header, their numbers counting from 1.
    pub names: Vec<String>,
    pub places: text::Places,
    pub has_header: bool,
    /// The first rows of data.
    pub sample: Vec<Vec<String>>,
    pub path: &'a Path,
}

/// A row that is not empty.
pub struct Row<'a> {
    pub cells: Vec<&'a str>,
    /// All the text before the row.
    before: &'a [u8],
}

impl Row<'_> {
    /// The line that an editor shows, with any kind of line end.
    pub fn line(&self) -> usize {
        let ends_line = |(at, &byte): (usize, &u8)| {
            byte == b'\n' || byte == b'\r' && self.before.get(at + 1) != Some(&b'\n')
        };
        1 + self.before.iter().enumerate().filter(|&pair| ends_line(pair)).count()
    }

    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).copied().unwrap_or_default()
    }
}

/// Visits rows, without their empty cells at the end, until `visit` returns false.
fn scan(
    text: &str,
    separator: u8,
    path: &Path,
    mut visit: impl FnMut(&Row) -> Result<bool>,
) -> Result<()> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true);
    let (mut reader, mut record) = (builder.from_reader(text.as_bytes()), StringRecord::new());
    while reader.read_record(&mut record).at(path)? {
        let mut cells: Vec<&str> = record.iter().map(unpadded).collect();
        if separator == b' ' {
            cells.retain(|cell| !cell.is_empty());
        }
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        let start = record.position().map_or(0, |position| position.byte() as usize);
        let blank = text.as_bytes()[start..].iter().take_while(|b| b"\r\n".contains(b)).count();
        let row = Row { cells, before: &text.as_bytes()[..start + blank] };
        if !row.cells.is_empty() && !visit(&row)? {
            break;
        }
    }
    Ok(())
}

/// The parser leaves the quotes on a cell that has a space before them.
fn unpadded(cell: &str) -> &str {
    let trimmed = cell.trim();
    let quoted = trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    quoted.filter(|_| cell.starts_with(' ')).unwrap_or(trimmed)
}

fn first_rows(text: &str, separator: u8, path: &Path) -> Result<Vec<Vec<String>>> {
    let mut rows: Vec<Vec<String>> = Vec::new();
    scan(text, separator, path, |row| {
        rows.push(row.cells.iter().map(|&cell| cell.into()).collect());
        Ok(rows.len() < (SAMPLE_CELLS / row.cells.len()).clamp(10, SAMPLE_ROWS))
    })?;
    Ok(rows)
}

/// The separator that splits the first rows into the most numbers, and those rows.
fn best_split(text: &str, path: &Path) -> Result<(u8, Vec<Vec<String>>)> {
    let (mut best, mut most) = ((b',', first_rows(text, b',', path)?), 0);
    for separator in SEPARATORS {
        let rows = first_rows(text, separator, path)?;
        let numbers = rows.iter().filter(|row| row.len() > 1).map(|row| numbers_in(row)).sum();
        // Spaces also stand inside names and numbers, so they are the last resort.
        let plausible = separator != b' ' || numbers > rows.len() && 2 * most < rows.len();
        if numbers > most && plausible {
            (best, most) = ((separator, rows), numbers);
        }
    }
    Ok(best)
}

impl<'a> Table<'a> {
    pub fn find(text: &'a str, path: &'a Path, recipe: &Recipe) -> Result<Self> {
        let (separator, mut rows) = best_split(text, path)?;
        require!(!rows.is_empty(), path, "the file is empty");
        let (start, has_header) = header::find(&rows, recipe, path)?;
        let first = &rows[start];
        let names: Vec<String> = if has_header {
            // NumPy writes its header as a comment.
            first.iter().map(|name| text::tidy(name.strip_prefix("# ").unwrap_or(name))).collect()
        } else {
            let width = rows[start..].iter().map(Vec::len).max().unwrap_or(0);
            (1..=width).map(|number| number.to_string()).collect()
        };
        let skip = start + usize::from(has_header);
        let sample = rows.split_off(skip);
        require!(!sample.is_empty(), path, "the table has no rows of numbers below its header");
        let (places, mut unchecked) = (text::Places::of(&names), sample.len());
        let table = Self { text, separator, skip, names, places, has_header, sample, path };
        // A row that is too long would mislead the choice of columns.
        table.scan(|_| {
            unchecked -= 1;
            Ok(unchecked > 0)
        })?;
        Ok(table)
    }

    /// Visits the rows of data until `visit` returns false.
    pub fn scan(&self, mut visit: impl FnMut(&Row) -> Result<bool>) -> Result<()> {
        let (mut seen, width) = (0, self.names.len());
        scan(self.text, self.separator, self.path, |row| {
            seen += 1;
            if seen <= self.skip {
                return Ok(true);
            }
            let cells = row.cells.len();
            let problem = "cells, but the table has";
            require!(
                cells <= width,
                self.path,
                "line {} has {cells} {problem} {width} columns",
                row.line()
            );
            visit(row)
        })
    }

    /// The decimal mark that the cells of `columns` prove.
    pub fn marks(&self, columns: &[usize]) -> Result<Marks> {
        let mut proved = None;
        let commas = self.separator != b',' || self.text.contains('"');
        if self.text.contains('.') || commas && self.text.contains(',') {
            self.scan(|row| {
                proved = columns.iter().find_map(|&column| Marks::proved_by(row.cell(column)));
                Ok(proved.is_none())
            })?;
        }
        // Semicolons come from the places where 1.234 is over a thousand.
        Ok(proved.unwrap_or(if self.separator == b';' {
            Marks::Unknown
        } else {
            Marks::PointAssumed
        }))
    }

    /// Whether the sample has text and no number in a column.
    pub fn is_text(&self, column: usize) -> bool {
        self.cells(column).next().is_some() && !self.cells(column).any(is_number)
    }

    /// The sample's filled cells in a column.
    pub fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        filled_cells(&self.sample, column)
    }
}
