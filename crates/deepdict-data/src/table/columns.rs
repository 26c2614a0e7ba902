//! Decides which columns of a table are features, and which holds the labels.

use super::header::{is_index_name, is_label_name};
use super::layout::Table;
use super::number::Marks;
use crate::account::{Omissions, Reason};
use crate::error::{Result, invalid, require, sample_of};
use crate::recipe::Recipe;
use crate::settings::LabelUse;
use crate::text;
use std::collections::HashSet;

/// A column with more different numbers than this is not taken for a possible label.
const MOST_LIKELY_CLASSES: usize = 1000;

pub struct Columns {
    pub features: Vec<usize>,
    pub label: Option<usize>,
    pub omissions: Omissions,
}

impl Table<'_> {
    fn column(&self, name: &str) -> Result<usize> {
        self.places.find(name).ok_or_else(|| {
            let known = match self.has_header {
                true => format!("its columns are {}", sample_of(&self.names)),
                false => format!("it has no header, so its columns are 1 to {}", self.names.len()),
            };
            invalid(self.path, format!("the table has no column {name:?}; {known}"))
        })
    }

    /// The columns with these names. Once a model is trained, data may come without them.
    pub fn listed(&self, names: &[String], recipe: &Recipe) -> Result<HashSet<usize>> {
        let found = names.iter().map(|name| self.column(name));
        found.filter(|found| found.is_ok() || !recipe.is_settled()).collect()
    }

    fn is_blank(&self, column: usize) -> bool {
        self.names[column].is_empty() && self.cells(column).next().is_none()
    }

    /// Whether the name says that the column numbers the rows.
    fn is_index(&self, column: usize) -> bool {
        is_index_name(&self.names[column]) || column == 0 && self.names[0].is_empty()
    }

    pub fn data_columns(&self) -> Vec<usize> {
        (0..self.names.len()).filter(|&at| !self.is_blank(at) && !self.is_index(at)).collect()
    }

    /// The column with a usual name for labels; or else the one column of text, or `y`.
    /// The error on an unclear one ends with `advice`.
    pub fn usual_label(&self, among: &[usize], advice: &str) -> Result<Option<usize>> {
        let those = |fits: &dyn Fn(usize) -> bool| {
            Vec::from_iter(among.iter().copied().filter(|&at| fits(at)))
        };
        let unclear = |those: String| {
            invalid(self.path, format!("the labels could be in column {those}; {advice}"))
        };
        let called = |name: &str| those(&|at| text::loose(&self.names[at]) == name);
        match those(&|at| is_label_name(&self.names[at]))[..] {
            [] => {}
            [only] => return Ok(Some(only)),
            ref several => return Err(unclear(self.quoted(several))),
        }
        if let [words] = those(&|at| self.is_text(at))[..] {
            let (rivals, are_unique) = self.rivals_of(words, among)?;
            if rivals.is_empty() {
                return Ok(Some(words));
            }
            let unique = if are_unique { ", in which each value occurs only once" } else { "" };
            let (words, rivals) = (self.quoted(&[words]), self.quoted(&rivals));
            return Err(unclear(format!(
                "{words} (text{unique}) or {rivals} (whole numbers that recur)"
            )));
        }
        // Beside x, y is a coordinate.
        Ok(called("y").first().copied().filter(|_| called("x").is_empty()))
    }

    fn quoted(&self, columns: &[usize]) -> String {
        sample_of(&columns.iter().map(|&at| &self.names[at]).collect::<Vec<_>>())
    }

    /// The columns whose numbers could be classes, and whether all the text in `words` differs.
    fn rivals_of(&self, words: usize, among: &[usize]) -> Result<(Vec<usize>, bool)> {
        let others = among.iter().filter(|&&at| at != words);
        let mut seen: Vec<(usize, HashSet<i64>)> = others.map(|&at| (at, HashSet::new())).collect();
        let mut rows = 0;
        self.scan(|row| {
            seen.retain_mut(|(column, values)| {
                let cell = row.cell(*column);
                let number = Marks::Point.parse(cell).or_else(|| Marks::Comma.parse(cell));
                let whole = number.filter(|number| number.fract() == 0.0);
                values.extend(whole.map(|number| number as i64));
                (whole.is_some() || text::marks_missing(cell))
                    && values.len() <= MOST_LIKELY_CLASSES
            });
            rows += 1;
            Ok(!seen.is_empty())
        })?;
        seen.retain(|(_, values)| (2..=rows / 2).contains(&values.len()));
        let are_unique = self.cells(words).collect::<HashSet<_>>().len() == rows;
        Ok((seen.into_iter().map(|(column, _)| column).collect(), are_unique))
    }

    pub fn columns(&self, recipe: &Recipe, need: LabelUse) -> Result<Columns> {
        let (mut seen, mut omissions, width) =
            (HashSet::new(), Omissions::default(), self.names.len());
        if let Some(name) = self.names.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
            return Err(invalid(self.path, format!("two columns are called {name:?}")));
        }
        let is_bare = !self.has_header && recipe.columns.is_none() && need != LabelUse::Required;
        if is_bare && recipe.shape.is_some_and(|shape| shape.size() == width) {
            return Ok(Columns { features: (0..width).collect(), label: None, omissions });
        }
        let may_lack = recipe.is_settled() && need != LabelUse::Required;
        let named = recipe.label_column.as_ref().map(|name| self.column(name));
        let mut label = named.filter(|found| found.is_ok() || !may_lack).transpose()?;
        let ignored = self.listed(&recipe.ignore_columns, recipe)?;
        let known = recipe.columns.as_deref().map(|names| self.named(names)).transpose()?;
        let mut kept = self.listed(&recipe.keep_columns, recipe)?;
        kept.extend(known.iter().flatten());
        if recipe.label_column.is_none() && (known.is_none() || need != LabelUse::Ignored) {
            let mut open = self.data_columns();
            open.retain(|at| !ignored.contains(at) && !kept.contains(at));
            let advice =
                "name the labels with `label_column`, and leave others out with `ignore_columns`";
            label = self.usual_label(&open, advice)?;
            if let Some(label) = label.filter(|_| need == LabelUse::Ignored) {
                omissions.add(Reason::LabelColumn, &self.names[label]);
            }
        }
        require!(
            label.is_some() || need != LabelUse::Required,
            self.path,
            "cannot tell which column holds the labels; name it with `label_column`: one of {}",
            sample_of(&self.names)
        );
        let mut features = Vec::new();
        for at in (0..width).filter(|&at| Some(at) != label && !self.is_blank(at)) {
            let reason = match (ignored.contains(&at), kept.contains(&at)) {
                (true, is_kept) if !is_kept || known.is_none() => Some(Reason::IgnoredColumn),
                (_, true) => None,
                _ if known.is_some() => Some(Reason::UnusedColumn),
                _ => self.is_index(at).then_some(Reason::RowCounter),
            };
            match reason {
                Some(reason) => omissions.add(reason, &self.names[at]),
                None => features.push(at),
            }
        }
        let features = known.unwrap_or(features);
        require!(!features.is_empty(), self.path, "the table has no column of numbers");
        Ok(Columns { features, label, omissions })
    }

    fn named(&self, names: &[String]) -> Result<Vec<usize>> {
        let expected = sample_of(names);
        require!(
            self.has_header,
            self.path,
            "the table needs a header with the columns {expected}"
        );
        names.iter().map(|name| self.column(name)).collect()
    }
}
