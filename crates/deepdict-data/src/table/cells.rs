//! Reads a table's cells as numbers or as labels.

use super::layout::{Row, Table};
use super::number::{self, Marks};
use crate::error::{Error, Result, invalid, require};
use crate::labels::{self, Collector, Labels, NO_CLASS};
use crate::settings::Purpose;
use crate::{limits, text};
use std::collections::HashMap;

/// A mean or a total may be rounded to three digits.
const SUMMARY_TOLERANCE: f64 = 0.01;

fn is_summary(cell: &str) -> bool {
    // Nearly every cell is a number.
    if !cell.as_bytes().first().is_some_and(u8::is_ascii_alphabetic) {
        return false;
    }
    let word = cell.trim_end_matches([':', '.']);
    ["total", "totals", "grand total", "sum", "mean", "average"]
        .iter()
        .any(|name| word.eq_ignore_ascii_case(name))
}

/// Whether at least half of the last row's values are the sum or the mean of those above them.
fn ends_in_summary(values: &[f64], columns: usize) -> bool {
    let (above, last) = values.split_at(values.len() - columns);
    let rows = above.len() / columns;
    let sums_up = |&(column, value): &(usize, &f64)| {
        let sum: f64 = above.iter().skip(column).step_by(columns).sum();
        [sum, sum / rows as f64]
            .iter()
            .any(|whole| (value - whole).abs() <= SUMMARY_TOLERANCE * whole.abs())
    };
    rows > 1 && 2 * last.iter().enumerate().filter(sums_up).count() >= columns
}

impl Table<'_> {
    fn fault(&self, row: &Row, column: usize, problem: &str) -> Error {
        let (line, name) = (row.line(), &self.names[column]);
        let cell: String = row.cell(column).chars().take(40).collect();
        let subject = if cell.is_empty() { "an empty cell".into() } else { format!("{cell:?}") };
        invalid(self.path, format!("line {line}, column {name:?}: {subject} {problem}"))
    }

    pub fn numbers(&self, columns: &[usize], purpose: Purpose) -> Result<Vec<f64>> {
        let (marks, mut values) = (self.marks(columns)?, Vec::new());
        let (largest, missing) = match purpose {
            Purpose::Samples { .. } => (f32::MAX.into(), false),
            Purpose::Rows { missing } => (f64::MAX, missing),
        };
        let mut summary = None;
        self.scan(|row| {
            summary = row.cells.iter().find(|cell| is_summary(cell)).map(|cell| cell.to_string());
            limits::reserve(&mut values, columns.len(), self.path)?;
            for &column in columns {
                let cell = row.cell(column);
                values.push(match marks.parse(cell) {
                    Some(value) if value.abs() <= largest => value,
                    // A row that ends early was cut off.
                    _ if missing && text::marks_missing(cell) && column < row.written => f64::NAN,
                    Some(_) => return Err(self.fault(row, column, "is not a finite number")),
                    None => return Err(self.fault(row, column, self.why_not(row, column, marks))),
                });
            }
            Ok(true)
        })?;
        // The word may stand in a column that is not read, where it could also be a class.
        match summary.filter(|_| ends_in_summary(&values, columns.len())) {
            Some(name) => Err(invalid(
                self.path,
                format!("the last row, {name:?}, is not a sample; delete it"),
            )),
            None => Ok(values),
        }
    }

    fn why_not(&self, row: &Row, column: usize, marks: Marks) -> &'static str {
        match (number::is_number(row.cell(column)), marks) {
            (true, Marks::Point | Marks::Comma) => "has another decimal mark than the rest",
            (true, _) => {
                "could have a decimal mark or a thousands separator; \
                 save the table with commas between cells, and numbers like 1234.5"
            }
            _ if self.is_text(column) => {
                "is not a number; name the column as `label_column`, or in `ignore_columns`"
            }
            _ => "is not a number",
        }
    }

    pub fn labels(&self, column: usize) -> Result<Labels> {
        let is_no_word = |cell: &str| number::is_number(cell) || text::marks_missing(cell);
        let (mut names, numeric) = (Collector::new(self.path), self.cells(column).all(is_no_word));
        self.scan(|row| {
            let cell = row.cell(column);
            if cell.is_empty() {
                return Err(self.fault(row, column, "is not a class; every row needs a label"));
            }
            if cell.contains(['\n', '\r']) {
                return Err(self.fault(row, column, "has a line break; is a quote not closed?"));
            }
            // 3.0 and 3,0 are class 3, but 007 stays as it is written.
            if numeric && cell.contains(['.', ',', 'e', 'E']) {
                let pointed = cell.replace(',', ".");
                names.push(&pointed.parse().ok().and_then(labels::whole).unwrap_or(pointed))?;
            } else {
                names.push(cell)?;
            }
            Ok(true)
        })?;
        let labels = names.finish();
        if let Some((mut rows_before, _)) = labels.first_missing() {
            self.scan(|row| {
                let rest = rows_before.checked_sub(1);
                rows_before = rest.ok_or_else(|| self.fault(row, column, NO_CLASS))?;
                Ok(true)
            })?;
        }
        // Above numbers, a header such as "400,410,state" differs from data by that word alone.
        let (counts, first) = (labels.counts(), labels.indices()[0] as usize);
        let is_lone = counts[first] == 1 && 4 * counts.len() <= labels.indices().len();
        require!(
            self.has_header || numeric || !is_lone,
            self.path,
            "the first row could be a header, as only it has the label {0:?}; \
             give `label_column` {0:?} if it is, and else add a header",
            labels.classes()[first]
        );
        self.refuse_slips(&labels, column)?;
        Ok(labels)
    }

    /// A rare "Cat" among many "cat" is a slip of the hand; "Aa" and "aa" may both be common.
    fn refuse_slips(&self, labels: &Labels, column: usize) -> Result<()> {
        let mut spellings: HashMap<String, (&String, usize)> = HashMap::new();
        for (name, count) in labels.classes().iter().zip(labels.counts()) {
            require!(
                count > 1 || !is_summary(name),
                self.path,
                "the row {name:?} is not a sample; delete it"
            );
            let Some((other, others)) = spellings.insert(text::loose(name), (name, count)) else {
                continue;
            };
            let rarer = count.min(others);
            require!(
                rarer > 1 && 4 * rarer > count.max(others),
                self.path,
                "column {:?} has both {other:?} ({others} rows) and {name:?} ({count} rows); \
                 spell a class in one way, and different classes differently",
                self.names[column]
            );
        }
        Ok(())
    }
}
