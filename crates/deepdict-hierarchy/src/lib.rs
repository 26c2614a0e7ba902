//! Hierarchies of dictionaries, from a TOML [`Config`] to a stored [`Model`].
//!
//! ```
//! use deepdict_core::{Images, Matrix, Shape, Silent};
//! use deepdict_hierarchy::{Config, Labelled, train};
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
mod preprocess;
mod probe;
mod run;
mod train;
mod tune;

pub use config::{ClassifierConfig, Config, LayerConfig, Method};
pub use device::DeviceKind;
pub use error::{Error, Result};
pub use greedy::{
    ClassifierKind, CoderKind, Greedy, GreedyLayer, LearnerKind, Normalise, StartKind,
};
pub use health::Health;
pub use labelled::{Labelled, stratified_split};
pub use model::{Model, Prediction};
pub use preprocess::{Preprocess, Standardise};
pub use probe::ModelProbe;
pub use run::Run;
pub use train::{train, train_on, train_unlabelled};
pub use tune::{Grid, Score, Setting, Tuning, tune, tune_on};
