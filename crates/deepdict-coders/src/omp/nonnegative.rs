//! Keeps the codes of pursuit at zero or above, by the inner loop of Lawson and Hanson's
//! non-negative least squares.
//!
//! An atom cannot be taken out of an orthogonalised basis, so when one leaves, the pursuit starts
//! again and is dictated the atoms that stay.

use deepdict_core::Real;

/// Positive codes on the chosen atoms, on the way to their least-squares fit.
#[derive(Clone, Default)]
pub(super) struct Feasible<T> {
    atoms: Vec<u32>,
    codes: Vec<T>,
    /// How many atoms have left.
    pub departures: usize,
}

impl<T: Real> Feasible<T> {
    pub fn clear(&mut self) {
        self.atoms.clear();
        self.codes.clear();
        self.departures = 0;
    }

    /// The atom to take after so many, if the pursuit has started again and not yet caught up.
    pub fn dictated(&self, taken: usize) -> Option<usize> {
        self.atoms.get(taken).map(|&atom| atom as usize)
    }

    /// Moves towards the least-squares `fit` of `atoms`, of which the last may be new, and says
    /// whether it got there. If not, it stops where a code reaches zero, and drops that atom.
    pub fn approach(&mut self, atoms: &[u32], fit: &[T]) -> bool {
        self.atoms.extend_from_slice(&atoms[self.atoms.len()..]);
        self.codes.resize(fit.len(), T::zero());
        let reach =
            |at: usize| self.codes[at] / (self.codes[at] - fit[at]).max(T::min_positive_value());
        let blocking = (0..fit.len()).filter(|&at| fit[at] <= T::zero()).map(|at| (at, reach(at)));
        let Some((leaving, share)) = blocking.min_by(|a, b| a.1.wide().total_cmp(&b.1.wide()))
        else {
            self.codes.copy_from_slice(fit);
            return true;
        };
        for (code, &fit) in self.codes.iter_mut().zip(fit) {
            *code = (*code + share * (fit - *code)).max(T::zero());
        }
        self.atoms.remove(leaving);
        self.codes.remove(leaving);
        self.departures += 1;
        false
    }

    pub fn solution(&self) -> (&[u32], &[T]) {
        (&self.atoms, &self.codes)
    }
}
