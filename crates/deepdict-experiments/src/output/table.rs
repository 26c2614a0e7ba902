//! A table's cells, and their grids in Markdown.

use serde::{Deserialize, Serialize};

/// One method's result on one split.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Measurement {
    /// From 0 to 1.
    pub accuracy: f64,
    /// What it took to train, or to train and score.
    pub seconds: f64,
}

/// What a table's figures are.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    /// Percent right.
    Accuracy,
    /// Percent wrong.
    Error,
    /// A share of the images, from 0 to 1.
    Share,
    /// Anything else, with its name.
    Named(&'static str),
}

impl Unit {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Accuracy => "percent accuracy",
            Self::Error => "percent error",
            Self::Share => "share of images",
            Self::Named(name) => name,
        }
    }

    /// A sentence that opens the page.
    pub(super) fn heading(self, scored_on: &str) -> String {
        let (first, rest) = self.name().split_at(1);
        match self {
            Self::Named(_) => format!("{}{rest}. ", first.to_uppercase()),
            _ => format!("{}{rest} on {scored_on} data. ", first.to_uppercase()),
        }
    }

    fn decimals(self) -> usize {
        if matches!(self, Self::Accuracy | Self::Error) { 2 } else { 3 }
    }
}

/// One figure of ours beside the paper's.
#[derive(Clone, Serialize, Deserialize)]
pub struct Cell {
    pub row: String,
    pub column: String,
    pub paper: Option<f64>,
    pub measured: Option<f64>,
    /// The standard deviation over splits, where there are several.
    spread: Option<f64>,
    seconds: Option<f64>,
    /// Of a network's training, in the tables whose cells differ in that.
    pub epochs: Option<usize>,
    /// The seed and hardware of an earlier run, if the figure is that run's.
    pub recorded: Option<String>,
    /// Whether we have no implementation, and only repeat the paper.
    quoted: bool,
}

/// Cells in order. Columns named "METHOD, GROUP" are shown in one grid for each group.
pub struct Table {
    pub(super) unit: Unit,
    cells: Vec<Cell>,
}

impl Table {
    pub(super) fn new(unit: Unit) -> Self {
        Self { unit, cells: Vec::new() }
    }

    /// Adds a figure in the table's unit; none means that it was not run.
    pub fn put(
        &mut self,
        row: &str,
        column: &str,
        paper: Option<f64>,
        measured: Option<f64>,
    ) -> &mut Cell {
        let (row, column) = (row.into(), column.into());
        let measured = measured.map(|value| (1e6 * value).round() / 1e6);
        self.cells.push_mut(Cell {
            row,
            column,
            paper,
            measured,
            spread: None,
            seconds: None,
            epochs: None,
            recorded: None,
            quoted: false,
        })
    }

    /// Adds the mean of the accuracies; it is left blank if any is missing.
    pub fn add(
        &mut self,
        row: &str,
        column: &str,
        paper: Option<f64>,
        runs: &[Option<Measurement>],
    ) -> &mut Cell {
        let Some(runs) = runs.iter().copied().collect::<Option<Vec<_>>>() else {
            return self.put(row, column, paper, None);
        };
        let count = runs.len() as f64;
        let mean = runs.iter().map(|run| run.accuracy).sum::<f64>() / count;
        let squares: f64 = runs.iter().map(|run| (run.accuracy - mean).powi(2)).sum();
        let share = if self.unit == Unit::Error { 1.0 - mean } else { mean };
        let cell = self.put(row, column, paper, Some(100.0 * share));
        cell.spread = (runs.len() > 1).then(|| 100.0 * (squares / (count - 1.0)).sqrt());
        cell.seconds = Some(runs.iter().map(|run| run.seconds).sum());
        cell
    }

    /// Adds a figure that only the paper measured.
    pub fn quote(&mut self, row: &str, column: &str, paper: f64) {
        self.put(row, column, Some(paper), None).quoted = true;
    }

    pub fn cells(&self) -> &[Cell] {
        &self.cells
    }

    pub fn cell(&self, row: &str, column: &str) -> Option<&Cell> {
        self.cells.iter().find(|cell| cell.is_at(row, column))
    }

