//! CSV and TSV tables, as people save them.

mod columns;
mod header;
mod layout;
mod number;

use crate::array::Elements;
use crate::error::{invalid, require};
use crate::listing::extension;
use crate::{Array, Dataset, LabelUse, Labels, Reader, Recipe, Result, labels, limits, text};
use deepdict_core::{Real, Shape};
use header::is_label_name;
use layout::{Row, Table};
use number::Marks;
use std::collections::HashMap;
use std::path::Path;

pub fn is_table(path: &Path) -> bool {
    ["csv", "tsv", "tab", "txt", "data", "dat"].contains(&extension(path).as_str())
}

pub fn read_array(path: &Path) -> Result<Array> {
    let text = text::read_text(path, limits::DATA_BYTES)?;
    let table = Table::find(&text, path, &Recipe::default())?;
    let mut columns = table.data_columns();
    columns.retain(|&at| !is_label_name(&table.names[at]));
    require!(!columns.is_empty(), path, "the table has no column of numbers");
    let values = table.numbers(&columns)?;
    let shape = vec![values.len() / columns.len(), columns.len()];
    Ok(Array { shape, elements: Elements::Doubles(values) })
}

pub fn read_labels(path: &Path) -> Result<Labels> {
    let text = text::read_text(path, limits::DATA_BYTES)?;
    let table = Table::find(&text, path, &Recipe::default())?;
    let column = match table.data_columns()[..] {
        [only] => Some(only),
        ref several => table.usual_label(several),
    };
    table.labels(column.ok_or_else(|| invalid(path, "no column is called \"label\""))?)
}

pub fn read_dataset(path: &Path, reader: &Reader) -> Result<Dataset> {
    let text = text::read_text(path, limits::DATA_BYTES)?;
    let table = Table::find(&text, path, &reader.recipe)?;
    let need = if reader.label_file.is_some() { LabelUse::Ignored } else { reader.labels };
    let columns = table.columns(&reader.recipe, need)?;
    let values = table.numbers(&columns.features)?;
    let labels = columns.label.filter(|_| need != LabelUse::Ignored).map(|at| table.labels(at));
    let data = Dataset::new(Shape::flat(columns.features.len()), values, labels.transpose()?)?;
    let name = |&column: &usize| table.names[column].clone();
    let recipe = Recipe {
        columns: table.has_header.then(|| columns.features.iter().map(name).collect()),
        label_column: columns.label.as_ref().map(name),
        ignore_columns: reader.recipe.ignore_columns.clone(),
        ..Recipe::default()
    };
    Ok(Dataset { recipe, ..data })
}

impl Table<'_> {
    fn fault(&self, row: &Row, column: usize, problem: &str) -> crate::Error {
        let (line, name) = (row.line(), &self.names[column]);
        let cell: String = row.cell(column).chars().take(40).collect();
        let subject = if cell.is_empty() { "an empty cell".into() } else { format!("{cell:?}") };
        invalid(self.path, format!("line {line}, column {name:?}: {subject} {problem}"))
    }

    fn numbers<T: Real>(&self, columns: &[usize]) -> Result<Vec<T>> {
        let (marks, mut values) = (self.marks(columns)?, Vec::new());
        self.scan(|row| {
            limits::reserve(&mut values, columns.len(), self.path)?;
            for &column in columns {
                match marks.parse(row.cell(column)).map(T::of) {
                    Some(value) if value.is_finite() => values.push(value),
                    Some(_) => return Err(self.fault(row, column, "is not a finite number")),
                    None => return Err(self.fault(row, column, self.why_not(row, column, marks))),
                }
            }
            Ok(true)
        })?;
        Ok(values)
    }

    fn why_not(&self, row: &Row, column: usize, marks: Marks) -> &'static str {
        match (number::is_number(row.cell(column)), marks) {
            (true, Marks::Point | Marks::Comma) => "has another decimal mark than the rest",
            (true, _) => {
                "could have a decimal mark or a thousands separator; \
                 save the table with commas between cells, and numbers like 1234.5"
            }
            _ if self.is_text(column) => {
                "is not a number; remove the column, or name it with --label-column or \
                 --ignore-columns in a command that has those flags"
            }
            _ => "is not a number",
        }
    }

    fn labels(&self, column: usize) -> Result<Labels> {
        let (mut names, numeric) = (Vec::new(), self.cells(column).all(number::is_number));
        self.scan(|row| {
            let cell = row.cell(column);
            if cell.is_empty() || numeric && cell.eq_ignore_ascii_case("nan") {
                return Err(self.fault(row, column, "is not a class; every row needs a label"));
            }
            if cell.contains(['\n', '\r']) {
                return Err(self.fault(row, column, "has a line break; is a quote not closed?"));
            }
            // 3.0 and 3,0 are class 3, but 007 stays as it is written.
            let marked = numeric && cell.contains(['.', ',', 'e', 'E']);
            let value = marked.then(|| cell.replace(',', ".").parse().ok()).flatten();
            let written = || if marked { cell.replace(',', ".") } else { cell.to_owned() };
            names.push(value.and_then(labels::whole).unwrap_or_else(written));
            Ok(true)
        })?;
        let labels = Labels::from_names(&names, self.path)?;
        // Above numbers, a header such as "400,410,state" differs from data by that word alone.
        let counts = labels.counts();
        let is_lone = counts[labels.indices()[0] as usize] == 1 && 4 * counts.len() <= names.len();
        require!(
            self.has_header || numeric || !is_lone,
            self.path,
            "the first row could be a header, as only it has the label {0:?}; \
             give --label-column {0:?} if it is, and else add a header",
            names[0]
        );
        self.refuse_slips(&labels, column)?;
        Ok(labels)
    }

    /// A rare "Cat" among many "cat" is a slip of the hand; "Aa" and "aa" may both be common.
    fn refuse_slips(&self, labels: &Labels, column: usize) -> Result<()> {
        let mut spellings: HashMap<String, (&String, usize)> = HashMap::new();
        for (name, count) in labels.classes().iter().zip(labels.counts()) {
            let is_summary =
                ["total", "grand total", "sum", "mean", "average"].contains(&&*text::loose(name));
            require!(
                count > 1 || !is_summary,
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
