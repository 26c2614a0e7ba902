//! Exact nearest neighbours, and classifiers for sparse codes.
//!
//! Samples are rows, in `f32` or `f64`.
//!
//! ```
//! use deepdict_classifiers::{Knn, Matrix};
//!
//! let train = Matrix::from_rows(&[[0.0f32, 0.0], [0.0, 1.0], [5.0, 5.0]])?;
//! let model = Knn::new(1).fit(&train, &["low", "low", "high"])?;
//! assert_eq!(model.predict(&Matrix::from_rows(&[[4.0, 6.0]])?)?, ["high"]);
//! # Ok::<(), deepdict_classifiers::Error>(())
//! ```

mod calibration;
mod knn;
mod linear;
mod representation;

pub use calibration::Calibration;
pub use deepdict_coders::{AnyCoder, Coder, ElasticNet, Fista, LeastSquares, Omp};
pub use deepdict_core::{Error, Matrix, Progress, Real, Result, Silent, Update, View};
pub use knn::{Knn, KnnModel, Metric, NeighbourSearch, Neighbours, Votes};
pub use linear::{Head, Linear, LinearModel, Loss, best_class};
pub use representation::{Llc, Representation, RepresentationModel, Scores, Src};
