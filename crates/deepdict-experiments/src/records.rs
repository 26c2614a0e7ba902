//! The results of cells that take hours, which stand in where a run leaves those cells blank.

use crate::bench::Bench;
use crate::options::{Budget, Options};
use crate::output::{Cell, Outcome, write};
use anyhow::{Context, Result, ensure};
use std::io::ErrorKind;
use std::path::Path;

/// The tables that have such cells.
const TABLES: [&str; 2] = ["table4", "transfer"];

/// Refuses a `--record` that could not be honoured, before hours are spent.
pub fn check(name: &str, options: &Options) -> Result<()> {
    if options.record {
        ensure!(TABLES.contains(&name), "--record is only for {}", TABLES.join(" and "));
        ensure!(
            options.budget == Budget::Full && options.is_standard(),
            "--record needs --budget full, without --epochs or --validate"
        );
    }
    Ok(())
}

impl Bench {
    /// Fills a table's blank cells from its record. With `--record`, adds the measured ones to that.
    pub fn consult_record(&self, name: &str, outcome: &mut Outcome) -> Result<()> {
        if !self.options.is_standard() {
            return Ok(());
        }
        let folder = self.options.models.join("recorded");
        let path = folder.join(format!("{name}.json"));
        let recorded = read(&path).with_context(|| path.display().to_string())?;
        outcome.table.fill_blanks(recorded);
        let cells = outcome.table.cells();
        if self.options.record {
            let origin = format!("seed {}, {}", self.options.seed, self.hardware());
            let measured = cells.iter().filter(|cell| cell.measured.is_some());
            let record = Vec::from_iter(measured.map(|cell| cell.recorded_at(&origin)));
            std::fs::create_dir_all(&folder).with_context(|| folder.display().to_string())?;
            write(&path, serde_json::to_string_pretty(&record)? + "\n")?;
        }
        if cells.iter().any(|cell| cell.recorded.is_some()) {
            outcome.note(format!(
                "A recorded figure was not measured in this run, but earlier by `cargo xtask \
                 reproduce {name} --budget full --record`."
            ));
        }
        Ok(())
    }
}

fn read(path: &Path) -> Result<Vec<Cell>> {
    match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        bytes => Ok(serde_json::from_slice(&bytes?)?),
    }
}
