//! Types shared by the deepdict crates.
//!
//! Signals and atoms are rows, stored row-major, as in NumPy. Images are height × width ×
//! channels. Everything numeric is generic over [`Real`], which is `f32` or `f64`.
//!
//! ```
//! use deepdict_core::{Dictionary, Matrix};
//!
//! let dictionary = Dictionary::new(Matrix::from_rows(&[[3.0f32, 4.0], [0.0, 2.0]])?)?;
//! assert_eq!(dictionary.normalised().atoms().row(0), [0.6, 0.8]);
//! # Ok::<(), deepdict_core::Error>(())
//! ```

mod affine;
mod cached;
mod choice;
mod codes;
mod coverage;
mod decode;
mod dictionary;
mod error;
#[cfg(feature = "files")]
pub mod files;
mod interop;
pub mod linalg;
mod matrix;
pub mod optimise;
#[doc(hidden)]
pub mod panels;
mod patches;
mod progress;
pub mod random;
mod real;
mod sides;
mod signals;
#[doc(hidden)]
pub mod simd;
mod source;
mod team;
mod window;

pub use affine::{Affine, Edge};
#[doc(hidden)]
pub use cached::cached;
pub use choice::Choice;
pub use codes::SparseCodes;
pub use coverage::Coverage;
pub use dictionary::Dictionary;
pub use error::{Error, Result, check};
pub use matrix::{Matrix, View};
pub use progress::{Progress, Silent, Update};
pub use real::Real;
#[cfg(feature = "serde")]
#[doc(hidden)]
pub use serde;
pub use sides::{Sides, Span};
pub use signals::{Signals, read_ahead};
pub use source::{Images, Shape, Source, Subset};
pub use team::{Alone, Summands, Team};
pub use window::{Window, WindowAxis};
