//! Dense linear algebra. Shapes that do not fit are bugs in the caller, and panic.

mod cholesky;
mod factorise;
mod orthonormal;
mod product;
mod vector;

pub use cholesky::solve_in_place;
pub use factorise::{Eigen, Svd, solve_positive_definite, symmetric_eigen, thin_svd};
pub use orthonormal::orthonormalise;
pub(crate) use product::gemm;
pub use product::{Factor, multiply_add, multiply_into, product};
pub use vector::{add_scaled, dot, norm, norm_with, normalise};
