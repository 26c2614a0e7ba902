//! A command's result, as lines for people or as one JSON object.

use anyhow::{Context, Result};
use deepdict::Account;
use deepdict::signals::Quality;
use serde_json::{Map, Value};
use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::time::Instant;

#[derive(Default)]
pub struct Report {
    fields: Map<String, Value>,
    text: String,
}

impl Report {
    /// Starts a report with the `seconds` spent computing, without reading and writing files.
    pub fn new(seconds: f64) -> Self {
        Self::default().field("seconds", seconds)
    }

    /// Adds a field to the JSON object.
    pub fn field(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.fields.insert(name.into(), value.into());
        self
    }

    /// Adds a line to the text.
    pub fn line(self, line: impl Display) -> Self {
        self.verbatim(&printable_lines(line))
    }

    /// Adds a line that holds no user's text, and may hold escape codes.
    pub fn verbatim(mut self, line: &str) -> Self {
        self.text += &format!("{line}\n");
        self
    }

    /// Adds how well codes stand for their signals.
    pub fn quality(self, quality: &Quality) -> Self {
        let Quality { signals, variance_explained, nonzeros, unused_atoms, .. } = quality;
        let explained = variance_explained
            .map(|share| format!("{} of the variance explained, ", percent(share)));
        self.field("variance_explained", *variance_explained)
            .field("unused_atoms", unused_atoms.clone())
            .line(format_args!(
                "On {signals} signals: {}{nonzeros:.1} nonzeros a signal, {} atom(s) unused",
                explained.unwrap_or_default(),
                unused_atoms.len()
            ))
    }

    /// Adds what was read to the JSON object.
    pub fn read(self, name: &str, account: &Account) -> Self {
        self.field(name, serde_json::json!(account))
    }

    pub fn print(self, json: bool) -> Result<()> {
        let text = if json { format!("{}\n", Value::Object(self.fields)) } else { self.text };
        printed(std::io::stdout().write_all(text.as_bytes()))
    }
}

/// The outcome of writing to standard output.
pub fn printed(written: std::io::Result<()>) -> Result<()> {
    match written {
        // The reader, such as `head`, has all that it wants.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot print the result"),
    }
}

/// Runs `work`, and gives its result with the seconds that it took.
pub fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    (work(), start.elapsed().as_secs_f64())
}

/// A user's text with its control characters escaped, so that a terminal shows and does not obey.
pub fn printable(text: &str) -> String {
    let escaped = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    text.chars().map(escaped).collect()
}

/// Like [`printable`], but keeps the ends of lines.
pub fn printable_lines(text: impl Display) -> String {
    text.to_string().split('\n').map(printable).collect::<Vec<_>>().join("\n")
}

/// A share as a percentage with two decimals.
pub fn percent(share: f64) -> String {
    format!("{:.2}%", 100.0 * share)
}

/// Lines up rows of cells: the first column to the left, the others to the right.
pub fn aligned(rows: &[Vec<String>]) -> String {
    let width = |at: usize| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width).collect();
    let cell = |(at, text): (usize, &String)| match at {
        0 => format!("{text:<0$}", widths[at]),
        _ => format!("  {text:>0$}", widths[at]),
    };
    let lines = rows.iter().map(|row| row.iter().enumerate().map(cell).collect::<String>());
    lines.collect::<Vec<_>>().join("\n")
}

/// An error's message, in which the libraries' settings have become this command's flags.
pub fn explain(error: &anyhow::Error) -> String {
    const SETTINGS: [&str; 8] = [
        "label_column",
        "ignore_columns",
        "keep_columns",
        "labels",
        "part",
        "missing",
        "white",
        "mask",
    ];
    let mut message = format!("{error:#}");
    // A mistake in a config is about its keys.
    if !message.contains("TOML parse error") {
        for setting in SETTINGS {
            let flag = format!("--{}", setting.replace('_', "-"));
            message = message.replace(&format!("`{setting}`"), &flag);
        }
    }
    printable_lines(message)
}
