//! Tells a table's header from the titles above it and the data below it.

use super::number::is_number;
use crate::error::{Result, invalid, require};
use crate::recipe::Recipe;
use crate::text;
use std::collections::HashSet;
use std::path::Path;

const LABEL_NAMES: [&str; 6] = ["label", "labels", "class", "target", "category", "species"];
const INDEX_NAMES: [&str; 3] = ["id", "index", "unnamed: 0"];
/// A row that counts 0, 1, 2… this far, above fractions, is the header that pandas writes.
const SHORTEST_COUNTER: usize = 8;

pub fn is_label_name(name: &str) -> bool {
    LABEL_NAMES.contains(&text::loose(name).as_str())
}

pub fn is_index_name(name: &str) -> bool {
    INDEX_NAMES.contains(&text::loose(name).as_str())
}

pub fn numbers_in(row: &[String]) -> usize {
    row.iter().filter(|cell| is_number(cell)).count()
}

pub fn filled(row: &[String]) -> usize {
    row.iter().filter(|cell| !cell.is_empty()).count()
}

pub fn filled_cells(rows: &[Vec<String>], column: usize) -> impl Iterator<Item = &str> {
    rows.iter().filter_map(move |row| row.get(column)).map(String::as_str).filter(|c| !c.is_empty())
}

fn is_data(row: &[String]) -> bool {
    filled(row) > 1 && 2 * numbers_in(row) > filled(row)
}

/// Counts the comments that `rows` start with, and says whether a header that is a comment follows
/// them, as NumPy writes it. If `are_words`, the rows were split at spaces.
pub fn uncomment(rows: &mut [Vec<String>], are_words: bool) -> (usize, bool) {
    let is_comment = |row: &Vec<String>| row[0].starts_with("# ") || are_words && row[0] == "#";
    let comments = rows.iter().take_while(|row| is_comment(row)).count();
    let ([.., last], [next, ..]) = rows.split_at_mut(comments) else { return (0, false) };
    let has_own_header = numbers_in(next) == 0 && next.len() > 1
        || is_label_name(&next[next.len() - 1]) && !is_data(next);
    let names = last.len() - usize::from(last[0] == "#");
    if has_own_header || last.len() == 1 && next.len() > 1 {
        (comments, false)
    } else if names == next.len() {
        last.drain(..last.len() - names);
        (comments - 1, true)
    } else {
        // Between spaces, "#" may be a column's name or a class. Other rows are judged as titles.
        let is_remark = are_words && last.len() != next.len();
        (if is_remark { comments } else { 0 }, false)
    }
}

/// Gives an empty name to the row names that R's `write.table` puts before each row, unheaded.
pub fn head_row_names(rows: &mut [Vec<String>], are_quoted: bool) {
    let Some(start @ 1..) = rows.iter().position(|row| row.len() > 1 && numbers_in(row) > 0) else {
        return;
    };
    let ([.., names], below) = rows.split_at_mut(start) else { return };
    let is_one_short = below.iter().all(|row| row.len() == names.len() + 1);
    let firsts: HashSet<&str> = filled_cells(below, 0).collect();
    let count = below.iter().zip(1..).all(|(row, number)| row[0].parse() == Ok(number));
    let are_names = are_quoted || count || !firsts.iter().any(|cell| is_number(cell));
    let is_headed = names[0].is_empty() || is_index_name(&names[0]);
    let is_header_below = below[0].iter().any(|cell| is_label_name(cell) || is_index_name(cell));
    if is_one_short && are_names && firsts.len() == below.len() && !is_headed && !is_header_below {
        names.insert(0, String::new());
    }
}

/// The first row of the table among the non-empty `rows`, and whether it is a header.
///
/// The names in `recipe` tell a header whose other names are numbers, such as wavelengths.
pub fn find(rows: &[Vec<String>], recipe: &Recipe, path: &Path) -> Result<(usize, bool)> {
    let asked = recipe.label_column.as_deref().filter(|name| !is_number(name)).map(text::loose);
    let is_label = |name: &str| is_label_name(name) || asked == Some(text::loose(name));
    let mut widths: Vec<usize> = rows.iter().map(|row| filled(row)).collect();
    let usual = *widths.select_nth_unstable(rows.len() / 2).1;
    // Titles and export details are narrower than the table. An index column has no name.
    let is_wide = |row: &Vec<String>| filled(row) + usize::from(row[0].is_empty()) >= usual;
    let mut start = rows.iter().position(|row| is_wide(row) || is_data(row)).unwrap_or(0);
    // In a narrow table they can be as wide, so look on for the name of the label column.
    let mut above_data = rows[start..].iter().take_while(|row| !is_data(row)).take(10);
    start +=
        above_data.position(|row| is_wide(row) && row.iter().any(|c| is_label(c))).unwrap_or(0);

    let (first, below) = (&rows[start], &rows[start + 1..]);
    // "target" also occurs as a class.
    let heads = |at: usize| is_label(&first[at]) && filled_cells(below, at).all(|c| c != first[at]);
    let places = text::Places::of(first);
    let is_known =
        recipe.columns.as_ref().is_some_and(|all| all.iter().all(|c| places.find(c).is_some()));
    if is_known || (0..first.len()).any(heads) || names_numbers(first, below) {
        return Ok((start, true));
    }
    if first.len() > 1 && first.iter().zip(0..).all(|(cell, at)| cell.parse() == Ok(at)) {
        let fractions = below.iter().flatten().any(|cell| cell.contains(['.', ',']));
        require!(
            fractions && first.len() >= SHORTEST_COUNTER,
            path,
            "the first row, which counts from 0, could be a header or data; \
             start the file with a row of column names that are not numbers"
        );
        return Ok((start, true));
    }
    if let Some(names) = rows[..start].iter().rfind(|row| filled(row) > 1 && numbers_in(row) == 0) {
        let (names, cells) = (filled(names), first.len());
        let advice = "name every column, and quote or avoid decimal commas between commas";
        let problem = format!("the header has {names} names, but the rows have {cells} cells");
        return Err(invalid(path, format!("{problem}; {advice}")));
    }
    Ok((start, false))
}

/// Whether `first` has text over most columns of numbers, or a nameless index before a counter.
fn names_numbers(first: &[String], below: &[Vec<String>]) -> bool {
    if below.is_empty() {
        return numbers_in(first) == 0;
    }
    let numeric = (0..first.len()).filter(|&at| filled_cells(below, at).any(is_number));
    let (numbers, words): (Vec<usize>, Vec<usize>) = numeric.partition(|&at| is_number(&first[at]));
    let named = words.iter().filter(|&&at| !first[at].is_empty()).count();
    let counts = first[0].is_empty() && first.get(1).is_some_and(|cell| cell == "0");
    counts || named > 0 && named >= numbers.len()
}
