//! The gradient of a loss through elastic-net codes.

use deepdict_core::{Dictionary, Matrix, Real, Result, SparseCodes, View, check, linalg};
use rayon::prelude::*;

/// A loss's gradient with respect to the inputs of a coder.
#[derive(Clone, Debug)]
pub struct Gradients<T> {
    /// Atoms × features.
    pub atoms: Matrix<T>,
    /// Signals × features.
    pub signals: Matrix<T>,
}

/// Differentiates through `A = argmin ½‖X − AD‖² + l1‖A‖₁ + l2‖A‖²`, signed or non-negative.
///
/// Given `upstream` = ∂L/∂A (signals × atoms), each row of B solves `(D_Λ D_Λᵀ + 2·l2·I) β = u_Λ`
/// on the signal's nonzeros Λ. Then ∂L/∂X = BD and ∂L/∂D = BᵀX − (BᵀA + AᵀB)D. See Mairal, Bach
/// and Ponce, "Task-Driven Dictionary Learning", 2012.
pub fn implicit_gradient<T: Real>(
    signals: View<T>,
    dictionary: &Dictionary<T>,
    codes: &SparseCodes<T>,
    upstream: View<T>,
    l2: f64,
) -> Result<Gradients<T>> {
    check::non_negative("l2", l2)?;
    signals.validate("signals")?;
    upstream.validate("upstream gradient")?;
    check::size("features of a signal", dictionary.features(), signals.columns())?;
    for (rows, atoms) in [(codes.rows(), codes.columns()), (upstream.rows(), upstream.columns())] {
        check::size("rows of the codes and their gradient", signals.rows(), rows)?;
        check::size("columns of the codes and their gradient", dictionary.size(), atoms)?;
    }
    let atoms = dictionary.atoms();
    let mut adjoint = Matrix::zeros(signals.rows(), dictionary.size());
    let rows = adjoint.values_mut().par_chunks_mut(dictionary.size()).enumerate();
    rows.try_for_each(|(row, beta)| -> Result<()> {
        let active: Vec<usize> = codes.row(row).0.iter().map(|&atom| atom as usize).collect();
        let used = atoms.select(&active).view().cast::<f64>();
        let mut gram = linalg::product(&used, used.view().t());
        (0..active.len()).for_each(|i| gram.row_mut(i)[i] += 2.0 * l2);
        let right = Matrix::from_fn(active.len(), 1, |i, _| upstream.row(row)[active[i]].wide());
        let solution = linalg::solve_positive_definite(gram.view(), right.view())?;
        active.iter().zip(solution.values()).for_each(|(&atom, &value)| beta[atom] = T::of(value));
        Ok(())
    })?;
    let mut gradient = linalg::product(adjoint.view().t(), signals);
    let cross = linalg::product(adjoint.view().t(), &codes.to_dense());
    finish_atom_gradient(gradient.values_mut(), cross.view(), atoms);
    Ok(Gradients { atoms: gradient, signals: linalg::product(&adjoint, atoms) })
}

/// Turns `gradient` from BᵀX into ∂L/∂D, given `cross` = BᵀA. See [`implicit_gradient`].
pub fn finish_atom_gradient<T: Real>(gradient: &mut [T], cross: View<T>, atoms: View<T>) {
    let size = cross.rows();
    let symmetric = Matrix::from_fn(size, size, |i, j| cross.row(i)[j] + cross.row(j)[i]);
    linalg::multiply_add(gradient, -T::one(), &symmetric, atoms);
}
