//! Grid search over the penalties, by stratified k-fold cross-validation.

use crate::split::shuffled_by_class;
use crate::{
    ClassifierKind, Config, Error, Labelled, LayerConfig, Method, Result, stratified_split,
    train_on,
};
use deepdict_core::{Progress, Subset, Update, check};
use deepdict_network::{Cpu, Device};
use std::sync::Arc;

const MOST_SETTINGS: usize = 10_000;
const MOST_FOLDS: usize = 1000;
/// Progress units in the training and scoring of one fold.
const FOLD_UNITS: u64 = 1000;

/// The values to try, in every combination. An empty list leaves the config's value alone.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    /// For every layer that has an `l1`, and for SRC.
    pub l1: Vec<f64>,
    /// For every layer that has an `l2`.
    pub l2: Vec<f64>,
    /// For the linear classifier.
    pub penalty: Vec<f64>,
    /// The parts into which the samples are cut.
    pub folds: usize,
}

/// One point of a [`Grid`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[allow(missing_docs, reason = "the fields are those of `Grid`")]
pub struct Setting {
    pub l1: Option<f64>,
    pub l2: Option<f64>,
    pub penalty: Option<f64>,
}

/// The accuracy of one setting, from 0 to 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Score {
    /// On each fold, after training on the others.
    pub folds: Vec<f64>,
    /// Their mean.
    pub mean: f64,
    /// Their sample standard deviation.
    pub spread: f64,
}

/// What [`tune`] found.
#[derive(Debug)]
pub struct Tuning {
    /// Every setting with its score, or with the numerical failure that ended its training.
    pub trials: Vec<(Setting, Result<Score>)>,
    /// The index of the first trial with the highest mean.
    pub best: usize,
}

impl Default for Grid {
    fn default() -> Self {
        Self { l1: Vec::new(), l2: Vec::new(), penalty: Vec::new(), folds: 5 }
    }
}

impl Grid {
    /// Three exponentially spaced values of each penalty that the config has, and 5 folds.
    pub fn covering(config: &Config) -> Self {
        let axis = |setting: Setting, values: [f64; 3]| match setting.apply(config) {
            Ok(_) => values.to_vec(),
            Err(_) => Vec::new(),
        };
        let (none, any) = (Setting::default(), Some(0.5));
        Self {
            l1: axis(Setting { l1: any, ..none }, [0.02, 0.1, 0.5]),
            l2: axis(Setting { l2: any, ..none }, [0.005, 0.05, 0.5]),
            penalty: axis(Setting { penalty: any, ..none }, [0.01, 1.0, 100.0]),
            ..Self::default()
        }
    }

    /// `count` values from `first` to `last`, each the same multiple of the one before.
    pub fn exponential(first: f64, last: f64, count: usize) -> Result<Vec<f64>> {
        check::positive("a grid's first value", first)?;
        check::positive("a grid's last value", last)?;
        let range = format_args!("from 2 to {MOST_SETTINGS}");
        check::that((2..=MOST_SETTINGS).contains(&count), "a grid's length", count, range)?;
        let step = (last.ln() - first.ln()) / (count - 1) as f64;
        let values = (0..count).map(|index| (first.ln() + step * index as f64).exp());
        // Six digits, so that a value can be typed into a config as it is shown.
        Ok(values.map(|value| format!("{value:.5e}").parse().unwrap_or(value)).collect())
    }

    /// Every combination.
    pub fn settings(&self) -> Result<Vec<Setting>> {
        let [l1, l2, penalty] =
            [&self.l1, &self.l2, &self.penalty].map(|values| match values[..] {
                [] => vec![None],
                _ => values.iter().copied().map(Some).collect(),
            });
        let count = l1.len().saturating_mul(l2.len()).saturating_mul(penalty.len());
        check::count("the number of settings", count, MOST_SETTINGS)?;
        let setting = |at: usize| Setting {
            l1: l1[at / penalty.len() / l2.len()],
            l2: l2[at / penalty.len() % l2.len()],
            penalty: penalty[at % penalty.len()],
        };
        Ok((0..count).map(setting).collect())
    }
}

impl Setting {
    /// The config with these values. One that would have no effect is an error.
    pub fn apply(&self, config: &Config) -> Result<Config> {
        let mut changed = config.clone();
        let kind = config.classifier.kind.unwrap_or_default();
        let lasso = kind == ClassifierKind::Src && config.classifier.nonzeros.is_none();
        if lasso {
            changed.classifier.l1 = self.l1.or(config.classifier.l1);
        }
        // Where SRC takes l1, it is no error that no layer does.
        let layer_takes_l1 = |layer: &LayerConfig| {
            layer.or(&config.every_layer).coder.unwrap_or_default().takes("l1")
        };
        let l1 = self.l1.filter(|_| !lasso || config.layers.iter().any(layer_takes_l1));
        let shared = &mut changed.every_layer;
        (shared.l1, shared.l2) = (l1.or(shared.l1), self.l2.or(shared.l2));
        for layer in &mut changed.layers {
            layer.l1 = layer.l1.filter(|_| self.l1.is_none());
            layer.l2 = layer.l2.filter(|_| self.l2.is_none());
        }
        match (self.penalty, config.method) {
            (None, _) => {}
            (Some(penalty), Method::Supervised) => changed.training.penalty = penalty,
            (Some(_), Method::Greedy) if kind != ClassifierKind::Linear => {
                let setting = kind.description().into();
                return Err(Error::Unused { key: "`penalty`".into(), setting });
            }
            (penalty, Method::Greedy) => changed.classifier.penalty = penalty,
        }
        changed.validate()?;
        Ok(changed)
    }
}

