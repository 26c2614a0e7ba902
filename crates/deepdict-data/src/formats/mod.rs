//! One module for each file format.

pub mod amat;
pub mod cifar;
mod elements;
pub mod folders;
pub mod idx;
pub mod npy;
pub mod npy_writer;
pub mod npz;
pub mod picture;
