//! Dense codes by least squares.

use crate::atoms::Atoms;
use crate::batch::{Batch, Plan};
use crate::tile::{Output, Tile, Worker};
use deepdict_core::linalg::{self, Eigen};
use deepdict_core::{Matrix, Real, Result, View};

/// Dense codes that minimise `½‖x − aD‖² + l2‖a‖²`.
///
/// Where several codes do, it returns the shortest, as the pseudo-inverse does.
///
/// ```
/// use deepdict_coders::{Coder, LeastSquares};
/// use deepdict_core::{Dictionary, Matrix};
///
/// let twins = Dictionary::new(Matrix::from_rows(&[[1.0f64, 0.0], [1.0, 0.0]])?)?;
/// let codes = LeastSquares::new().prepare(&twins)?.encode(&Matrix::from_rows(&[[4.0, 1.0]])?)?;
/// assert!(codes.values().iter().all(|code| (code - 2.0).abs() < 1e-12));
/// # Ok::<(), deepdict_core::Error>(())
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

/// Eigenvalues of a Gram matrix below this share of the largest are rounding error.
const RANK_CUT: f64 = 1e-13;

/// The atoms × features matrix that takes a signal to its codes on the scaled atoms.
pub(crate) struct Projection<T>(Matrix<T>);

impl<T: Real> Projection<T> {
    pub fn new(atoms: &Atoms<T>, observed: Option<&[bool]>) -> Result<Self> {
        let (count, features) = (atoms.count(), atoms.features());
        let weighted = |weight: &dyn Fn(usize) -> f64| {
            Matrix::from_fn(count, features, |atom, feature| {
                let value = atoms.given.atoms().row(atom)[feature].wide() * weight(atom);
                if observed.is_none_or(|observed| observed[feature]) { value } else { 0.0 }
            })
        };
        if count <= features {
            // A unique solution ignores the atoms' lengths, and equal ones are best conditioned.
            let scaled = weighted(&|atom| atoms.scales[atom]);
            let eigen = gram_eigen(scaled.view(), |atom| atoms.ridge(atom))?;
            if eigen.values[count - 1] > RANK_CUT * eigen.values[0] {
                return Ok(Self(divide(&eigen, scaled.view()).view().cast()));
            }
        }
        let live = (0..count).filter(|&atom| linalg::norm(atoms.given.atoms().row(atom)) > 0.0);
        let longest =
            live.min_by(|&a, &b| atoms.scales[a].total_cmp(&atoms.scales[b])).unwrap_or(0);
        let (given, ridge) = (weighted(&|_| atoms.scales[longest]), atoms.ridge(longest));
        let share = |atom: usize| (atoms.scales[longest] / atoms.scales[atom]).min(1.0);
        let inverse = if count <= features {
            divide(&gram_eigen(given.view(), |_| ridge)?, given.view())
        } else {
            let columns = given.view().transposed();
            divide(&gram_eigen(columns.view(), |_| ridge)?, columns.view()).view().transposed()
        };
        Ok(Self(Matrix::from_fn(count, features, |i, j| T::of(inverse.row(i)[j] * share(i)))))
    }

    pub fn plan<'a>(whole: Option<&'a Self>, atoms: &'a Atoms<T>, batch: Batch<T>) -> Plan<'a, T> {
        let whole = whole.filter(|_| batch.observed.is_none());
        Plan::new(batch.tile_rows(128, 2), move || Projector { whole, atoms })
    }

    fn apply(&self, signals: View<T>, output: &mut Output<T>) {
        let mut codes = vec![T::zero(); signals.rows() * self.0.rows()];
        linalg::multiply_into(&mut codes, signals, self.0.view().t());
        let atoms: Vec<u32> = (0..).take(self.0.rows()).collect();
        codes.chunks_mut(atoms.len()).for_each(|row| output.push_sorted(&atoms, row, true));
    }
}

fn gram_eigen(rows: View<f64>, ridge: impl Fn(usize) -> f64) -> Result<Eigen> {
    let mut gram = linalg::product(rows, rows.t());
    (0..rows.rows()).for_each(|row| gram.row_mut(row)[row] += ridge(row));
    linalg::symmetric_eigen(gram.view())
}

/// Multiplies `right` by the pseudo-inverse of a decomposed matrix.
fn divide(eigen: &Eigen, right: View<f64>) -> Matrix<f64> {
    let mut rotated = linalg::product(&eigen.vectors, right);
    for (row, &value) in eigen.values.iter().enumerate() {
        let inverse = if value > RANK_CUT * eigen.values[0] { value.recip() } else { 0.0 };
        rotated.row_mut(row).iter_mut().for_each(|entry| *entry *= inverse);
    }
    linalg::product(eigen.vectors.view().t(), &rotated)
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
            Projection::new(self.atoms, observed)?.apply(tile.signals().slice(start..end), output);
            start = end;
        }
        Ok(())
    }
}
