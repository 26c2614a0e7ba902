//! Sparse coders: given a dictionary `D` (atoms × features), find codes `a` with `x ≈ aD`.
//!
//! A [`Coder`] holds parameters. [`Coder::prepare`] validates them and binds them to a
//! dictionary, and the resulting [`Encoder`] codes batches of signals on all threads.
//!
//! ```
//! use deepdict_coders::{Coder, Dictionary, Matrix, Omp};
//!
//! let dictionary = Dictionary::new(Matrix::from_rows(&[[1.0f32, 0.0], [0.0, 2.0], [1.0, 1.0]])?)?;
//! let signals = Matrix::from_rows(&[[0.0, 3.0]])?;
//! let codes = Omp::nonzeros(1).prepare(&dictionary)?.encode(&signals)?;
//! assert_eq!(codes.to_dense().row(0), [0.0, 1.5, 0.0]);
//! # Ok::<(), deepdict_coders::Error>(())
//! ```

mod atoms;
mod batch;
#[doc(hidden)]
pub mod bytes;
mod coder;
mod columns;
mod dots;
mod encoder;
mod gather;
mod kind;
#[doc(hidden)]
pub mod layer;
mod least_squares;
mod omp;
mod pages;
mod penalised;
mod plan;
mod prepared;
mod scan;
mod simplex;
mod stream;
mod tile;

pub use batch::Gram;
pub use coder::{AnyCoder, Coder, Penalty};
pub use deepdict_core::{
    Choice, Dictionary, Error, Matrix, Progress, Real, Result, Signals, Silent, SparseCodes,
    Update, View, random,
};
pub use encoder::{Encoded, Encoder};
pub use kind::{CoderKind, CoderSettings};
pub use least_squares::LeastSquares;
pub use omp::{Omp, Rule};
pub use penalised::{ElasticNet, Fista};
pub use stream::Nan;
