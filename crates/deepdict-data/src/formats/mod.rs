//! One module for each file format.

pub mod amat;
pub mod cifar;
pub mod elements;
pub mod folders;
pub mod idx;
pub mod images;
pub mod npy;
pub mod npy_writer;
pub mod npz;
pub mod picture;
pub mod row_writer;