    /// Our figure in a cell, if it was measured.
    pub fn measured(&self, row: &str, column: &str) -> Option<f64> {
        self.cell(row, column)?.measured
    }

    /// Puts each of these cells in its place, if that was not run.
    pub fn fill_blanks(&mut self, others: Vec<Cell>) {
        for other in others {
            let mut blanks = self.cells.iter_mut().filter(|cell| cell.measured.is_none());
            if let Some(blank) = blanks.find(|cell| cell.is_at(&other.row, &other.column)) {
                *blank = other;
            }
        }
    }

    pub(super) fn grids(&self) -> String {
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let head = |titles: Vec<String>| {
            format!("\n{}|---|{}\n", line(titles.clone()), "---:|".repeat(titles.len() - 1))
        };
        let decimals = self.unit.decimals();
        if self.cells.is_empty() {
            return String::new();
        }
        if self.cells.iter().all(|cell| cell.column == self.cells[0].column) {
            let rows = self.cells.iter().map(|cell| {
                let paper = cell.paper.map(|value| value.to_string()).unwrap_or_default();
                line(vec![cell.row.clone(), cell.ours(decimals), paper])
            });
            return head(["Method", "Ours", "Paper (quoted)"].map(String::from).into())
                + &rows.collect::<String>();
        }
        let mut text = String::new();
        if self.cells.iter().any(|cell| cell.paper.is_some()) {
            text += "The paper's figures are quoted in brackets.\n";
        }
        for group in distinct(self.cells.iter().map(|cell| cell.heading().1)) {
            let cells = || self.cells.iter().filter(move |cell| cell.heading().1 == group);
            let methods = distinct(cells().map(|cell| cell.heading().0));
            text += &head([group].iter().chain(&methods).map(|&title| title.into()).collect());
            for row in distinct(cells().map(|cell| cell.row.as_str())) {
                let figures = methods.iter().map(|&method| {
                    let cell = cells().find(|cell| cell.row == row && cell.heading().0 == method);
                    cell.map_or(String::new(), |cell| cell.beside_paper(decimals))
                });
                text += &line([row.to_owned()].into_iter().chain(figures).collect());
            }
        }
        text
    }
}

impl Cell {
    /// The cell as a record keeps it. One that came from a record keeps its own origin.
    pub fn recorded_at(&self, origin: &str) -> Self {
        Self { recorded: self.recorded.clone().or(Some(origin.into())), ..self.clone() }
    }

    /// How long its network trained, in words.
    pub(super) fn training(&self) -> Option<String> {
        let Self { row, column, recorded, .. } = self;
        let (epochs, minutes) = (self.epochs?, self.seconds? / 60.0);
        let origin = recorded.as_ref().map(|origin| format!(" (recorded at {origin})"));
        let origin = origin.unwrap_or_default();
        Some(format!(
            "{row} / {column}: {epochs} epochs, whose steps took {minutes:.0} min{origin}."
        ))
    }

    fn is_at(&self, row: &str, column: &str) -> bool {
        self.row == row && self.column == column
    }

    fn heading(&self) -> (&str, &str) {
        self.column.split_once(", ").unwrap_or((&self.column, ""))
    }

    fn ours(&self, decimals: usize) -> String {
        let mark = if self.recorded.is_some() { ", recorded" } else { "" };
        match (self.measured, self.spread) {
            (Some(mean), Some(spread)) => format!("{mean:.decimals$} ± {spread:.decimals$}{mark}"),
            (Some(figure), None) => format!("{figure:.decimals$}{mark}"),
            (None, _) if self.quoted => "quoted only".into(),
            (None, _) => "not run".into(),
        }
    }

    fn beside_paper(&self, decimals: usize) -> String {
        self.ours(decimals) + &self.paper.map(|paper| format!(" ({paper})")).unwrap_or_default()
    }
}

/// The items in order of their first appearance.
fn distinct<'a>(items: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = std::collections::HashSet::new();
    items.filter(|item| seen.insert(*item)).collect()
}
