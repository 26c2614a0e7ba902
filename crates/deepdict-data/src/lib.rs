//! Reads labelled images and signals, and writes arrays and images.
//!
//! [`open`] takes a folder of IDX or CIFAR files, a folder of class folders, a CSV or TSV table,
//! a NumPy array or one image, and gives a [`Dataset`]. Its [`Recipe`] lets a [`Reader`] read
//! later data in the same way, and its [`Account`] says what was read and what was passed over.
//! [`Reader::rows`] reads the same data as plain signals. Every writer leaves the old file in place
//! if it fails.
//!
//! For data larger than memory there are [`Reader::stream`], [`Shards`] and [`RowWriter`].
//!
//! ```no_run
//! use deepdict_data::{Part, Source, open};
//!
//! let digits = open("datasets/digits", Part::Train)?;
//! assert_eq!(digits.shape().size(), 784);
//! println!("{}", digits.account());
//! # Ok::<(), deepdict_data::Error>(())
//! ```

mod account;
mod array;
mod conform;
mod dataset;
mod error;
mod find;
mod folders;
mod formats;
mod found;
mod images;
mod in_memory;
mod known;
mod labels;
mod lazy;
pub mod limits;
mod listing;
mod noise;
mod offsets;
mod part;
mod part_names;
mod reader;
mod recipe;
mod row_cache;
mod rows;
mod samples;
mod settings;
mod stamp;
mod stored;
mod table;
mod text;
mod units;
mod values;
mod variations;

pub use account::{Account, ClassCount, PassedOver, Reason};
pub use array::Array;
pub use dataset::{Dataset, Name};
pub use deepdict_core::{
    Error as CoreError, Matrix, Progress, Real, Shape, Signals, Silent, Source, SparseCodes,
    Update, View,
};
pub use error::{Error, Result};
pub use find::is_data_file;
pub use formats::dictionary::{read_mean, write_dictionary};
pub use formats::image_reader::{decode_image, read_image, read_pages};
pub use formats::image_writer::{check_image_name, check_pages, write_image, write_pages};
pub use formats::npy_writer::{Element, write_labels, write_matrix, write_npy, write_sparse};
pub use formats::picture::{Number, Picture};
pub use formats::row_writer::{RowWriter, write_rows};
pub use formats::shards::Shards;
pub use in_memory::Numbers;
pub use known::{Check, Known, Store};
pub use labels::Labels;
pub use noise::Noise;
pub use part::Part;
pub use reader::{open, read_array, read_labels, read_matrix};
pub use recipe::{Recipe, Scale};
pub use rows::Rows;
pub use settings::{LabelUse, Reader};
pub use text::read_text;
pub use variations::{Ingredients, Origin, Variation, Varied};
