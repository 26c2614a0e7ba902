//! Hierarchies of dictionaries, from a TOML [`Config`] to a stored [`Model`].
//!
//! It takes samples that are already read. The crate `deepdict` joins it to files of data.
//!
//! ```
//! use deepdict_hierarchy::{Config, Images, Labelled, Matrix, Shape, Silent, train};
//!
//! let config = Config::parse("validation = 0\nlayers = [{ atoms = 8 }]\ntraining.epochs = 100")?;
//! let signals = Matrix::from_rows(&[[1.0f32, 0.0], [0.9, 0.1], [0.0, 1.0], [0.2, 0.8]])?;
//! let source = Images::new(&signals, Shape::flat(2))?;
//! let classes = ["east".to_owned(), "north".to_owned()];
//! let data = Labelled { source: &source, labels: &[0, 0, 1, 1], classes: &classes };
//!
//! let model = train(&config, data, 0, &mut Silent)?;
//! assert_eq!(model.accuracy(&source, data.labels, &mut Silent)?, 1.0);
//! # Ok::<(), deepdict_hierarchy::Error>(())
//! ```

mod checkpoint;
mod chunks;
mod columns;
mod config;
mod container;
mod device;
mod error;
mod greedy;
mod health;
mod labelled;
mod model;
mod model_file;
mod patches;
mod predict;
mod preprocess;
mod probe;
mod run;
mod split;
mod start;
mod train;
mod tune;

pub use checkpoint::first_release_reading;
pub use config::{ClassWeights, ClassifierConfig, Config, Input, LayerConfig, Method};
pub use deepdict_classifiers::{Calibration, Loss};
pub use deepdict_coders::CoderKind;
pub use deepdict_core::{
    Images, Matrix, Progress, Shape, Sides, Silent, Source, Span, Subset, Team, Update, View,
};
pub use deepdict_learners::{Method as LearnerKind, StartKind};
pub use deepdict_network::{Augment, Cpu, Device, Kind, Network, Pooling, Recipe, Trainer};
pub use device::DeviceKind;
pub use error::{Error, Result};
pub use greedy::{ClassifierKind, Greedy, GreedyLayer, Normalise};
pub use health::Health;
pub use labelled::{Fingerprint, Labelled};
pub use model::Model;
pub use model_file::is_model_file;
pub use predict::Prediction;
pub use preprocess::{Preprocess, Standardise};
pub use probe::ModelProbe;
pub use run::{History, Measurement, Run};
pub use split::stratified_split;
pub use train::{train, train_on, train_unlabelled};
pub use tune::{Grid, Score, Setting, Tuning, tune, tune_on};
