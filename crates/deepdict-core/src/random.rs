//! Seeded random numbers that are the same on every platform.

use crate::{Matrix, Real};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

/// The generator used throughout.
pub type Generator = rand_chacha::ChaCha8Rng;

/// One of a seed's independent streams, so that parallel or resumed work draws the same numbers.
pub fn stream(seed: u64, stream: u64) -> Generator {
    let mut generator = Generator::seed_from_u64(seed);
    generator.set_stream(stream);
    generator
}

/// A standard normal number.
pub fn normal(generator: &mut Generator) -> f64 {
    generator.sample(StandardNormal)
}

/// A matrix of standard normal numbers.
pub fn gaussian<T: Real>(rows: usize, columns: usize, generator: &mut Generator) -> Matrix<T> {
    Matrix::from_fn(rows, columns, |_, _| T::of(normal(generator)))
}

/// `0..len`, shuffled.
pub fn permutation(len: usize, generator: &mut Generator) -> Vec<usize> {
    let mut order: Vec<usize> = (0..len).collect();
    order.shuffle(generator);
    order
}

/// Up to `count` distinct numbers below `len` in random order, without listing them all.
pub fn sample(len: usize, count: usize, generator: &mut Generator) -> Vec<usize> {
    rand::seq::index::sample(generator, len, count.min(len)).into_vec()
}
