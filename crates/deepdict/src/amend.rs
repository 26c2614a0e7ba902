//! Configs for callers who give only what they want changed.

use crate::{Config, Dataset, Error, Result, Source};
use serde_json::{Value, json};

/// The atoms of `configs/greedy.toml`, which follows the greedy paper.
const GREEDY_ATOMS: [usize; 3] = [300, 150, 50];

/// `config` with other values for some keys.
///
/// `changes` has the form of a config. Its tables are merged key by key, and any other value takes
/// the place of the old one. A key that is unknown, or would have no effect, is an error.
///
/// ```
/// let config = deepdict::Config::parse("layers = [{ atoms = 8 }]\ntraining.batch = 16")?;
/// let config = deepdict::amend(&config, &serde_json::json!({"training": {"epochs": 3}}))?;
/// assert_eq!((config.training.epochs, config.training.batch), (3, 16));
/// # Ok::<(), deepdict::Error>(())
/// ```
pub fn amend(config: &Config, changes: &Value) -> Result<Config> {
    let refused =
        |cause: &dyn ToString| Error::Refused(format!("the config: {}", cause.to_string().trim()));
    let written = toml::Table::try_from(changes).map_err(|cause| refused(&cause))?;
    let mut table = toml::Table::try_from(config).map_err(|cause| refused(&cause))?;
    merge(&mut table, &written);
    let amended: Config = table.try_into().map_err(|cause| refused(&cause))?;
    amended.validate_written(&written.to_string())?;
    Ok(Config { folder: config.folder.clone(), ..amended })
}

fn merge(table: &mut toml::Table, changes: &toml::Table) {
    for (key, new) in changes {
        match (table.get_mut(key), new) {
            (Some(toml::Value::Table(old)), toml::Value::Table(new)) => merge(old, new),
            _ => drop(table.insert(key.clone(), new.clone())),
        }
    }
}

/// The greedy paper's hierarchy: dense layers by MOD, then one by OMP with 70% of its atoms in use.
///
/// By default the layers have 300, 150 and 50 `atoms`, or as many as the data's rank can be.
pub fn suggest_greedy(data: &Dataset, atoms: Option<&[usize]>) -> Result<Config> {
    let usual = GREEDY_ATOMS.map(|atoms| atoms.min(data.shape().size()).min(data.count()));
    let atoms = atoms.unwrap_or(&usual);
    let mut layers: Vec<Value> = atoms.iter().map(|atoms| json!({ "atoms": atoms })).collect();
    if let Some((last, &atoms)) = layers.last_mut().zip(atoms.last()) {
        let nonzeros = atoms.saturating_mul(7).div_ceil(10);
        *last = json!({ "atoms": atoms, "coder": "omp", "nonzeros": nonzeros });
    }
    let preprocess = json!({ "standardise": "none" });
    let keys =
        json!({ "method": "greedy", "validation": 0, "layers": layers, "preprocess": preprocess });
    amend(&Config::default(), &keys)
}
