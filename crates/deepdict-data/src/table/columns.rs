//! Decides which columns of a table are features, and which holds the labels.

use super::header::is_label_name;
use super::layout::Table;
use crate::error::{invalid, require, sample_of};
use crate::{LabelUse, Recipe, Result, text};
use std::collections::HashSet;

/// Row numbers would give the class away, in a table that is sorted by class.
const INDEX_NAMES: [&str; 4] = ["", "id", "index", "unnamed: 0"];

pub struct Columns {
    pub features: Vec<usize>,
    pub label: Option<usize>,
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

    /// The columns but those that are empty and unnamed, or that only number the rows.
    pub fn data_columns(&self) -> Vec<usize> {
        let is_index = |at: usize| match text::loose(&self.names[at]).as_str() {
            "" => at == 0 || self.cells(at).next().is_none(),
            name => INDEX_NAMES.contains(&name),
        };
        (0..self.names.len()).filter(|&at| !is_index(at)).collect()
    }

    /// The one column with a usual name for labels; or else the one column of text, or `y`.
    pub fn usual_label(&self, among: &[usize]) -> Option<usize> {
        let only = |fits: &dyn Fn(usize) -> bool| {
            let mut found = among.iter().copied().filter(|&at| fits(at));
            found.next().filter(|_| found.next().is_none())
        };
        let named = |name: &str| among.iter().any(|&at| text::loose(&self.names[at]) == name);
        if among.iter().any(|&at| is_label_name(&self.names[at])) {
            return only(&|at| is_label_name(&self.names[at]));
        }
        // Beside x, y is a coordinate.
        only(&|at| self.is_text(at))
            .or_else(|| only(&|at| text::loose(&self.names[at]) == "y").filter(|_| !named("x")))
    }

    pub fn columns(&self, recipe: &Recipe, need: LabelUse) -> Result<Columns> {
        let mut seen = HashSet::new();
        if let Some(name) = self.names.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
            return Err(invalid(self.path, format!("two columns are called {name:?}")));
        }
        let all_features = recipe.shape.is_some_and(|shape| shape.size() == self.names.len());
        if !self.has_header
            && recipe.columns.is_none()
            && all_features
            && need != LabelUse::Required
        {
            return Ok(Columns { features: (0..self.names.len()).collect(), label: None });
        }
        // Once a model is trained, data may come without its labels.
        let is_trained = recipe.scale.is_some();
        let may_lack = is_trained && need != LabelUse::Required;
        let named = recipe.label_column.as_ref().map(|name| self.column(name));
        let mut label = named.filter(|found| found.is_ok() || !may_lack).transpose()?;
        let mut rest = self.data_columns();
        for name in &recipe.ignore_columns {
            match self.column(name) {
                Ok(ignored) => rest.retain(|&at| at != ignored),
                Err(error) if !is_trained => return Err(error),
                Err(_) => {}
            }
        }
        let known = recipe.columns.as_deref().map(|names| self.named(names)).transpose()?;
        let taken: HashSet<&usize> = known.iter().flatten().collect();
        rest.retain(|at| !taken.contains(at));
        if recipe.label_column.is_none() {
            label = self.usual_label(&rest);
        }
        require!(
            label.is_some() || need != LabelUse::Required,
            self.path,
            "cannot tell which column holds the labels; name it with --label-column: one of {}",
            sample_of(&self.names)
        );
        rest.retain(|&at| Some(at) != label);
        let features = known.unwrap_or(rest);
        require!(!features.is_empty(), self.path, "the table has no column of numbers");
        Ok(Columns { features, label })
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
