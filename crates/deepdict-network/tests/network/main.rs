//! The network against finite differences, optimality conditions and planted problems.

mod codes;
mod gradients;
mod training;

use deepdict_core::{Real, random};
use deepdict_network::{Architecture, Network};

/// A network none of whose values is at its special starting point.
fn shaken<T: Real>(architecture: &Architecture, seed: u64) -> Network<T> {
    let start = Network::<T>::new(architecture.clone(), seed).unwrap();
    let mut generator = random::stream(seed, 7);
    let shake = |&value: &T| value + T::of(0.1 * random::normal(&mut generator));
    Network::from_values(architecture.clone(), start.values().iter().map(shake).collect()).unwrap()
}
