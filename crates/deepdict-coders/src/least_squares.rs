//! Dense codes by least squares.

use crate::atoms::Atoms;
use crate::batch::{Batch, is_single};
use crate::plan::Plan;
use crate::tile::{Output, Tile, Worker};
use deepdict_core::{Matrix, Real, Result, View, linalg};

/// Dense codes that minimise `½‖x − aD‖² + l2‖a‖²`.
///
/// Where several codes do, it returns the shortest, as the pseudo-inverse does. Where the atoms are
/// so nearly dependent that `f64` keeps under four digits of the codes, signals are unconverged.
///
/// ```
/// use deepdict_coders::{Coder, Dictionary, LeastSquares, Matrix};
///
/// let twins = Dictionary::new(Matrix::from_rows(&[[1.0f64, 0.0], [1.0, 0.0]])?)?;
/// let codes = LeastSquares::new().prepare(&twins)?.encode(&Matrix::from_rows(&[[4.0, 1.0]])?)?;
/// assert!(codes.values().iter().all(|code| (code - 2.0).abs() < 1e-12));
/// # Ok::<(), deepdict_coders::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LeastSquares {
    pub(crate) l2: f64,
}

impl LeastSquares {
    /// Least squares with no penalty.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the weight of `‖a‖²`, which makes this ridge regression.
    pub fn l2(self, l2: f64) -> Self {
        Self { l2 }
    }
}

/// In atoms that came as `f32`, singular values below this share of the largest are rounding.
const RANK_CUT_F32: f64 = 3.2e-7;
/// Inverting a Gram matrix multiplies the rounding of `f64` by the squared condition. Up to these
/// conditions, that leaves ten digits, or all those of `f32`.
const GRAM_CONDITION_F64: f64 = 1e3;
const GRAM_CONDITION_F32: f64 = 2e4;
/// Codes are vouched for while rounding times the condition stays below this.
const MOST_ERROR: f64 = 1e-4;

/// What takes a signal to its codes on the scaled atoms.
pub(crate) struct Projection<T> {
    /// Atoms × features.
    matrix: Matrix<T>,
    precise: bool,
}

impl<T: Real> Projection<T> {
    /// `widened` says that the atoms came as `f32`, although `T` is `f64`.
    pub fn new(atoms: &Atoms<T>, observed: Option<&[bool]>, widened: bool) -> Result<Self> {
        let (count, single) = (atoms.count(), widened || is_single::<T>());
        let seen = |&feature: &usize| observed.is_none_or(|observed| observed[feature]);
        let seen: Vec<usize> = (0..atoms.features()).filter(seen).collect();
        let weighted = |weight: &dyn Fn(usize) -> f64| {
            Matrix::from_fn(count, seen.len(), |atom, at| {
                atoms.given.atoms().row(atom)[seen[at]].wide() * weight(atom)
            })
        };
        let spread = |inverse: Inverse, weight: &dyn Fn(usize) -> f64| {
            let mut matrix = Matrix::zeros(count, atoms.features());
            for (atom, values) in inverse.matrix.view().iter().enumerate() {
                let (row, weight) = (matrix.row_mut(atom), weight(atom));
                seen.iter().zip(values).for_each(|(&at, value)| row[at] = T::of(value * weight));
            }
            Self { matrix, precise: inverse.condition * T::epsilon().wide() <= MOST_ERROR }
        };
        if seen.is_empty() {
            return Ok(Self { matrix: Matrix::zeros(count, atoms.features()), precise: true });
        }
        if count <= seen.len() {
            // A unique solution ignores the atoms' lengths, and equal ones are best conditioned.
            let scaled = weighted(&|atom| atoms.scales[atom]);
            let inverse = Inverse::new(scaled.view(), |atom| atoms.ridge(atom), single)?;
            if inverse.rank == count {
                return Ok(spread(inverse, &|_| 1.0));
            }
        }
        let live = (0..count).filter(|&atom| linalg::norm(atoms.given.atoms().row(atom)) > 0.0);
        let longest =
            live.min_by(|&a, &b| atoms.scales[a].total_cmp(&atoms.scales[b])).unwrap_or(0);
        let (given, ridge) = (weighted(&|_| atoms.scales[longest]), atoms.ridge(longest));
        let inverse = if count <= seen.len() {
            Inverse::new(given.view(), |_| ridge, single)?
        } else {
            let turned = Inverse::new(given.view().transposed().view(), |_| ridge, single)?;
            Inverse { matrix: turned.matrix.view().transposed(), ..turned }
        };
        Ok(spread(inverse, &|atom| (atoms.scales[longest] / atoms.scales[atom]).min(1.0)))
    }

