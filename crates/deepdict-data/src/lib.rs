//! Reads labelled images and signals, and writes arrays and images.
//!
//! [`open`] takes a folder of IDX or CIFAR files, a folder of class folders, a CSV or TSV table,
//! a NumPy array or one image, and gives a [`Dataset`]. Its [`Recipe`] lets a [`Reader`] read
//! later data in the same way. Every writer leaves the old file in place if it fails.
//!
//! For data larger than memory there are [`Reader::stream`], [`Shards`] and [`RowWriter`].
//!
//! ```no_run
//! use deepdict_core::Source;
//! use deepdict_data::{Part, open};
//!
//! let digits = open("datasets/digits", Part::Train)?;
//! assert_eq!(digits.shape().size(), 784);
//! # Ok::<(), deepdict_data::Error>(())
//! ```

mod array;
mod dataset;
mod error;
mod formats;
mod known;
mod labels;
pub mod limits;
mod listing;
mod noise;
mod part;
mod reader;
mod recipe;
mod shards;
mod streamed;
mod table;
mod text;
mod variations;
mod windows;

pub use array::{Array, read_array, read_labels, read_matrix};
pub use dataset::{Dataset, Name};
pub use error::{Error, Result};
pub use formats::npy_writer::{Element, write_labels, write_matrix, write_npy, write_sparse};
pub use formats::picture::{Picture, check_image_name, decode_image, read_image, write_image};
pub use formats::row_writer::{RowWriter, write_rows};
pub use known::{Check, Known, Store};
pub use labels::Labels;
pub use noise::Noise;
pub use part::Part;
pub use reader::{LabelUse, Reader, is_data_file, open};
pub use recipe::{Recipe, Scale};
pub use shards::Shards;
pub use streamed::StreamedDataset;
pub use text::read_text;
pub use variations::{Ingredients, Origin, Variation, Varied};
