//! Rows rounded to signed bytes, whose products cost as little as a quarter of those in `f32`.

mod panels;
mod rows;

pub use crate::scan::{WIDEST, ones};
pub use panels::{Panels, Sink};
pub use rows::{ByteRows, MOST_FEATURES, Unit};
