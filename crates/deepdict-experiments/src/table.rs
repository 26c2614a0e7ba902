//! A table's cells, and how they are written.

use crate::bench::Options;
use crate::cache::Measurement;
use crate::tables::Experiment;
use serde::Serialize;
use serde_json::json;

/// What a table's figures are.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Accuracy,
    Error,
}

/// One figure of ours beside the paper's, in percent.
#[derive(Serialize)]
struct Cell {
    row: String,
    column: String,
    paper: Option<f64>,
    measured: Option<f64>,
    /// The standard deviation over splits, where there are several.
    spread: Option<f64>,
    seconds: Option<f64>,
    /// Whether we have no implementation, and only repeat the paper.
    quoted: bool,
}

/// Measured cells, with what a reader must know about them.
pub struct Table {
    unit: Unit,
    cells: Vec<Cell>,
    data: Vec<String>,
    notes: Vec<String>,
}

impl Table {
    pub fn new(unit: Unit) -> Self {
        Self { unit, cells: Vec::new(), data: Vec::new(), notes: Vec::new() }
    }

    /// Adds the mean of the measurements; it is left blank if any is missing.
    /// Columns named "METHOD, GROUP" are shown in one grid for each group.
    pub fn add(
        &mut self,
        row: &str,
        column: &str,
        paper: Option<f64>,
        runs: &[Option<Measurement>],
    ) {
        let all: Option<Vec<Measurement>> = runs.iter().copied().collect();
        let all = all.filter(|all| !all.is_empty());
        let count = runs.len() as f64;
        let mean = |all: &Vec<Measurement>| all.iter().map(|run| run.accuracy).sum::<f64>() / count;
        let spread = all.as_ref().filter(|all| all.len() > 1).map(|all| {
            let squares: f64 = all.iter().map(|run| (run.accuracy - mean(all)).powi(2)).sum();
            100.0 * (squares / (count - 1.0)).sqrt()
        });
        let share = all
            .as_ref()
            .map(mean)
            .map(|right| if self.unit == Unit::Error { 1.0 - right } else { right });
        self.cells.push(Cell {
            row: row.into(),
            column: column.into(),
            paper,
            measured: share.map(|share| (1e8 * share).round() / 1e6),
            spread,
            seconds: all.map(|all| all.iter().map(|run| run.seconds).sum()),
            quoted: runs.is_empty(),
        });
    }

    /// Adds a figure that only the paper measured.
    pub fn quote(&mut self, row: &str, column: &str, paper: f64) {
        self.add(row, column, Some(paper), &[]);
    }

    /// Says what data was used.
    pub fn used(&mut self, data: String) {
        self.data.push(data);
    }

    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    /// The table as Markdown, and as JSON.
    pub fn render(&self, experiment: &Experiment, options: &Options) -> (String, String) {
        let (budget, hardware) = (options.budget.pick("smoke", "quick", "full"), hardware());
        let scored_on = if options.validate { "validation" } else { "test" };
        let unit = if self.unit == Unit::Error { "error" } else { "accuracy" };
        let mut text = format!("# {}: {}\n\n", experiment.name, experiment.title);
        text += &format!(
            "Percent {unit} on {scored_on} data. Budget `{budget}`, seed {}, {hardware}.\n",
            options.seed
        );
        text += &self.grids();
        for (heading, items) in [("Data", &self.data), ("Notes", &self.notes)] {
            text += &format!("\n{heading}:\n\n");
            items.iter().for_each(|item| text += &format!("- {item}\n"));
        }
        let json = json!({
            "name": experiment.name,
            "unit": format!("percent {unit}"),
            "budget": options.budget,
            "scored_on": scored_on,
            "seed": options.seed,
            "hardware": hardware,
            "data": self.data,
            "cells": self.cells,
            "notes": self.notes,
        });
        (text + "\n", format!("{json}\n"))
    }

    fn grids(&self) -> String {
        let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let head = |titles: Vec<String>| {
            format!("\n{}|---|{}\n", line(titles.clone()), "---:|".repeat(titles.len() - 1))
        };
        if self.cells.iter().all(|cell| cell.column == self.cells[0].column) {
            let rows = self.cells.iter().map(|cell| {
                let [paper, seconds] = [cell.paper, cell.seconds.map(f64::ceil)]
                    .map(|value| value.map(|value| value.to_string()).unwrap_or_default());
                line(vec![cell.row.clone(), cell.ours(), paper, seconds])
            });
            return head(["Method", "Ours", "Paper (quoted)", "Seconds"].map(String::from).into())
                + &rows.collect::<String>();
        }
        let mut text = String::from("The paper's figures are quoted in brackets.\n");
        for group in distinct(self.cells.iter().map(|cell| cell.heading().1)) {
            let cells = || self.cells.iter().filter(move |cell| cell.heading().1 == group);
            let methods = distinct(cells().map(|cell| cell.heading().0));
            text += &head([group].into_iter().chain(methods).map(String::from).collect());
            for row in distinct(cells().map(|cell| cell.row.as_str())) {
                let figures = cells().filter(|cell| cell.row == row).map(|cell| {
                    cell.ours() + &cell.paper.map(|paper| format!(" ({paper})")).unwrap_or_default()
                });
                text += &line([row.to_owned()].into_iter().chain(figures).collect());
            }
        }
        text
    }
}

impl Cell {
    fn heading(&self) -> (&str, &str) {
        self.column.split_once(", ").unwrap_or((&self.column, ""))
    }

    fn ours(&self) -> String {
        match (self.measured, self.spread) {
            (Some(mean), Some(spread)) => format!("{mean:.2} ± {spread:.2}"),
            (Some(figure), None) => format!("{figure:.2}"),
            (None, _) if self.quoted => "quoted only".into(),
            (None, _) => "not run".into(),
        }
    }
}

/// The items in order of their first appearance.
fn distinct<'a>(items: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = std::collections::HashSet::new();
    items.filter(|item| seen.insert(*item)).collect()
}

fn hardware() -> String {
    let listing = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = listing.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    let bits = 32 * deepdict_core::simd::width::<f32>();
    let processor = model.map_or(std::env::consts::ARCH, |(_, name)| name);
    format!("{processor} with {bits}-bit vectors, threads: {}", rayon::current_num_threads())
}
