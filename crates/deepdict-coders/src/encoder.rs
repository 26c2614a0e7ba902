//! A coder bound to a dictionary.

use crate::AnyCoder;
use crate::batch::{Batch, Gram, Place};
use crate::prepared::Prepared;
use deepdict_core::{Dictionary, Error, Real, Result, SparseCodes, View, check};
use std::any::Any;
use std::ops::Deref;
use std::sync::Arc;

/// Codes, and the signals for which the coder did not reach its goal. Dereferences to the codes.
#[derive(Clone, Debug, PartialEq)]
pub struct Encoded<T = f32> {
    /// Signals × atoms. Codes refer to the atoms as given, whatever their lengths.
    pub codes: SparseCodes<T>,
    /// Ascending rows that missed the tolerance or the residual bound. They hold the best
    /// codes found.
    pub unconverged: Vec<usize>,
}

impl<T> Deref for Encoded<T> {
    type Target = SparseCodes<T>;

    fn deref(&self) -> &SparseCodes<T> {
        &self.codes
    }
}

/// A coder bound to a dictionary, made by [`Coder::prepare`](crate::Coder::prepare).
///
/// Clones share their data. The same call gives the same bytes at any thread count.
#[derive(Clone)]
pub struct Encoder<T = f32> {
    engine: Arc<dyn Engine<T>>,
    pub(crate) coder: AnyCoder,
    pub(crate) atoms: usize,
    pub(crate) features: usize,
    gram: Gram,
}

/// Hides the solvers behind a pointer, so that they are compiled here and not in every user.
trait Engine<T>: Send + Sync {
    fn run(&self, batch: Batch<T>) -> Result<Encoded<T>>;
}

impl<T: Real> Engine<T> for Prepared<T> {
    fn run(&self, batch: Batch<T>) -> Result<Encoded<T>> {
        self.encode(batch)
    }
}

/// Boxes an `Arc<dyn Engine<T>>` for a `Dictionary<T>`.
#[inline(never)]
fn engine(coder: AnyCoder, dictionary: &dyn Any) -> Option<Result<Box<dyn Any>>> {
    fn of<T: Real>(coder: AnyCoder, dictionary: &Dictionary<T>) -> Result<Box<dyn Any>> {
        let engine: Arc<dyn Engine<T>> = Arc::new(Prepared::new(coder, dictionary.clone(), false)?);
        Ok(Box::new(engine))
    }
    let single = dictionary.downcast_ref().map(|dictionary| of::<f32>(coder, dictionary));
    single.or_else(|| dictionary.downcast_ref().map(|dictionary| of::<f64>(coder, dictionary)))
}

impl<T: Real> Encoder<T> {
    pub(crate) fn new(coder: AnyCoder, dictionary: &Dictionary<T>) -> Result<Self> {
        coder.validate()?;
        let engine = engine(coder, dictionary).transpose()?.and_then(|any| any.downcast().ok());
        let engine = *engine.ok_or_else(|| Error::Numerical("coders need f32 or f64".into()))?;
        let (atoms, features) = (dictionary.size(), dictionary.features());
        Ok(Self { engine, coder, atoms, features, gram: Gram::Auto })
    }

    /// Overrides the choice of working with or without the Gram matrix.
    pub fn gram(self, gram: Gram) -> Self {
        Self { gram, ..self }
    }

    /// Codes a signals × features matrix, which must be finite and not empty.
    pub fn encode<'a>(&self, signals: impl Into<View<'a, T>>) -> Result<Encoded<T>> {
        let signals = signals.into();
        self.run(signals, None, Place::alone(signals))
    }

    /// Codes signals with missing values: the error counts only where `observed` is true.
    ///
    /// `observed` is signals × features, row after row. Other entries may hold anything, even NaN.
    pub fn encode_masked<'a>(
        &self,
        signals: impl Into<View<'a, T>>,
        observed: &[bool],
    ) -> Result<Encoded<T>> {
        let signals = signals.into();
        check::size("entries in the mask", signals.values().len(), observed.len())?;
        self.run(signals, Some(observed), Place::alone(signals))
    }

    /// Like [`Self::encode_masked`], for signals in which NaN marks a missing value.
    pub fn encode_missing<'a>(&self, signals: impl Into<View<'a, T>>) -> Result<Encoded<T>> {
        let signals = signals.into();
        self.encode_masked(signals, &not_nan(signals))
    }

    pub(crate) fn run(
        &self,
        signals: View<T>,
        observed: Option<&[bool]>,
        place: Place,
    ) -> Result<Encoded<T>> {
        if signals.values().is_empty() {
            return Err(Error::Empty { what: "signals" });
        }
        let what = "features in a signal, as in an atom (both are rows)";
        check::size(what, self.features, signals.columns())?;
        let batch =
            Batch { signals, observed, gram: self.gram, place, widened: false, may_screen: true };
        self.engine.run(batch).map_err(|error| error.after_rows(place.first))
    }
}

pub(crate) fn not_nan<T: Real>(signals: View<T>) -> Vec<bool> {
    signals.values().iter().map(|value| !value.is_nan()).collect()
}

impl<T> std::fmt::Debug for Encoder<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Encoder").field("coder", &self.coder).finish_non_exhaustive()
    }
}
