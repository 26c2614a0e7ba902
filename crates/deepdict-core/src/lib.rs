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

mod codes;
mod dictionary;
mod error;
#[cfg(feature = "files")]
pub mod files;
pub mod linalg;
mod matrix;
pub mod optimise;
pub mod panels;
mod progress;
pub mod random;
mod real;
mod signals;
pub mod simd;
mod source;
mod team;
mod window;

pub use codes::SparseCodes;
pub use dictionary::Dictionary;
pub use error::{Error, Result, check};
pub use matrix::{Matrix, View};
pub use progress::{Progress, Silent, Update};
pub use real::Real;
pub use signals::{Signals, read_ahead};
pub use source::{Images, Shape, Source, Subset};
pub use team::{Alone, Summands, Team};
pub use window::Window;
