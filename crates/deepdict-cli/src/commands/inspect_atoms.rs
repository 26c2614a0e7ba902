//! `deepdict inspect`, for a dictionary

use super::inspect::Inspect;
use crate::context::Context;
use crate::report::{Report, aligned, percent};
use anyhow::{Context as _, Result, ensure};
use deepdict::DeviceKind;
use deepdict::signals::{self, Inspection};
use serde_json::{Value, json};
use std::cmp::Reverse;

/// The text shows only so many atoms. The JSON and the table have them all.
const MOST_SHOWN: usize = 20;

impl Inspect {
    pub(super) fn run_on_dictionary(self, context: &Context) -> Result<Report> {
        ensure!(context.device == DeviceKind::Cpu, "a dictionary is inspected only on the CPU");
        let mut inspect = signals::Inspect::new(&self.model).output(self.output.clone());
        if let Some(data) = &self.data {
            let lacking =
                "a dictionary needs a coder for the data, such as --coder omp --nonzeros 8";
            let coder = self.coder.context(lacking)?.coder()?;
            let files = self.part.apply(context.files(data)).limit(self.limit.map(usize::from));
            let top = self.top.unwrap_or(signals::Inspect::DEFAULT_TOP);
            inspect = inspect.data(files, coder).top(top).missing(self.missing);
        }
        let found = inspect.run(&mut context.progress())?;
        let (atoms, features) = (found.nearest.len(), found.features);
        let centred = if found.centred { ", with a mean" } else { "" };
        let mut report = Report::new(found.seconds)
            .field("features", features)
            .field("centred", found.centred)
            .line(format_args!("{atoms} atoms of {features} features{centred}"));
        if let Some(usage) = &found.usage {
            context.note_omissions(&usage.account);
            report = report
                .field("signals", usage.quality.signals)
                .field("nonzeros", usage.quality.nonzeros)
                .read("data", &usage.account)
                .quality(&usage.quality);
        }
        if context.json {
            report = report.field("atoms", Vec::from_iter((0..atoms).map(|at| object(&found, at))));
        }
        report = report.line(format_args!("\n{}", table(&found)));
        Ok(match self.output {
            Some(path) => report.line(format_args!("\nWrote all atoms to {}.", path.display())),
            None => report,
        })
    }
}

fn object(found: &Inspection, atom: usize) -> Value {
    let nearest = found.nearest[atom];
    let mut object = json!({
        "atom": atom,
        "nearest": nearest.map(|it| it.atom),
        "cosine": nearest.map(|it| it.cosine),
    });
    if let Some(usage) = &found.usage {
        let top = usage.top.of(atom);
        object["frequency"] = usage.frequencies[atom].into();
        object["top_rows"] = top.iter().map(|it| it.row).collect();
        object["top_codes"] = top.iter().map(|it| it.code).collect();
    }
    object
}

/// The most used atoms or, without data, those that are nearest to another.
fn table(found: &Inspection) -> String {
    let key = |atom: usize| match &found.usage {
        Some(usage) => usage.frequencies[atom],
        None => found.nearest[atom].map_or(0.0, |it| it.cosine.abs()),
    };
    let mut order = Vec::from_iter(0..found.nearest.len());
    // The bits of non-negative floats sort as the floats do.
    order.sort_by_key(|&atom| Reverse(key(atom).to_bits()));
    let header = ["atom", "nearest", "cosine", "frequency", "top rows"];
    let columns = if found.usage.is_some() { header.len() } else { 3 };
    let mut rows = vec![Vec::from_iter(header[..columns].iter().map(|it| it.to_string()))];
    for &atom in order.iter().take(MOST_SHOWN) {
        let mut row = vec![atom.to_string()];
        row.extend(match found.nearest[atom] {
            Some(it) => [it.atom.to_string(), format!("{:.3}", it.cosine)],
            None => ["-".into(), "-".into()],
        });
        if let Some(usage) = &found.usage {
            let top = Vec::from_iter(usage.top.of(atom).iter().map(|it| it.row.to_string()));
            row.extend([percent(usage.frequencies[atom]), top.join(" ")]);
        }
        rows.push(row);
    }
    let rest = match order.len().saturating_sub(MOST_SHOWN) {
        0 => String::new(),
        more => format!("\n... and {more} more, which --json and --output give"),
    };
    aligned(&rows) + &rest
}
