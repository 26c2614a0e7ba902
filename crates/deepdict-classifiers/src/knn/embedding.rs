//! Coordinates in which partial inner products bound distances from below.
//!
//! Rows are centred, scaled to about unit size and perhaps turned to principal axes. The axes are
//! cut into stages. After any stage, Cauchy–Schwarz bounds the rest of the inner product by the
//! product of the rows' tails: their lengths outside the axes seen so far.

use super::axes;
use super::points::Points;
use deepdict_core::{Matrix, Real, linalg, simd};

/// Leading coordinates by which rows are sorted into boxes.
pub(super) const KEYS: usize = 8;
const STAGE_ENDS: [usize; 7] = [KEYS, 16, 32, 64, 96, 128, 160];
const ROWS_FOR_CENTRE: usize = 128;
const ROWS_FOR_AXES: usize = 2048;
/// Rows whose centre holds more of their energy than this are too coarse to scan uncentred.
const MOST_OFFSET: f64 = 0.85;

#[derive(Clone, Debug)]
pub(super) struct Embedding<T> {
    centre: Vec<f64>,
    scale: f64,
    axes: Option<Matrix<T>>,
    /// The coordinates in each stage.
    pub stages: Vec<usize>,
    /// A bound on the rounding of an inner product, relative to the rows' squared lengths.
    slack: f64,
    /// Whether a scan reads the training rows where they lie. They are then not centred.
    pub in_place: bool,
}

fn sample_of<T: Real>(train: &Points<T>, most: usize) -> Vec<usize> {
    let count = train.len().min(most);
    (0..count).map(|index| index * train.len() / count).collect()
}

impl<T: Real> Embedding<T> {
    /// Keeps the features as they are, in one stage.
    pub fn plain(train: &Points<T>) -> Self {
        let (sample, features) = (sample_of(train, ROWS_FOR_CENTRE), train.features());
        let mut centre = vec![0.0; features];
        simd::vectorised(
            #[inline(always)]
            || {
                for &row in &sample {
                    let weight = train.weights[row] / sample.len() as f64;
                    let pairs = centre.iter_mut().zip(train.rows.row(row));
                    pairs.for_each(|(centre, x)| *centre += weight * x.wide());
                }
            },
        );
        let scale = 1.0 / train.extent.max(1e-300);
        let slack = 4.0 * (features + 32) as f64 * T::epsilon().wide();
        Self { centre, scale, axes: None, stages: vec![features], slack, in_place: false }
    }

    /// Like [`Self::plain`], but spares the rows a copy if they gain little from it.
    pub fn cheapest(train: &Points<T>) -> Self {
        let (mut plain, sample) = (Self::plain(train), sample_of(train, ROWS_FOR_CENTRE));
        let mut squares: Vec<f64> =
            sample.iter().map(|&row| (train.lengths[row] * train.weights[row]).powi(2)).collect();
        let typical = *squares.select_nth_unstable_by(sample.len() / 2, f64::total_cmp).1;
        plain.in_place = linalg::dot(&plain.centre, &plain.centre) < MOST_OFFSET * typical
            && train.are_moderate();
        if plain.in_place {
            plain.centre.fill(0.0);
        }
        plain
    }

    /// For a row that is scanned in place: −½ its squared length, what its values must be
    /// multiplied by, and its tail.
    pub fn summary(&self, train: &Points<T>, row: usize) -> [T; 3] {
        let factor = if train.lengths[row] > 0.0 { train.weights[row] * self.scale } else { 0.0 };
        let length = train.lengths[row] * factor;
        [-0.5 * length * length, factor, self.slack.sqrt() * length].map(T::of)
    }

    /// How many axes [`Self::principal`] seeks.
    pub fn axis_count(train: &Points<T>) -> usize {
        train.features().min(STAGE_ENDS[STAGE_ENDS.len() - 1])
    }

