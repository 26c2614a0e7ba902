//! Validated rows, and the exact distance between two of them.

use deepdict_core::{Matrix, Real, Result, View, check, linalg, simd};
use rayon::prelude::*;

/// Row lengths beyond this, or nonzero and below its inverse under the cosine, leave `f64`.
const LONGEST: f64 = 1e300;
/// Products with rows of these lengths neither overflow nor underflow.
const MODERATE: std::ops::Range<f64> = 1e-6..1e12;
/// Values whose reading repays waking another thread.
const TASK_VALUES: usize = 1 << 18;

deepdict_core::choice! {
    /// How the distance between two rows is measured.
    #[derive(Default)]
    pub enum Metric("metric") {
        /// ‖a − b‖.
        #[default]
        Euclidean = "euclidean",
        /// 1 − a·b / (‖a‖‖b‖).
        ///
        /// A zero row is at distance 1 from every row.
        Cosine = "cosine",
    }
}

#[derive(Debug)]
pub(super) enum Rows<'a, T> {
    Borrowed(View<'a, T>),
    Owned(Matrix<T>),
}

impl<T: Real> Rows<'_, T> {
    #[inline(always)]
    pub fn view(&self) -> View<'_, T> {
        match self {
            Self::Borrowed(view) => *view,
            Self::Owned(matrix) => matrix.view(),
        }
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[T] {
        self.view().row(row)
    }
}

/// Rows with a weight each. Under both metrics, weighted rows are compared by Euclidean distance.
#[derive(Debug)]
pub(super) struct Points<'a, T> {
    pub rows: Rows<'a, T>,
    pub weights: Vec<f64>,
    /// The rows' lengths before weighting.
    pub lengths: Vec<f64>,
    /// The length of the longest weighted row.
    pub extent: f64,
}

impl<'a, T: Real> Points<'a, T> {
    pub fn new(held: Rows<'a, T>, metric: Metric, what: &'static str) -> Result<Self> {
        let rows = held.view();
        let each =
            (0..rows.rows()).into_par_iter().with_min_len(TASK_VALUES / (rows.columns() + 16) + 1);
        let lengths: Vec<f64> = each.map(|row| linalg::norm(rows.row(row))).collect();
        let too_short = |length| metric == Metric::Cosine && length > 0.0 && length < 1.0 / LONGEST;
        let usable = |length: f64| length <= LONGEST && !too_short(length);
        let unusable = lengths.iter().position(|&length| !usable(length));
        if unusable.is_some() || rows.values().is_empty() {
            rows.validate(what)?;
        }
        if let Some(row) = unusable {
            let found = format_args!("of length {:e} in row {row}", lengths[row]);
            check::that(false, what, found, "of length 1e-300 to 1e300")?;
        }
        let weight = |&length: &f64| match metric {
            Metric::Euclidean => 1.0,
            Metric::Cosine if length > 0.0 => 1.0 / length,
            Metric::Cosine => 0.0,
        };
        let weights: Vec<f64> = lengths.iter().map(weight).collect();
        let extent = lengths.iter().zip(&weights).map(|(l, w)| l * w).fold(0.0, f64::max);
        Ok(Self { rows: held, weights, lengths, extent })
    }

    pub fn len(&self) -> usize {
        self.rows.view().rows()
    }

    pub fn features(&self) -> usize {
        self.rows.view().columns()
    }

    /// Whether every row is zero or of a [`MODERATE`] length.
    pub fn are_moderate(&self) -> bool {
        self.lengths.iter().all(|length| *length == 0.0 || MODERATE.contains(length))
    }

    /// The distance between weighted rows, the same to the last bit on every processor.
    pub fn distance(&self, row: usize, others: &Points<T>, other: usize) -> f64 {
        let (a, a_weight) = (self.rows.row(row), self.weights[row]);
        let (b, b_weight) = (others.rows.row(other), others.weights[other]);
        if a_weight == 0.0 || b_weight == 0.0 {
            return std::f64::consts::SQRT_2;
        }
        let gap = |(a, b): (&T, &T)| a.wide() * a_weight - b.wide() * b_weight;
        let square = simd::vectorised(
            #[inline(always)]
            || {
                let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
                let mut sums = [0.0; 16];
                for (a, b) in a.iter().zip(b) {
                    for lane in 0..16 {
                        sums[lane] += gap((&a[lane], &b[lane])).powi(2);
                    }
                }
                let rest: f64 = a_rest.iter().zip(b_rest).map(|pair| gap(pair).powi(2)).sum();
                rest + sums.iter().sum::<f64>()
            },
        );
        if square.is_finite() && square > f64::MIN_POSITIVE / f64::EPSILON {
            return square.sqrt();
        }
        a.iter().zip(b).map(gap).filter(|&gap| gap != 0.0).fold(0.0, f64::hypot)
    }
}
