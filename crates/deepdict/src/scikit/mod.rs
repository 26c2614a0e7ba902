//! Coding, learning and voting in scikit-learn's terms: its names, defaults and stopping rules, on
//! the solvers of the other crates. The Python package is a face on this.
//!
//! scikit-learn's `alpha` is our `l1` throughout: the objective is `½‖x − aD‖² + alpha‖a‖₁`.
//!
//! ```
//! use deepdict::scikit::{Algorithm, Coding};
//! use deepdict::{Matrix, Silent};
//!
//! let axes = Matrix::from_rows(&[[1.0f32, 0.0], [0.0, 1.0]])?;
//! let signals = Matrix::from_rows(&[[2.0, -3.0]])?;
//! let coding = Coding { alpha: Some(0.5), ..Coding::new(Algorithm::LassoLars) };
//! assert_eq!(coding.sparse(signals.view(), axes.view(), &mut Silent)?.values(), [1.5, -2.5]);
//! # Ok::<(), deepdict::Error>(())
//! ```

mod coding;
mod learning;
mod least_angle;
mod mini_batch;
mod voting;

pub use coding::{Algorithm, Coding};
pub use learning::{Factorised, Learning};
pub use mini_batch::{MiniBatch, Streamed};
pub use voting::{Weights, shares};