    /// Turns the rows to their principal axes, unless those hold under `least_share` of the variance.
    pub fn principal(train: &Points<T>, least_share: f64) -> Option<Self> {
        let plain = Self::plain(train);
        let sample = plain.centred(train, &sample_of(train, ROWS_FOR_AXES));
        let count = Self::axis_count(train);
        let axes = axes::principal(sample.view(), count, least_share)?;
        let ends = STAGE_ENDS.map(|end| end.min(count));
        let later = ends.windows(2).map(|pair| pair[1] - pair[0]).filter(|&length| length > 0);
        let stages = [ends[0]].into_iter().chain(later).collect();
        Some(Self { axes: Some(axes), stages, ..plain })
    }

    /// The number of keys; none without axes.
    pub fn key_count(&self) -> usize {
        self.axes.as_ref().map_or(0, |axes| axes.rows().min(KEYS))
    }

    /// Values in an embedded row: −½ its squared length, then each stage's coordinates and tail.
    pub fn slots(&self) -> usize {
        1 + self.stages.iter().sum::<usize>() + self.stages.len()
    }

    /// Values that an index holds for a row.
    pub fn stored_slots(&self) -> usize {
        if self.in_place { 3 } else { self.slots() }
    }

    fn centred(&self, points: &Points<T>, rows: &[usize]) -> Matrix<T> {
        let mut centred = Matrix::zeros(rows.len(), points.features());
        let scale = self.scale;
        simd::vectorised(
            #[inline(always)]
            || {
                for (index, &row) in rows.iter().enumerate() {
                    let (weight, values) = (points.weights[row], points.rows.row(row));
                    let pairs = values.iter().zip(&self.centre);
                    for (out, (x, centre)) in centred.row_mut(index).iter_mut().zip(pairs) {
                        *out = T::of((x.wide() * weight - centre) * scale);
                    }
                }
            },
        );
        centred
    }

    /// Writes the keys of the listed rows.
    pub fn keys(&self, points: &Points<T>, rows: &[usize], out: &mut [[T; KEYS]]) {
        let Some(axes) = &self.axes else { return };
        let keys = linalg::product(&self.centred(points, rows), axes.view().slice(0..KEYS).t());
        for (out, keys) in out.iter_mut().zip(keys.view().iter()) {
            out[..keys.len()].copy_from_slice(keys);
        }
    }

    /// Embeds the listed rows in groups of `group`, each stored slot by slot.
    ///
    /// A row too far out for this precision becomes zeros with an infinite length.
    pub fn embed(&self, points: &Points<T>, rows: &[usize], group: usize, out: &mut [T]) {
        let centred = self.centred(points, rows);
        let turned = self.axes.as_ref().map(|axes| linalg::product(&centred, axes.view().t()));
        let coordinates = turned.as_ref().unwrap_or(&centred);
        let (slots, slack) = (self.slots(), T::of(self.slack));
        for index in 0..rows.len() {
            let out = &mut out[index / group * group * slots + index % group..];
            let square = linalg::dot(centred.row(index), centred.row(index));
            if !(square * square).is_finite() {
                out[0] = T::neg_infinity();
                continue;
            }
            out[0] = square * T::of(-0.5);
            let (mut rest, mut tail, mut at) = (coordinates.row(index), square, group);
            for &length in &self.stages {
                let stage;
                (stage, rest) = rest.split_at(length);
                for &value in stage {
                    out[at] = value;
                    at += group;
                }
                tail -= linalg::dot(stage, stage);
                out[at] = (tail.max(T::zero()) + slack * square).sqrt();
                at += group;
            }
        }
    }

    /// A squared radius that no computed bound reaches for a row within `reach` of a query whose
    /// embedding has squared length `square`.
    pub fn radius(&self, reach: f64, square: T) -> T {
        // Such a row's squared length is at most 2·square + 2·reach².
        let reach = (reach * self.scale).powi(2);
        let underflow = (T::min_positive_value() / T::epsilon()).wide();
        T::of(reach + self.slack * (2.0 * reach + 3.0 * square.wide()) + underflow)
    }
}
