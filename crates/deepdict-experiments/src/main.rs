//! Reproduces the papers' tables and figures. `cargo xtask` runs this; it also runs alone, anywhere.

mod bench;
mod bundled;
mod cache;
mod catalogue;
mod data;
mod designs;
mod figures;
mod method;
mod options;
mod output;
mod records;
mod robustness;
mod sigmoid_stack;
mod stored;
mod subjects;
mod tables;
mod trained;

use anyhow::{Result, ensure};
use bench::Bench;
use catalogue::{EXPERIMENTS, Experiment};
use clap::{Parser, ValueEnum};
use options::Options;
use output::Heading;
use output::report::Report;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use stored::Headline;

/// Tasks of the deepdict project.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Measure a table or figure of the papers, and write NAME.md, NAME.json and any plots
    Reproduce {
        /// An experiment's name, or "all", which also writes report.html; without one, lists them
        name: Option<String>,
        #[command(flatten)]
        options: Options,
    },
    /// Gather the results that a folder already holds into report.html
    Report {
        /// The folder that `reproduce` wrote to
        #[arg(long, value_name = "DIR", default_value = "results")]
        output: PathBuf,
        /// Also put them and their figures into this folder's results.md
        #[arg(long, value_name = "DIR")]
        docs: Option<PathBuf>,
    },
    /// Train the models that the quick budget evaluates, and write them to the --models folder
    Models {
        /// The models to write [default: all]
        names: Vec<Headline>,
        #[command(flatten)]
        options: Options,
    },
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::Reproduce { name, options } => reproduce(name.as_deref(), options),
        Task::Report { output, docs } => report(&output, docs.as_deref(), &[]),
        Task::Models { names, options } => {
            let names = if names.is_empty() { Headline::value_variants() } else { &names };
            records::check("models", &options).and_then(|()| stored::store(names, options))
        }
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn reproduce(name: Option<&str>, options: Options) -> Result<()> {
    let list: String = headings().map(|it| format!("  {:<15}{}\n", it.name, it.title)).collect();
    let Some(name) = name else {
        return Ok(write!(std::io::stdout(), "Name one of these, or all:\n{list}")?);
    };
    let mut chosen: Vec<_> =
        EXPERIMENTS.iter().filter(|it| name == "all" || name == it.heading.name).collect();
    ensure!(!chosen.is_empty(), "there is no experiment called {name:?}; there are:\n{list}");
    chosen.retain(|it| options.only.is_empty() || !it.is_figure());
    ensure!(!chosen.is_empty(), "--only picks cells of a table, and {name} is a figure");
    records::check(name, &options)?;
    let bench = Bench::new(options)?;
    let mut unavailable = Vec::new();
    for Experiment { heading, run } in chosen {
        let outcome = match run(&bench) {
            Ok(outcome) => outcome,
            Err(error) => {
                let Some(data) = lacked_data(&error).filter(|_| name == "all") else {
                    return Err(error);
                };
                eprintln!("Passing over {}: {error:#}", heading.name);
                unavailable.push((heading.name, data));
                continue;
            }
        };
        let [markdown, json] = outcome.save(*heading, &bench.options, &bench.hardware())?;
        write!(std::io::stdout(), "{}", if bench.options.json { json } else { markdown })?;
    }
    if name == "all" {
        report(&bench.options.output, None, &unavailable)?;
    }
    let names = Vec::from_iter(unavailable.iter().map(|(name, _)| *name));
    ensure!(names.is_empty(), "for lack of data, these were not run: {}", names.join(", "));
    Ok(())
}

fn headings() -> impl Iterator<Item = Heading> {
    EXPERIMENTS.iter().map(|experiment| experiment.heading)
}

/// The name of the known data set that could not be had, if that is the error.
fn lacked_data(error: &anyhow::Error) -> Option<String> {
    match error.downcast_ref()? {
        deepdict_data::Error::Unavailable { name, .. } => Some(name.clone()),
        _ => None,
    }
}

fn report(
    results: &Path,
    docs: Option<&Path>,
    unavailable: &[(&'static str, String)],
) -> Result<()> {
    let (mut report, page) = (Report::read(results, headings())?, results.join("report.html"));
    report.unavailable = unavailable.into();
    report.write_html(&page)?;
    docs.map_or(Ok(()), |docs| report.write_docs(docs))?;
    eprintln!("Wrote {}.", page.display());
    Ok(())
}
