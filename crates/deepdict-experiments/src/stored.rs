//! The headline models, which `models/` holds so that nobody has to train them again.

use crate::bench::Bench;
use crate::data::{Split, Subject};
use crate::designs::convolutional;
use crate::options::{Budget, Options};
use crate::output::write;
use crate::trained::{History, Trained};
use anyhow::{Context, Result, ensure};
use deepdict_hierarchy::Config;

/// Why a cell is blank or was not trained here.
pub const ONLY_EVALUATES: &str = "On a CPU the quick budget trains nothing here: it takes what \
    `models/` holds. `--budget full`, `--epochs N` or `--device cuda` trains.";

/// A model that `cargo xtask models` writes.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Headline {
    Cifar10,
    Cifar10Cnn,
    Mnist,
}

impl Headline {
    pub fn name(self) -> &'static str {
        ["cifar10", "cifar10-cnn", "mnist"][self as usize]
    }

    fn subject(self) -> Subject {
        match self {
            Self::Cifar10 | Self::Cifar10Cnn => Subject::Cifar10,
            Self::Mnist => Subject::Mnist,
        }
    }

    /// What trains it, for as long as the budget allows.
    pub fn config(self, bench: &Bench) -> Result<Config> {
        match self {
            Self::Cifar10 => bench.on_cifar10(),
            Self::Cifar10Cnn => bench.on_cifar10().map(convolutional),
            Self::Mnist => bench.on_digits(),
        }
    }
}

/// Trains each model, and writes `NAME.safetensors` and `NAME.json` to the `--models` folder.
pub fn store(headlines: &[Headline], options: Options) -> Result<()> {
    ensure!(!options.validate, "stored models train on every image; leave out --validate");
    let Options { budget, device, seed, epochs, .. } = options;
    let epochs = epochs.map(|epochs| format!(" --epochs {epochs}")).unwrap_or_default();
    let settings = format!("--budget {budget} --device {device} --seed {seed}{epochs}");
    let bench = Bench::new(options)?;
    let folder = &bench.options.models;
    for headline in headlines.iter().filter(|it| bench.wants(it.name())) {
        let (name, config) = (headline.name(), headline.config(&bench)?);
        let trained = bench.train(name, &config, &bench.subject(headline.subject())?)?;
        std::fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
        trained.model.save(&folder.join(format!("{name}.safetensors")))?;
        let command = Some(format!("cargo xtask models {name} {settings}"));
        let history = serde_json::to_string(&History { command, ..trained.history })?;
        write(&folder.join(format!("{name}.json")), history + "\n")?;
    }
    Ok(())
}

impl Bench {
    /// Whether this run trains nothing for the tables that take many hours on a CPU.
    pub fn only_evaluates(&self) -> bool {
        let Options { budget, epochs, .. } = self.options;
        budget == Budget::Quick && epochs.is_none() && !self.device.is_accelerator()
    }

    /// A model of the `--models` folder, if there is one and it can stand for this run's.
    pub fn stored(&self, name: &str) -> Result<Option<Trained>> {
        let path = self.options.models.join(format!("{name}.safetensors"));
        if !self.options.is_standard() || !path.exists() {
            return Ok(None);
        }
        let json = path.with_extension("json");
        let read = || -> Result<History> { Ok(serde_json::from_slice(&std::fs::read(&json)?)?) };
        self.open(&path, read().with_context(|| json.display().to_string())?).map(Some)
    }

    /// Two models that are compared: stored ones if there are any, and else trained now.
    ///
    /// Below the full budget both must be stored, as a brief run is no match for a stored model.
    pub fn pair(&self, designs: [(&str, &Config); 2], split: &Split) -> Result<[Trained; 2]> {
        let [first, second] = designs.map(|(name, _)| self.stored(name));
        let mut stored = [first?, second?];
        if self.options.budget != Budget::Full && stored.iter().any(Option::is_none) {
            stored = [None, None];
        }
        let mut take = |at: usize| {
            let (name, config) = designs[at];
            stored[at].take().map_or_else(|| self.train(name, config, split), Ok)
        };
        Ok([take(0)?, take(1)?])
    }

    /// The hierarchy of this config, and the CNN of the same shape.
    pub fn hierarchy_and_cnn(
        &self,
        subject: Subject,
        config: &Config,
        split: &Split,
    ) -> Result<[Trained; 2]> {
        let (stem, cnn) = (subject.stem(), convolutional(config.clone()));
        self.pair([(stem, config), (&format!("{stem}-cnn"), &cnn)], split)
    }
}
