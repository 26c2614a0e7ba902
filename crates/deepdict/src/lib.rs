//! Sparse coding, dictionary learning and deep dictionary networks: all that the `deepdict` command
//! does, as a library.
//!
//! | From | To | With |
//! |---|---|---|
//! | Signals and a dictionary | Codes | [`Omp`], [`ElasticNet`] and the other [`coders`] |
//! | Signals | A dictionary | [`Ksvd`], [`Online`] and the other [`learners`] |
//! | An image | Patches, and back | [`Window`] |
//! | A folder, table or array | A [`Dataset`] | [`Files`] |
//! | A data set | A [`Config`], then a [`Model`] | [`suggest`], then [`fit`] or [`Fit`] |
//! | Files of signals | Files of codes, atoms or labels | [`signals`] |
//! | A noisy or damaged image | A restored one | [`Denoiser`], [`Inpainter`]; for files, [`images`] |
//!
//! A model remembers how its training data was read, and reads new data alike. Columns and classes
//! are matched by name.
//!
//! ```
//! use deepdict::{Dataset, Labels, Shape, Silent};
//!
//! // Forty points, on either side of an axis.
//! let points = (0..40).flat_map(|at| [at as f32 - 19.5, (at % 7) as f32]).collect();
//! let sides = Labels::new((0..40).map(|at| at / 20).collect(), vec!["west".into(), "east".into()])?;
//! let data = Dataset::new(Shape::flat(2), points, Some(sides))?;
//!
//! let model = deepdict::fit(&deepdict::suggest(&data)?, &data)?;
//! let new = Dataset::new(Shape::flat(2), vec![12.0, 3.0], None)?;
//! assert_eq!(model.predict(&new, &mut Silent)?[0].class, "east");
//! # Ok::<(), deepdict::Error>(())
//! ```

mod amend;
mod atoms;
mod curves;
mod error;
mod evaluation;
mod files;
mod fit;
pub mod images;
#[cfg(doctest)]
mod manual;
mod model;
pub mod output;
mod predict;
pub mod scikit;
pub mod signals;
mod suggest;
mod support;

pub use amend::{amend, suggest_greedy};
pub use atoms::AtomTiles;
pub use curves::Curves;
pub use error::{Error, Result};
pub use evaluation::{ClassScore, Evaluation, is_uneven};
pub use files::Files;
pub use fit::{Checkpoints, Event, Fit, Fitted, fit};
pub use model::Model;
pub use predict::Prediction;
pub use suggest::{Suggest, suggest, suggest_text};

pub use deepdict_classifiers as classifiers;
pub use deepdict_coders as coders;
pub use deepdict_core as base;
pub use deepdict_data as data;
pub use deepdict_hierarchy as hierarchy;
pub use deepdict_learners as learners;
pub use deepdict_network as network;

pub use deepdict_classifiers::{Knn, KnnModel, Metric};
pub use deepdict_coders::{
    AnyCoder, Coder, CoderKind, CoderSettings, ElasticNet, Encoder, Fista, LeastSquares, Omp,
};
pub use deepdict_core::{
    Choice, Coverage, Dictionary, Matrix, Progress, Real, Shape, Sides, Silent, Source,
    SparseCodes, Team, Update, View, Window,
};
pub use deepdict_data::{Account, Dataset, Labels, Name, Part, Picture};
pub use deepdict_hierarchy::{
    ClassWeights, Config, DeviceKind, Grid, History, Input, Measurement, Tuning,
};
pub use deepdict_learners::{Denoiser, Inpainter, Ksvd, Learner, Mod, Online};
