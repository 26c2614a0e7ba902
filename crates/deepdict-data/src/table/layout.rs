//! Finds a table in a text: its separator, its header and its rows.

use super::header::{self, filled, filled_cells, numbers_in};
use super::number::{Marks, is_number};
use crate::error::{At, Result, require};
use crate::recipe::Recipe;
use crate::text;
use csv::StringRecord;
use std::path::Path;

/// In order of preference: a file with decimal commas also splits at its commas.
const SEPARATORS: [u8; 5] = *b"\t;|, ";
/// The layout is judged from this many rows, or from fewer if they are very wide.
const SAMPLE_ROWS: usize = 100;
const SAMPLE_CELLS: usize = 1 << 18;

pub struct Table<'a> {
    text: &'a str,
    split: Split,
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
    /// The number of cells with the empty ones at the end.
    pub written: usize,
    starts_quoted: bool,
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

/// How a line is cut into cells.
#[derive(Clone, Copy)]
struct Split {
    separator: u8,
    /// Whether a run of separators is one, as between columns that are lined up.
    joins_runs: bool,
}

impl Split {
    fn at(separator: u8) -> Self {
        Self { separator, joins_runs: separator == b' ' }
    }
}

/// Visits rows, without their empty cells at the end, until `visit` returns false.
fn scan(
    text: &str,
    split: Split,
    path: &Path,
    mut visit: impl FnMut(&mut Row) -> Result<bool>,
) -> Result<()> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(split.separator).has_headers(false).flexible(true);
    let (mut reader, mut record) = (builder.from_reader(text.as_bytes()), StringRecord::new());
    while reader.read_record(&mut record).at(path)? {
        let mut cells: Vec<&str> = record.iter().map(unpadded).collect();
        if split.joins_runs {
            cells.retain(|cell| !cell.is_empty());
        }
        let written = cells.len();
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        let start = record.position().map_or(0, |position| position.byte() as usize);
        let blank = text.as_bytes()[start..].iter().take_while(|b| b"\r\n".contains(b)).count();
        let (before, rest) = text.as_bytes().split_at(start + blank);
        let mut row = Row { cells, written, starts_quoted: rest.starts_with(b"\""), before };
        if !row.cells.is_empty() && !visit(&mut row)? {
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

/// The first rows of a text.
#[derive(Default)]
struct Sample {
    rows: Vec<Vec<String>>,
    /// The cells of each row, with the empty ones at its end.
    written: Vec<usize>,
    last_starts_quoted: bool,
}

impl Sample {
    fn of(text: &str, split: Split, path: &Path) -> Result<Self> {
        let mut sample = Self::default();
        scan(text, split, path, |row| {
            sample.rows.push(row.cells.iter().map(|&cell| cell.into()).collect());
            sample.written.push(row.written);
            sample.last_starts_quoted = row.starts_quoted;
            Ok(sample.rows.len() < (SAMPLE_CELLS / row.cells.len()).clamp(10, SAMPLE_ROWS))
        })?;
        Ok(sample)
    }

    /// Whether the empty cells only line the others up. Then every row is full without them, and
    /// the rows differ in length or all have the same gaps; missing values would do neither.
    fn is_lined_up(&self) -> bool {
        let width = self.rows.iter().map(|row| filled(row)).max().unwrap_or(0);
        let start = self.rows.iter().position(|row| filled(row) == width).unwrap_or(0);
        let (rows, written) = (&self.rows[start..], &self.written[start..]);
        let gaps = |row: &Vec<String>| row.iter().map(String::is_empty).collect::<Vec<_>>();
        let have_same_gaps = rows.len() > 1 && rows.iter().all(|row| gaps(row) == gaps(&rows[0]));
        let is_named_above = start > 0 && self.written[start - 1] == written[0];
        rows.iter().all(|row| filled(row) == width)
            && rows.iter().any(|row| row.len() > width)
            && (have_same_gaps && !is_named_above
                || written.iter().any(|&cells| cells != written[0]))
    }
}

/// The split that gives the most numbers in the first rows, and those rows.
fn best_split(text: &str, path: &Path) -> Result<(Split, Sample)> {
    let comma = Split::at(b',');
    let (mut best, mut most) = ((comma, Sample::of(text, comma, path)?), 0);
    for split in SEPARATORS.map(Split::at) {
        let sample = Sample::of(text, split, path)?;
        let rows = &sample.rows;
        let numbers = rows.iter().filter(|row| row.len() > 1).map(|row| numbers_in(row)).sum();
        // Spaces also stand inside names and numbers, so they are the last resort.
        let lines = rows.iter().filter(|row| row[0] != "#").count();
        let plausible = split.separator != b' ' || numbers > lines && 2 * most < lines;
        if numbers > most && plausible {
            (best, most) = ((split, sample), numbers);
        }
    }
    if best.0.separator == b'\t' && best.1.is_lined_up() {
        let split = Split { joins_runs: true, ..best.0 };
        return Ok((split, Sample::of(text, split, path)?));
    }
    Ok(best)
}

impl<'a> Table<'a> {
    pub fn find(text: &'a str, path: &'a Path, recipe: &Recipe) -> Result<Self> {
        let (split, Sample { mut rows, last_starts_quoted, .. }) = best_split(text, path)?;
        require!(!rows.is_empty(), path, "the file is empty");
        let (comments, is_commented) = header::uncomment(&mut rows, split.separator == b' ');
        header::head_row_names(&mut rows[comments..], last_starts_quoted);
        let (start, has_header) = match is_commented {
            true => (0, true),
            false => header::find(&rows[comments..], recipe, path)?,
        };
        let start = comments + start;
        let names: Vec<String> = if has_header {
            let name = |cell: &String| text::tidy(cell.strip_prefix("# ").unwrap_or(cell));
            rows[start].iter().map(name).collect()
        } else {
            let width = rows[start..].iter().map(Vec::len).max().unwrap_or(0);
            (1..=width).map(|number| number.to_string()).collect()
        };
        let skip = start + usize::from(has_header);
        let sample = rows.split_off(skip);
        require!(!sample.is_empty(), path, "the table has no rows of numbers below its header");
        let (places, mut unchecked) = (text::Places::of(&names), sample.len());
        let table = Self { text, split, skip, names, places, has_header, sample, path };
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
        let usual = self.sample[0].len();
        scan(self.text, self.split, self.path, |row| {
            seen += 1;
            if seen <= self.skip {
                return Ok(true);
            }
            let filled = || row.cells.iter().filter(|cell| !cell.is_empty()).count();
            if self.split.separator == b'\t' && row.cells.len() > width && filled() == width {
                row.cells.retain(|cell| !cell.is_empty());
            }
            // Where runs are joined, a cell that is left out moves the rest to the wrong columns.
            let (cells, is_strict) = (row.cells.len(), self.split.joins_runs);
            let expected = if cells <= width && is_strict { usual } else { width };
            require!(
                cells == expected || cells < width && !is_strict,
                self.path,
                "line {} has {cells} cells, but the table has {expected} columns",
                row.line()
            );
            visit(row)
        })
    }

    /// The decimal mark that the cells of `columns` prove.
    pub fn marks(&self, columns: &[usize]) -> Result<Marks> {
        let mut proved = None;
        let commas = self.split.separator != b',' || self.text.contains('"');
        if self.text.contains('.') || commas && self.text.contains(',') {
            self.scan(|row| {
                proved = columns.iter().find_map(|&column| Marks::proved_by(row.cell(column)));
                Ok(proved.is_none())
            })?;
        }
        // Semicolons come from the places where 1.234 is over a thousand.
        Ok(proved.unwrap_or(if self.split.separator == b';' {
            Marks::Unknown
        } else {
            Marks::PointAssumed
        }))
    }

    /// Whether the sample has text and no number in a column.
    pub fn is_text(&self, column: usize) -> bool {
        !self.cells(column).all(text::marks_missing) && !self.cells(column).any(is_number)
    }

    /// The sample's filled cells in a column.
    pub fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        filled_cells(&self.sample, column)
    }
}
