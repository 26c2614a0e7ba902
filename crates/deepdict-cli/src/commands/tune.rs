//! `deepdict tune`

use crate::context::Context;
use crate::data::TrainingData;
use crate::report::{Report, aligned, timed};
use anyhow::{Context as _, Result, bail, ensure};
use deepdict::hierarchy::{Method, Score, Setting};
use deepdict::{Config, Fit, Grid};
use serde_json::{Value, json};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  deepdict tune configs/quickstart.toml --l1 0.02,0.1,0.5 --epochs 2
  deepdict tune configs/greedy-windows.toml --l1 0.01:1:5 --l2 0.1,1 --limit 5000 --folds 3

VALUES is a list such as 0,0.1,0.5, or FIRST:LAST:COUNT for an exponential grid. Only the penalties
that are given are searched. With none given, each one that the config has gets three values.";

/// Search for the best penalties, by k-fold cross-validation
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Tune {
    /// A TOML config, supervised or greedy
    config: PathBuf,
    /// Values of l1, for every layer that has one
    #[arg(long, value_name = "VALUES", value_parser = values)]
    l1: Option<Values>,
    /// Values of l2, for every layer that has one
    #[arg(long, value_name = "VALUES", value_parser = values)]
    l2: Option<Values>,
    /// Values of the linear classifier's penalty
    #[arg(long, value_name = "VALUES", value_parser = values)]
    penalty: Option<Values>,
    /// The parts into which the samples are cut
    #[arg(long, value_name = "K", default_value_t = Grid::default().folds)]
    folds: usize,
    /// Passes over the data in each supervised run [default: the config's]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    #[command(flatten)]
    data: TrainingData,
}

#[derive(Clone)]
struct Values(Vec<f64>);

fn values(text: &str) -> Result<Values> {
    let number = |text: &str| text.trim().parse().with_context(|| format!("{text:?} is no number"));
    Ok(Values(match text.split(':').collect::<Vec<_>>()[..] {
        [list] => list.split(',').map(number).collect::<Result<_>>()?,
        [first, last, count] => {
            let count = count.trim().parse().context("COUNT must be a whole number")?;
            Grid::exponential(number(first)?, number(last)?, count)?
        }
        _ => bail!("give a list such as 0.1,0.5, or FIRST:LAST:COUNT"),
    }))
}

impl Tune {
    pub fn run(self, context: &Context) -> Result<Report> {
        let mut config = Config::load(&self.config)?;
        if let Some(epochs) = self.epochs {
            ensure!(config.method == Method::Supervised, "--epochs needs a supervised config");
            config.training.epochs = epochs;
        }
        let grid = match [self.l1, self.l2, self.penalty] {
            [None, None, None] => Grid { folds: self.folds, ..Grid::covering(&config) },
            given => {
                let [l1, l2, penalty] =
                    given.map(|values| values.map_or(Vec::new(), |list| list.0));
                Grid { l1, l2, penalty, folds: self.folds }
            }
        };
        let settings = grid.settings()?;
        settings.iter().try_for_each(|setting| setting.apply(&config).map(drop))?;
        let fit = Fit::new(&config).seed(context.seed.unwrap_or(0)).device(context.device()?);
        let data = fit.open(self.data.files(&config, context)?, &mut context.progress())?;
        context.note(data.account());
        context.note(format_args!("trying {} setting(s) on {} folds", settings.len(), grid.folds));
        let (tuning, seconds) = timed(|| fit.tune(&grid, &data, &mut context.progress()));
        let tuning = tuning?;

        let mut rows = vec![["l1", "l2", "penalty", "accuracy", "spread"].map(String::from).into()];
        let (mut trials, mut failures) = (Vec::new(), String::new());
        for (setting, score) in &tuning.trials {
            let shown =
                named(setting).map(|(_, value)| value.map_or("-".into(), |x| x.to_string()));
            let mut trial: Value = named(setting).into_iter().collect();
            let figures = match score {
                Ok(Score { folds, mean, spread }) => {
                    (trial["mean"], trial["spread"]) = (json!(mean), json!(spread));
                    trial["folds"] = json!(folds);
                    [format!("{:.2}%", 100.0 * mean), format!("±{:.2}", 100.0 * spread)]
                }
                Err(error) => {
                    trial["error"] = json!(error.to_string());
                    failures += &format!("With {}: {error}\n", describe(setting));
                    ["failed".into(), "-".into()]
                }
            };
            rows.push(shown.into_iter().chain(figures).collect::<Vec<_>>());
            trials.push(trial);
        }
        let (best, accuracy) = (describe(&tuning.trials[tuning.best].0), &rows[tuning.best + 1][3]);
        Ok(Report::new(seconds)
            .field("best", trials[tuning.best].clone())
            .field("settings", trials)
            .read("data", &data.account())
            .line(format_args!("{}\n\n{failures}Best: {best}, with {accuracy}.", aligned(&rows))))
    }
}

fn named(setting: &Setting) -> [(&'static str, Option<f64>); 3] {
    [("l1", setting.l1), ("l2", setting.l2), ("penalty", setting.penalty)]
}

fn describe(setting: &Setting) -> String {
    let given = named(setting).map(|(name, value)| value.map(|value| format!("{name} = {value}")));
    let given: Vec<String> = given.into_iter().flatten().collect();
    if given.is_empty() { "the config as it is".into() } else { given.join(", ") }
}
