//! What an experiment found, and how it is written.

mod claim;
mod plot;
pub mod report;
mod sheet;
mod table;

pub use claim::{Claim, Verdict};
pub use plot::{Plot, Stroke};
pub use sheet::Sheet;
pub use table::{Cell, Measurement, Table, Unit};

use crate::options::{Budget, Options};
use anyhow::{Context, Result};
use deepdict_core::files;
use serde_json::json;
use std::io::Write;
use std::path::Path;

/// What a table or figure of a paper is called.
#[derive(Clone, Copy)]
pub struct Heading {
    /// As typed, and as its files start.
    pub name: &'static str,
    pub title: &'static str,
}

/// An SVG file that an experiment's page shows.
struct Figure {
    title: String,
    svg: String,
    /// Whether it shows images of a data set that may not be passed on.
    restricted: bool,
}

/// Measured cells, with their figures and what a reader must know about them.
pub struct Outcome {
    pub table: Table,
    figures: Vec<Figure>,
    data: Vec<String>,
    notes: Vec<String>,
    claims: Vec<Claim>,
}

impl Outcome {
    pub fn new(unit: Unit) -> Self {
        let (figures, data, notes, claims) = Default::default();
        Self { table: Table::new(unit), figures, data, notes, claims }
    }

    /// Says what data, or what model, was used.
    pub fn used(&mut self, data: String) {
        self.data.push(data);
    }

    /// Says how long the network of each cell trained.
    pub fn list_trainings(&mut self) {
        self.data.extend(self.table.cells().iter().filter_map(Cell::training));
    }

    pub fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    /// Judges something that the paper says.
    pub fn claim(&mut self, text: &str, verdict: Verdict, evidence: impl Into<String>) {
        self.claims.push(Claim { text: text.into(), verdict, evidence: evidence.into() });
    }

    /// A verdict with its evidence; none if the cells that it needs were not run.
    pub fn claim_if_run(&mut self, text: &str, judged: Option<(Verdict, String)>) {
        let (verdict, evidence) = judged.unwrap_or((Verdict::NotTested, "Not run.".into()));
        self.claim(text, verdict, evidence);
    }

    /// Draws a plot, whose points also become cells.
    pub fn plot(&mut self, plot: &Plot) -> Result<()> {
        for (row, column, value) in plot.cells() {
            self.table.put(&row, &column, None, Some(value));
        }
        self.figures.push(Figure {
            title: plot.title.clone(),
            svg: plot.draw()?,
            restricted: false,
        });
        Ok(())
    }

    pub fn sheet(&mut self, sheet: &Sheet, restricted: bool) -> Result<()> {
        self.figures.push(Figure { title: sheet.title.clone(), svg: sheet.draw()?, restricted });
        Ok(())
    }

    /// Writes `NAME.md`, `NAME.json` and the figures, and gives the first two.
    pub fn save(
        mut self,
        heading: Heading,
        options: &Options,
        hardware: &str,
    ) -> Result<[String; 2]> {
        let Heading { name, title } = heading;
        let scored_on = if options.validate { "validation" } else { "test" };
        if options.budget == Budget::Smoke {
            for claim in &mut self.claims {
                claim.verdict = Verdict::NotTested;
                claim.evidence = "A smoke run shows only that the code runs.".into();
            }
        }
        let mut text = format!("# {name}: {title}\n\n");
        text += &self.table.unit.heading(scored_on);
        text += &format!("Budget `{}`, seed {}, {hardware}.\n", options.budget, options.seed);
        let mut figures = Vec::new();
        for (number, figure) in (1..).zip(&self.figures) {
            let file = format!("{name}-{number}.svg");
            write(&options.output.join(&file), &figure.svg)?;
            text += &format!("\n![{}]({file})\n", figure.title);
            figures.push(json!({ "file": file, "restricted": figure.restricted }));
        }
        if figures.is_empty() {
            text += &self.table.grids();
        }
        for (heading, items) in [("Data", &self.data), ("Notes", &self.notes)] {
            if !items.is_empty() {
                text += &format!("\n{heading}:\n\n");
                items.iter().for_each(|item| text += &format!("- {item}\n"));
            }
        }
        let json = json!({
            "name": name,
            "unit": self.table.unit.name(),
            "budget": options.budget,
            "scored_on": scored_on,
            "seed": options.seed,
            "hardware": hardware,
            "data": self.data,
            "cells": self.table.cells(),
            "figures": figures,
            "claims": self.claims,
            "notes": self.notes,
        });
        let texts = [text + "\n", format!("{json}\n")];
        for (extension, text) in ["md", "json"].into_iter().zip(&texts) {
            write(&options.output.join(format!("{name}.{extension}")), text)?;
        }
        Ok(texts)
    }
}

/// Replaces a file, which stays as it was on any failure.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    files::replace(path, |file| file.write_all(contents.as_ref()))
        .with_context(|| path.display().to_string())
}

/// A file's bytes as an address that needs no file.
fn data_address(media_type: &str, bytes: &[u8]) -> String {
    use base64::Engine;
    format!("data:{media_type};base64,{}", base64::prelude::BASE64_STANDARD.encode(bytes))
}
