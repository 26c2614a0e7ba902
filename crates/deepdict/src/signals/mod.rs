//! One dictionary, or none, from files to files: what `learn`, `encode`, `decode` and `knn` do,
//! and `inspect` for a dictionary.
//!
//! Every call reads its files by the rules of [`Files`], with the values as they are written. It
//! works in `f64` if an input needs that, and else in `f32`. For matrices in memory, use the
//! [coders](crate::coders), [learners](crate::learners) and [classifiers](crate::classifiers).

mod centre;
mod checkpoints;
mod decode;
mod encode;
mod inspect;
mod learn;
mod neighbours;
mod survey;

pub use decode::decode;
pub use encode::{Encode, Encoding};
pub use inspect::{Inspect, Inspection, Usage};
pub use learn::{Learn, Learning};
pub use neighbours::{Classified, classify};
pub use survey::{Nearest, TopRows, Use, nearest_atoms};

use crate::error::require;
use crate::{Coverage, Dictionary, Files, Part, Progress, Real, Result, output};
use deepdict_data::{LabelUse, Recipe, Rows};
use std::path::Path;

/// How well codes stand for their signals; see [`Coverage`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Quality {
    /// The signals that were measured.
    pub signals: usize,
    /// The share of their variance that the codes explain, if they vary.
    pub variance_explained: Option<f64>,
    /// The mean number of nonzero codes in a signal.
    pub nonzeros: f64,
    /// The atoms that no signal uses, counted from 0.
    pub unused_atoms: Vec<usize>,
}

impl<T: Real> From<&Coverage<T>> for Quality {
    fn from(coverage: &Coverage<T>) -> Self {
        Self {
            signals: coverage.signals(),
            variance_explained: coverage.variance_explained(),
            nonzeros: coverage.mean_nonzeros(),
            unused_atoms: coverage.unused_atoms(),
        }
    }
}

/// An opened file with one atom in each row.
struct Atoms {
    rows: Rows,
    /// What is taken from signals before they are coded, if the file holds that.
    mean: Option<Vec<f64>>,
}

impl Atoms {
    fn open(path: &Path, recipe: Recipe, progress: &mut dyn Progress) -> Result<Self> {
        let rows =
            Files::new(path).rows(Part::Train, LabelUse::Ignored, recipe, false, progress)?;
        Ok(Self { mean: deepdict_data::read_mean(path, rows.columns())?, rows })
    }

    /// Opens the `signals` that are to be coded on these atoms.
    fn signals(&self, signals: &Files, missing: bool, progress: &mut dyn Progress) -> Result<Rows> {
        let recipe = same_columns(&self.rows);
        let rows = signals.rows(Part::Test, LabelUse::Ignored, recipe, missing, progress)?;
        rows.check_width(&self.rows)?;
        Ok(rows)
    }

    fn load<T: Real>(self) -> Result<(Dictionary<T>, Option<Vec<T>>)> {
        let mean = self.mean.map(|mean| mean.into_iter().map(T::of).collect());
        Ok((Dictionary::new(self.rows.load()?)?, mean))
    }
}

/// The recipe that finds the same columns in another table. Atoms have no unit and no shape.
fn same_columns(rows: &Rows) -> Recipe {
    let Recipe { columns, keep_columns, .. } = rows.recipe().clone();
    Recipe { columns, keep_columns, ..Recipe::default() }
}

/// Fails if any of the `others`, which need not exist yet, would be taken for a shard of `signals`.
fn check_apart(signals: &Files, others: &[&Path]) -> Result<()> {
    for other in others {
        require!(
            !output::is_among_shards(other, signals.path()),
            "{} would be read as one of the shards in {}; keep it in another folder",
            other.display(),
            signals.path().display()
        );
    }
    Ok(())
}
