//! Batch operations on the CPU.
//!
//! A SIMD vector holds the same value of several samples, so no window, stride or width wastes a
//! lane, and every signal in a vector takes the same solver step. Work is cut into tasks of fixed
//! size and summed in fixed order, so results do not depend on the number of threads.

mod channels;
mod filters;
mod outer;
mod taps;
mod tensor;
mod tiles;

pub(crate) use channels::{channel_sums, normalise, relu_backward};
pub(crate) use filters::Filters;
pub(crate) use outer::outer_products;
pub(crate) use taps::Taps;
pub(crate) use tensor::Tensor;
