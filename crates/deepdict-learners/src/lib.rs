//! Dictionary learning. Given signals `X` (signals × features) and a coder, a learner seeks unit
//! atoms `D` (atoms × features) that minimise the mean of
//!
//! `½‖x − aD‖² + l1‖a‖₁ + l2‖a‖²`
//!
//! where the coder supplies the penalties, any limit on nonzeros, and each signal's codes `a`.
//! [`Mod`], [`Ksvd`] and [`Online`] all work with any coder. [`Discriminative`] and, with the
//! feature `task-driven`, `TaskDriven` also use labels. [`Denoiser`] cleans images, and
//! [`Inpainter`] fills in their missing pixels.
//!
//! ```
//! use deepdict_learners::{Coder, Ksvd, Matrix, Omp, random};
//!
//! let patches: Matrix = random::gaussian(500, 16, &mut random::stream(0, 0));
//! let dictionary = Ksvd::new(32, Omp::nonzeros(3)).iterations(10).fit(&patches)?;
//! assert!(dictionary.history[9] < dictionary.history[0]);
//! let codes = Omp::nonzeros(3).prepare(&dictionary)?.encode(&patches)?;
//! assert_eq!((codes.rows(), codes.columns()), (500, 32));
//! # Ok::<(), deepdict_learners::Error>(())
//! ```

mod alternation;
mod checked;
mod checkpoint;
mod constraint;
mod denoise;
mod discriminative;
mod image;
mod incremental;
mod inpaint;
mod ksvd;
mod learner;
mod methods;
mod missing;
mod online;
mod replace;
mod residual;
mod sampling;
mod shards;
mod singular;
mod start;
mod statistics;
mod stop;
mod sweep;
#[cfg(feature = "task-driven")]
mod task_driven;
mod watch;

pub use checkpoint::{BadCheckpoint, Checkpointer, is_checkpoint};
pub use deepdict_coders::{
    AnyCoder, Coder, CoderKind, CoderSettings, ElasticNet, Encoded, Encoder, Fista, Gram,
    LeastSquares, Nan, Omp, Penalty, Rule,
};
pub use deepdict_core::{
    Choice, Dictionary, Error, Matrix, Progress, Real, Result, Shape, Signals, Silent, SparseCodes,
    Summands, Team, Update, View, random,
};
#[cfg(feature = "task-driven")]
pub use deepdict_network::{Loss, Network, Recipe};
pub use denoise::{Denoised, Denoiser};
pub use discriminative::{Discriminative, DiscriminativeModel};
pub use incremental::Incremental;
pub use inpaint::Inpainter;
pub use learner::{Learned, Learner};
pub use methods::{Ksvd, Method, Mod, Online};
pub use start::{Start, StartKind};
pub use stop::Stop;
#[cfg(feature = "task-driven")]
pub use task_driven::{TaskDriven, TaskDrivenModel};
