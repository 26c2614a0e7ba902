//! Settings and inputs that the benchmarks share.

use criterion::Criterion;
use deepdict_core::{Dictionary, Matrix, Real, linalg, random};
use std::time::Duration;

/// Short measurements, which the command line can lengthen.
pub fn criterion() -> Criterion {
    Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args()
}

/// A name, a dictionary, and unit signals that are each a sum of eight of its atoms and noise.
pub fn planted<T: Real>(
    count: usize,
    features: usize,
    atoms: usize,
) -> (String, Dictionary<T>, Matrix<T>) {
    let dictionary = Dictionary::random(atoms, features, 0).expect("the sizes are not zero");
    let generator = &mut random::stream(1, 0);
    let mut signals = random::gaussian::<T>(count, features, generator);
    for (row, signal) in signals.values_mut().chunks_mut(features).enumerate() {
        linalg::normalise(signal);
        for part in 0..8 {
            let atom = dictionary.atoms().row((row * 8 + part) * 7919 % atoms);
            linalg::add_scaled(signal, T::of(random::normal(generator)), atom);
        }
        linalg::normalise(signal);
    }
    let name = format!("{count}x{features} on {atoms} atoms, {}", std::any::type_name::<T>());
    (name, dictionary, signals)
}
