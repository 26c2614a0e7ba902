//! Sparse coding as a layer of a network: a solver for many signals at once, and the gradient
//! through its codes.

mod gradient;
mod solver;
#[cfg(test)]
mod tests;

pub use gradient::{Gradients, finish_atom_gradient, implicit_gradient};
pub use solver::{
    Effort, LEAST_RATIO, LaneSolver, MOST_RATIO, MOST_SWEEPS, ROUNDING_EPSILONS, Stop,
};
