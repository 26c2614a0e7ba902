//! Finds a table in a text: its separator, its header and its rows.

use super::number::{Marks, is_number};
use crate::error::{At, invalid, require};
use crate::{Result, text};
use csv::StringRecord;
use std::path::Path;

/// In order of preference: a file with decimal commas also splits at its commas.
const SEPARATORS: [u8; 5] = *b"\t;|, ";
/// The layout is judged from this many rows.
const SAMPLE_ROWS: usize = 100;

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
        Ok(rows.len() < SAMPLE_ROWS)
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

fn numbers_in(row: &[String]) -> usize {
    row.iter().filter(|cell| is_number(cell)).count()
}

fn filled(row: &[String]) -> usize {
    row.iter().filter(|cell| !cell.is_empty()).count()
}

impl<'a> Table<'a> {
    /// `is_label` tells a header whose other names are numbers, such as wavelengths.
    pub fn find(text: &'a str, path: &'a Path, is_label: impl Fn(&str) -> bool) -> Result<Self> {
        let (separator, mut rows) = best_split(text, path)?;
        require!(!rows.is_empty(), path, "the file is empty");
        let mut widths: Vec<usize> = rows.iter().map(|row| filled(row)).collect();
        let usual = *widths.select_nth_unstable(rows.len() / 2).1;
        // Titles and export details are narrower than the table. An index column has no name.
        let is_wide = |row: &Vec<String>| filled(row) + usize::from(row[0].is_empty()) >= usual;
        let is_data = |row: &Vec<String>| 2 * numbers_in(row) > filled(row);
        let mut start = rows.iter().position(|row| is_wide(row) || is_data(row)).unwrap_or(0);
        // In a narrow table they can be as wide, so look on for the name of the label column.
        let above_data = rows[start..].iter().take_while(|row| !is_data(row));
        start += above_data
            .take(10)
            .position(|row| is_wide(row) && row.iter().any(|cell| is_label(cell)))
            .unwrap_or(0);

        let (first, below) = (&rows[start], &rows[start + 1..]);
        // "target" also occurs as a class.
        let heads = |at: usize| {
            is_label(&first[at]) && filled_cells(below, at).all(|cell| cell != first[at])
        };
        let has_header = (0..first.len()).any(heads) || is_header(first, below);
        let is_counter =
            first.len() > 1 && first.iter().zip(0..).all(|(c, at)| c.parse() == Ok(at));
        let fractions = below.iter().flatten().any(|cell| cell.contains(['.', ',']));
        require!(
            !is_counter || fractions,
            path,
            "the first row, which counts from 0, could be a header or data; \
             start the file with a row of column names that are not numbers"
        );
        let has_header = has_header || is_counter;
        let lost_header = rows[..start].iter().find(|row| !has_header && filled(row) > 1);
        if let Some(names) = lost_header.filter(|row| numbers_in(row) == 0 && row[0] != "sep=") {
            let (names, cells) = (filled(names), first.len());
            let advice = "name every column, and quote or avoid decimal commas between commas";
            let problem = format!("the header has {names} names, but the rows have {cells} cells");
            return Err(invalid(path, format!("{problem}; {advice}")));
        }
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

fn filled_cells(rows: &[Vec<String>], column: usize) -> impl Iterator<Item = &str> {
    rows.iter().filter_map(move |row| row.get(column)).map(String::as_str).filter(|c| !c.is_empty())
}

/// A header has text over most columns of numbers, or a nameless index before a counter.
fn is_header(first: &[String], below: &[Vec<String>]) -> bool {
    if below.is_empty() {
        return numbers_in(first) == 0;
    }
    let numeric = (0..first.len()).filter(|&at| filled_cells(below, at).any(is_number));
    let (numbers, words): (Vec<usize>, Vec<usize>) = numeric.partition(|&at| is_number(&first[at]));
    let named = words.iter().filter(|&&at| !first[at].is_empty()).count();
    named > 0 && named >= numbers.len()
        || first[0].is_empty() && first.get(1).is_some_and(|c| c == "0")
}
