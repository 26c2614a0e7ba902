//! Reproduces the papers' tables. `cargo xtask` runs this; it also runs alone, anywhere.

mod bench;
mod bundled;
mod cache;
mod data;
mod method;
mod sigmoid_stack;
mod table;
mod tables;

use anyhow::{Context, Result, ensure};
use bench::{Bench, Options};
use clap::Parser;
use deepdict_core::files;
use std::io::Write;
use std::process::ExitCode;
use tables::EXPERIMENTS;

/// Tasks of the deepdict project.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Measure a table of the papers, and write NAME.md and NAME.json
    Reproduce {
        /// A table's name, or "all"; without one, lists the tables
        name: Option<String>,
        #[command(flatten)]
        options: Options,
    },
}

fn main() -> ExitCode {
    let Task::Reproduce { name, options } = Task::parse();
    let Err(error) = reproduce(name.as_deref(), options) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn reproduce(name: Option<&str>, options: Options) -> Result<()> {
    let list: String =
        EXPERIMENTS.iter().map(|it| format!("  {:<15}{}\n", it.name, it.title)).collect();
    let Some(name) = name else {
        return Ok(write!(std::io::stdout(), "Name one of these, or all:\n{list}")?);
    };
    let chosen: Vec<_> = EXPERIMENTS.iter().filter(|it| name == "all" || name == it.name).collect();
    ensure!(!chosen.is_empty(), "there is no experiment called {name:?}; there are:\n{list}");
    let bench = Bench::new(options)?;
    for experiment in chosen {
        let table = (experiment.run)(&bench)?;
        let (markdown, json) = table.render(experiment, &bench.options);
        for (extension, text) in [("md", &markdown), ("json", &json)] {
            let path = bench.options.output.join(format!("{}.{extension}", experiment.name));
            files::replace(&path, |file| file.write_all(text.as_bytes()))
                .with_context(|| path.display().to_string())?;
        }
        write!(std::io::stdout(), "{}", if bench.options.json { json } else { markdown })?;
    }
    Ok(())
}
