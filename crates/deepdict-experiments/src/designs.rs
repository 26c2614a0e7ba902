//! The supervised networks that the experiments train, and how long each budget trains them.

use crate::bench::Bench;
use crate::bundled::config;
use crate::options::Budget;
use anyhow::Result;
use deepdict_hierarchy::Config;
use deepdict_network::{Augment, Kind, Recipe};

/// Up to this many epochs, small batches without augmentation learn most.
pub const BRIEF: usize = 2;
/// The epochs of a full run. From this many on, it can speak against a claim about trained networks.
pub const LONG: usize = 30;

/// What every comparison with a CNN must say.
pub const CNN_UNTUNED: &str = "The CNN takes the hierarchy's recipe, which was not tuned for it.";

/// The length of a run, in words.
pub fn passes(epochs: usize, images: usize) -> String {
    format!("{epochs} epoch{} on {images} images", if epochs == 1 { "" } else { "s" })
}

/// The same layers as a plain CNN.
pub fn convolutional(mut config: Config) -> Config {
    config.every_layer.kind = Some(Kind::Convolution);
    config
}

/// The 9 layers shaped like All-CNN-C, whose last has an atom for each class.
pub fn nine_layers(classes: usize) -> Result<Config> {
    let mut config = config!("cifar10-9-layers")?;
    config.layers[8].atoms = Some(classes);
    Ok(config)
}

/// The CIFAR hierarchy cut short, or lengthened by sections of M₄, M₄, 2M₄ and 4M₄ atoms.
pub fn with_depth(depth: usize) -> Result<Config> {
    let mut config = config!("cifar10")?;
    let section = [12, 12, 13, 14].map(|layer| config.layers[layer]);
    config.layers.truncate(depth);
    let added = section.into_iter().cycle().take(depth.saturating_sub(15));
    config
        .layers
        .extend(added.map(|layer| deepdict_hierarchy::LayerConfig { stride: None, ..layer }));
    Ok(config)
}

/// A config, for a run of this many epochs.
pub fn lasting(mut config: Config, epochs: usize) -> Config {
    config.training = match epochs <= BRIEF {
        true => Recipe { epochs, warmup: 0.15, ..Recipe::default() },
        false => Recipe { epochs, ..config.training },
    };
    config
}

impl Bench {
    /// A CIFAR config, for as long as the budget allows.
    pub fn on_objects(&self, config: Config) -> Config {
        let quick = if self.device.is_accelerator() { LONG } else { 1 };
        let epochs = self.epochs(self.options.budget.pick(1, quick, LONG));
        lasting(config, epochs)
    }

    /// The 15 layers on CIFAR-10, which at the full budget train for longer than any other network.
    pub fn on_cifar10(&self) -> Result<Config> {
        if self.options.budget != Budget::Full {
            return Ok(self.on_objects(config!("cifar10")?));
        }
        let config = config!("cifar10-long")?;
        let epochs = self.epochs(config.training.epochs);
        Ok(lasting(config, epochs))
    }

    /// The MNIST hierarchy, for as long as the budget allows.
    pub fn on_digits(&self) -> Result<Config> {
        let mut config = config!("mnist")?;
        let epochs = self.epochs(self.options.budget.pick(1, config.training.epochs, LONG));
        config.training.epochs = epochs;
        if epochs >= LONG {
            let augment = Augment { shift: 2, rotation: 12.0, scale: 0.1, ..Augment::default() };
            config.training = Recipe { batch: 256, augment, ..config.training };
        }
        Ok(config)
    }

    /// The MNIST hierarchy that is attacked. Several are trained, so below the full budget briefly.
    pub fn on_attacked_digits(&self) -> Result<Config> {
        let (config, epochs) =
            (self.on_digits()?, self.epochs(self.options.budget.pick(1, 1, LONG)));
        Ok(lasting(config, epochs))
    }

    /// The budget's epochs, unless `--epochs` replaces them.
    pub fn epochs(&self, budgeted: usize) -> usize {
        self.options.epochs.map_or(budgeted, usize::from)
    }
}
