//! One module for each file format. None knows of data sets.

pub mod amat;
pub mod cifar;
pub mod dictionary;
pub mod elements;
pub mod idx;
pub mod image_reader;
pub mod image_writer;
pub mod npy;
pub mod npy_writer;
pub mod npz;
pub mod picture;
pub mod row_writer;
pub mod shards;
pub mod sparse;
pub mod tensors;
pub mod tiff_reader;
