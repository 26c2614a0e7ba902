//! What a reader took from the data, and what it passed over.

use crate::error::{printable, sample_of};
use crate::part::Part;
use deepdict_core::Shape;
use serde::Serialize;
use std::fmt;

/// Names that are kept of the things passed over for one reason.
const MOST_NAMES: usize = 8;
/// Classes that the text lists with their counts.
const MOST_SHOWN_CLASSES: usize = 12;

/// What was read, for people to check. As text it is a few lines, with no control characters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Account {
    /// The file or folder that was opened; empty for samples that came from memory.
    pub path: String,
    /// The part, if the data comes in parts.
    pub part: Option<Part>,
    /// The number of samples.
    pub samples: usize,
    /// The shape of each.
    pub shape: Shape,
    /// The TIFF files whose pages became a sample each.
    pub stacks: usize,
    /// The classes; none if there are no labels, or they were not read.
    pub classes: Vec<ClassCount>,
    /// A table's column of labels.
    pub label_column: Option<String>,
    /// The names of a table's feature columns, if it has a header.
    pub features: Option<Vec<String>>,
    /// Columns, arrays, files and folders that were left out.
    pub passed_over: Vec<PassedOver>,
}

/// A class and its size.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ClassCount {
    /// The class's name.
    pub name: String,
    /// The samples that have it.
    pub samples: usize,
}

/// All that was left out for one reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct PassedOver {
    /// Why.
    pub reason: Reason,
    /// How many.
    pub count: usize,
    /// The names of the first eight.
    pub names: Vec<String>,
}

/// Why something was left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Reason {
    /// A column that numbers the rows, by its name or by its values.
    RowCounter,
    /// A column that was taken for labels where none were wanted.
    LabelColumn,
    /// A column in [`Recipe::ignore_columns`](crate::Recipe::ignore_columns).
    IgnoredColumn,
    /// A column that the training data did not have as a feature.
    UnusedColumn,
    /// An archive's array that holds neither the samples nor their labels.
    OtherArray,
    /// An image in a format that cannot be read.
    UnreadableFormat,
    /// An image beside the class folders.
    NoClass,
    /// Images beside the training and test parts.
    NoPart,
    /// A file of another kind than the samples.
    OtherFile,
}

impl fmt::Display for PassedOver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (noun, why) = match self.reason {
            Reason::RowCounter => ("column", "numbering the rows"),
            Reason::LabelColumn => ("column", "holding labels"),
            Reason::IgnoredColumn => ("column", "as asked"),
            Reason::UnusedColumn => ("column", "not among the training features"),
            Reason::OtherArray => ("array", "holding neither samples nor labels"),
            Reason::UnreadableFormat => ("image", "in an unsupported format"),
            Reason::NoClass => ("image", "in no class folder"),
            Reason::NoPart => ("item", "in neither the training nor the test part"),
            Reason::OtherFile => ("file", "holding no sample"),
        };
        let names: Vec<String> =
            self.names.iter().take(3).map(|name| format!("{name:?}")).collect();
        let more = if self.count > names.len() { ", …" } else { "" };
        write!(f, "{} {why}: {}{more}", counted(self.count, noun), names.join(", "))
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Collects what is passed over.
#[derive(Clone, Debug, Default)]
pub(crate) struct Omissions(pub Vec<PassedOver>);

impl Omissions {
    pub fn add(&mut self, reason: Reason, name: impl fmt::Display) {
        let place = self.0.iter().position(|group| group.reason == reason).unwrap_or_else(|| {
            self.0.push(PassedOver { reason, count: 0, names: Vec::new() });
            self.0.len() - 1
        });
        let group = &mut self.0[place];
        group.count += 1;
        if group.count <= MOST_NAMES {
            group.names.push(name.to_string());
        }
    }
}

impl Account {
    /// A line for each omission that the caller did not ask for and might not expect.
    pub fn notes(&self) -> Vec<String> {
        use Reason::{IgnoredColumn, OtherArray, OtherFile, UnusedColumn};
        let expected = [IgnoredColumn, UnusedColumn, OtherArray, OtherFile];
        let others = self.passed_over.iter().filter(|group| !expected.contains(&group.reason));
        others.map(|group| format!("passed over {group}")).collect()
    }
}

impl fmt::Display for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = match self.shape.positions() {
            1 => counted(self.shape.size(), "feature"),
            _ => self.shape.to_string(),
        };
        write!(f, "Read {} of {size}", counted(self.samples, "sample"))?;
        match self.part {
            _ if self.path.is_empty() => {}
            Some(part) => write!(f, " from the {part} part of {}", printable(&self.path))?,
            None => write!(f, " from {}", printable(&self.path))?,
        }
        if self.stacks > 0 {
            write!(f, "\n  Each page of {} is a sample", counted(self.stacks, "TIFF stack"))?;
        }
        if let Some(features) = &self.features {
            write!(f, "\n  Features: {}", sample_of(features))?;
        }
        if !self.classes.is_empty() {
            if let Some(name) = &self.label_column {
                write!(f, "\n  Labels: column {name:?}")?;
            }
            let (shown, rest) = self.classes.split_at(self.classes.len().min(MOST_SHOWN_CLASSES));
            let entry = |class: &ClassCount| format!("{:?} ({})", class.name, class.samples);
            write!(f, "\n  Classes: {}", shown.iter().map(entry).collect::<Vec<_>>().join(", "))?;
            let sizes = || rest.iter().map(|class| class.samples);
            if let Some((least, most)) = sizes().min().zip(sizes().max()) {
                write!(f, ", and {} more of {least} to {most} samples", rest.len())?;
            }
        }
        self.passed_over.iter().try_for_each(|group| write!(f, "\n  Passed over {group}"))
    }
}