/// Cross-validates every setting of a grid, on the same folds and with the same seed.
///
/// The config's validation share takes no part, so that it stays unseen for the final run.
pub fn tune(
    config: &Config,
    grid: &Grid,
    data: Labelled,
    seed: u64,
    progress: &mut dyn Progress,
) -> Result<Tuning> {
    tune_on(Arc::new(Cpu), config, grid, data, seed, progress)
}

/// [`tune`] on any device.
pub fn tune_on(
    device: Arc<dyn Device>,
    config: &Config,
    grid: &Grid,
    data: Labelled,
    seed: u64,
    progress: &mut dyn Progress,
) -> Result<Tuning> {
    config.validate()?;
    data.validate()?;
    let settings = grid.settings()?;
    settings.iter().try_for_each(|setting| setting.apply(config).map(drop))?;
    let [kept, _] = stratified_split(data.labels, config.validation, seed);
    let most = (kept.len() / 2).clamp(2, MOST_FOLDS);
    let range = format_args!("from 2 to {most}, for {} samples", kept.len());
    check::that((2..=most).contains(&grid.folds), "folds", grid.folds, range)?;
    let order = shuffled_by_class(&data.labels_of(&kept), seed);

    let (mut trials, total) = (Vec::new(), (settings.len() * grid.folds) as u64 * FOLD_UNITS);
    for (index, setting) in settings.into_iter().enumerate() {
        let config = Config { validation: 0.0, ..setting.apply(config)? };
        let accuracies = (0..grid.folds).map(|fold| {
            // Dealing the samples out in order of class gives each fold its share of every class.
            let mut parts = [Vec::new(), Vec::new()];
            for (turn, &at) in order.iter().enumerate() {
                parts[usize::from(turn % grid.folds == fold)].push(kept[at]);
            }
            let (start, mut within) = ((index * grid.folds + fold) as u64 * FOLD_UNITS, 0);
            let mut overall = |update: Update| {
                if update.task == "training" {
                    within = FOLD_UNITS * update.done / update.total.max(1);
                }
                let done = start + within;
                progress.update(Update { task: "tuning", done, total, objective: None })
            };
            fold_accuracy(device.clone(), &config, data, parts, seed, &mut overall)
        });
        match accuracies.collect::<Result<Vec<f64>>>() {
            Err(error) if !is_numerical(&error) => return Err(error),
            outcome => trials.push((setting, outcome.map(Score::of))),
        }
    }
    let means = trials.iter().enumerate();
    let means = means.filter_map(|(index, (_, score))| Some((index, score.as_ref().ok()?.mean)));
    let best = means.min_by(|a, b| b.1.total_cmp(&a.1)).map_or(0, |(index, _)| index);
    if trials[best].1.is_err() {
        trials.swap_remove(best).1?;
    }
    Ok(Tuning { trials, best })
}

fn fold_accuracy(
    device: Arc<dyn Device>,
    config: &Config,
    data: Labelled,
    mut parts: [Vec<usize>; 2],
    seed: u64,
    progress: &mut dyn Progress,
) -> Result<f64> {
    parts.iter_mut().for_each(|part| part.sort_unstable());
    let [training, held] = &parts;
    let (source, labels) = (&Subset::new(data.source, training)?, &data.labels_of(training));
    let model = train_on(device, config, Labelled { source, labels, ..data }, seed, progress)?;
    model.accuracy(&Subset::new(data.source, held)?, &data.labels_of(held), progress)
}

/// Whether an error says that a setting is poor, and not that the request is wrong.
fn is_numerical(error: &Error) -> bool {
    use deepdict_core::Error::{Diverged, Layer, Numerical};
    match error {
        Error::Core(Layer { cause, .. }) => matches!(**cause, Numerical(_)),
        _ => matches!(error, Error::Core(Diverged { .. } | Numerical(_))),
    }
}

impl Score {
    fn of(folds: Vec<f64>) -> Self {
        let mean = folds.iter().sum::<f64>() / folds.len() as f64;
        let squares: f64 = folds.iter().map(|accuracy| (accuracy - mean).powi(2)).sum();
        Self { mean, spread: (squares / (folds.len() - 1) as f64).sqrt(), folds }
    }
}
