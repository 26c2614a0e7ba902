//! How well codes stand for their signals.

use crate::{Dictionary, Real, Result, SparseCodes, View, check, simd};
use rayon::prelude::*;

/// Values in one parallel task. Fixed, so that the sums ignore the thread count.
const TILE_VALUES: usize = 1 << 16;

/// Sums over signals and their codes, which may come a block at a time. NaN in a signal is a
/// missing value, and is left out.
///
/// ```
/// use deepdict_core::{Coverage, Dictionary, Matrix, SparseCodes};
///
/// let dictionary = Dictionary::new(Matrix::from_rows(&[[1.0f32, 0.0], [0.0, 1.0]])?)?;
/// let signals = Matrix::from_rows(&[[3.0, 1.0], [-3.0, -1.0]])?;
/// let codes = SparseCodes::from_dense(Matrix::from_rows(&[[3.0, 0.0], [-3.0, 0.0]])?.view());
/// let mut coverage = Coverage::new(&dictionary);
/// assert_eq!(coverage.add(&signals, &codes)?, [1.0, 1.0]);
/// assert_eq!((coverage.variance_explained(), coverage.unused_atoms()), (Some(0.9), vec![1]));
/// # Ok::<(), deepdict_core::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Coverage<T = f32> {
    dictionary: Dictionary<T>,
    signals: usize,
    uses: Vec<usize>,
    /// The first signal. Measuring from it keeps a large common offset from drowning the variance.
    origin: Vec<f64>,
    moments: Moments,
    squared_error: f64,
}

/// For each feature: the values present, and the sums of their offsets and squared offsets.
#[derive(Clone, Debug)]
struct Moments {
    counts: Vec<f64>,
    sums: Vec<f64>,
    squares: Vec<f64>,
}

impl Moments {
    fn new(features: usize) -> Self {
        let zeros = vec![0.0; features];
        Self { counts: zeros.clone(), sums: zeros.clone(), squares: zeros }
    }

    fn of<T: Real>(signals: View<T>, origin: &[f64]) -> Self {
        let features = origin.len();
        let mut moments = Self::new(features);
        let (counts, sums, squares) = (
            &mut moments.counts[..features],
            &mut moments.sums[..features],
            &mut moments.squares[..features],
        );
        simd::vectorised(
            #[inline(always)]
            || {
                for signal in signals.iter() {
                    for (at, value) in signal[..features].iter().enumerate() {
                        let offset = value.wide() - origin[at];
                        counts[at] += f64::from(!offset.is_nan());
                        sums[at] += or_zero(offset);
                        squares[at] += or_zero(offset) * or_zero(offset);
                    }
                }
            },
        );
        moments
    }

    fn merge(&mut self, other: &Self) {
        let add = |to: &mut [f64], from: &[f64]| crate::linalg::add_scaled(to, 1.0, from);
        add(&mut self.counts, &other.counts);
        add(&mut self.sums, &other.sums);
        add(&mut self.squares, &other.squares);
    }

    /// The sum of squared deviations from each feature's mean.
    fn scatter(&self) -> f64 {
        let scatter = |at: usize| self.squares[at] - self.sums[at].powi(2) / self.counts[at];
        (0..self.counts.len()).filter(|&at| self.counts[at] > 0.0).map(scatter).sum()
    }
}

#[inline(always)]
fn or_zero(value: f64) -> f64 {
    if value.is_nan() { 0.0 } else { value }
}

impl<T: Real> Coverage<T> {
    /// No signals yet.
    pub fn new(dictionary: &Dictionary<T>) -> Self {
        Self {
            dictionary: dictionary.clone(),
            signals: 0,
            uses: vec![0; dictionary.size()],
            origin: Vec::new(),
            moments: Moments::new(dictionary.features()),
            squared_error: 0.0,
        }
    }

    /// Adds signals × features and their codes. Gives their [`Dictionary::residual_norms`].
    pub fn add<'a>(
        &mut self,
        signals: impl Into<View<'a, T>>,
        codes: &SparseCodes<T>,
    ) -> Result<Vec<T>> {
        let signals = signals.into();
        check::that(signals.rows() > 0, "the number of signals", 0, "at least 1")?;
        let residuals = self.dictionary.residual_norms(signals, codes)?;
        if self.origin.is_empty() {
            self.origin = signals.row(0).iter().map(|value| or_zero(value.wide())).collect();
        }
        // Enough rows that a tile's sums are small beside its signals.
        let tile = (TILE_VALUES / signals.columns()).max(256);
        let firsts = (0..signals.rows()).into_par_iter().step_by(tile);
        let parts =
            firsts.map(|first| Moments::of(signals.slice(first..first + tile), &self.origin));
        parts.collect::<Vec<_>>().iter().for_each(|part| self.moments.merge(part));
        codes.indices().iter().for_each(|&atom| self.uses[atom as usize] += 1);
        self.squared_error += residuals.iter().map(|norm| norm.wide().powi(2)).sum::<f64>();
        self.signals += signals.rows();
        Ok(residuals)
    }

    /// The number of signals added.
    pub fn signals(&self) -> usize {
        self.signals
    }

    /// `1 − ‖X − AD‖² / ‖X − mean‖²`, with a mean for each feature. It is below 0 if the means
    /// alone do better than the codes, and absent if the signals do not vary.
    pub fn variance_explained(&self) -> Option<f64> {
        let scatter = self.moments.scatter();
        (scatter > 0.0 && scatter.is_finite()).then(|| 1.0 - self.squared_error / scatter)
    }

    /// The mean number of nonzero codes in a signal.
    pub fn mean_nonzeros(&self) -> f64 {
        self.uses.iter().sum::<usize>() as f64 / self.signals.max(1) as f64
    }

    /// For each atom, the number of signals that use it.
    pub fn uses(&self) -> &[usize] {
        &self.uses
    }

    /// The atoms that no signal uses.
    pub fn unused_atoms(&self) -> Vec<usize> {
        (0..self.uses.len()).filter(|&atom| self.uses[atom] == 0).collect()
    }
}