    pub fn plan<'a>(&'a self, atoms: &'a Atoms<T>, batch: Batch<T>) -> Plan<'a, T> {
        let whole = batch.observed.is_none().then_some(self);
        Plan::new(batch.tile_rows(128, 2), move || Projector { whole, atoms })
    }

    fn apply(&self, signals: View<T>, output: &mut Output<T>) {
        let mut codes = vec![T::zero(); signals.rows() * self.matrix.rows()];
        linalg::multiply_into(&mut codes, signals, self.matrix.view().t());
        let atoms: Vec<u32> = (0..).take(self.matrix.rows()).collect();
        codes.chunks_mut(atoms.len()).for_each(|row| output.push_sorted(&atoms, row, self.precise));
    }
}

/// `(RRᵀ + diag(ridge))⁺·R`, for a matrix `R` that is no taller than wide.
struct Inverse {
    matrix: Matrix<f64>,
    rank: usize,
    /// The largest singular value over the smallest that is not mere rounding.
    condition: f64,
}

impl Inverse {
    /// `single` says that the rows have only the precision of `f32`.
    fn new(rows: View<f64>, ridge: impl Fn(usize) -> f64, single: bool) -> Result<Self> {
        let (height, width) = (rows.rows(), rows.columns());
        // In `f64`, the cut is that of NumPy's `lstsq`.
        let cut = if single { RANK_CUT_F32 } else { width as f64 * f64::EPSILON };
        let mut gram = linalg::product(rows, rows.t());
        (0..height).for_each(|row| gram.row_mut(row)[row] += ridge(row));
        let eigen = linalg::symmetric_eigen(gram.view())?;
        let singular: Vec<f64> = eigen.values.iter().map(|value| value.max(0.0).sqrt()).collect();
        let (rank, condition) = rank_and_condition(&singular, cut);
        let suffices = match single {
            true => condition <= GRAM_CONDITION_F32,
            false => condition <= GRAM_CONDITION_F64 && rank == height,
        };
        if suffices {
            let rotated = linalg::product(&eigen.vectors, rows);
            let matrix = divide(&eigen.vectors, &eigen.values[..rank], &rotated, width);
            return Ok(Self { matrix, rank, condition });
        }
        // Each row's ridge becomes one more column.
        let extra = if (0..height).any(|row| ridge(row) > 0.0) { height } else { 0 };
        let extended = Matrix::from_fn(height, width + extra, |row, at| match at < width {
            true => rows.row(row)[at],
            false => f64::from(at - width == row) * ridge(row).sqrt(),
        });
        let svd = linalg::thin_svd(extended.view())?;
        let (rank, condition) = rank_and_condition(&svd.values, cut);
        let matrix = divide(&svd.left, &svd.values[..rank], &svd.right, width);
        Ok(Self { matrix, rank, condition })
    }
}

fn rank_and_condition(singular_values: &[f64], cut: f64) -> (usize, f64) {
    let largest = singular_values[0];
    let rank = singular_values.iter().take_while(|&&value| value > cut * largest).count();
    (rank, singular_values[..rank].last().map_or(1.0, |smallest| largest / smallest))
}

/// The first `width` columns of `leftᵀ·diag(1 / divisors)·right`, with zeros for lacking divisors.
fn divide(left: &Matrix<f64>, divisors: &[f64], right: &Matrix<f64>, width: usize) -> Matrix<f64> {
    let divided = Matrix::from_fn(right.rows(), width, |row, at| {
        divisors.get(row).map_or(0.0, |divisor| right.row(row)[at] * divisor.recip())
    });
    linalg::product(left.view().t(), &divided)
}

struct Projector<'a, T> {
    whole: Option<&'a Projection<T>>,
    atoms: &'a Atoms<T>,
}

impl<T: Real> Worker<T> for Projector<'_, T> {
    fn solve(&mut self, tile: &Tile<T>, output: &mut Output<T>) -> Result<()> {
        if let Some(projection) = self.whole {
            projection.apply(tile.signals(), output);
            return Ok(());
        }
        let mut start = 0;
        while start < tile.len() {
            let observed = tile.observed(start);
            let alike = (start..tile.len()).take_while(|&next| tile.observed(next) == observed);
            let end = start + alike.count();
            let projection = Projection::new(self.atoms, observed, tile.is_widened())?;
            projection.apply(tile.signals().slice(start..end), output);
            start = end;
        }
        Ok(())
    }
}
