//! The atoms that share a signal, and the best shares for them.

/// The least squared distance of an atom from the affine span of the others. A closer one is taken
/// to be this far, which makes it push one of them out.
const LEAST_PIVOT: f64 = 1e-14;

/// Active atoms with positive codes that add up to 1: a face of the simplex.
///
/// For their Gram matrix `G` and correlations `c`, the best codes of any sign are
/// `a = M⁻¹(c + μ·1)`, where `μ` makes the sum 1. `M = G + 11ᵀ` changes nothing while the sum is
/// fixed, and is positive definite whenever the atoms are affinely independent.
#[derive(Clone, Default)]
pub(super) struct Face {
    pub atoms: Vec<u32>,
    pub codes: Vec<f64>,
    pub correlations: Vec<f64>,
    /// The packed rows of `M`'s Cholesky factor `L`.
    factor: Vec<f64>,
    /// `L⁻¹·1` and `L⁻¹·c`.
    solved: Vec<[f64; 2]>,
    fit: Vec<f64>,
}

#[inline(always)]
fn start_of(row: usize) -> usize {
    row * (row + 1) / 2
}

impl Face {
    pub fn clear(&mut self) {
        self.atoms.clear();
        self.codes.clear();
        self.correlations.clear();
        self.factor.clear();
        self.solved.clear();
    }

    /// The least squared distance of an atom from the affine span of those before it.
    pub fn smallest_pivot(&self) -> f64 {
        (0..self.atoms.len()).map(|at| self.factor[start_of(at) + at].powi(2)).fold(1.0, f64::min)
    }

    /// Adds an atom, given its inner `products` with the active ones and then with itself, and
    /// moves to the best codes. Atoms whose codes reach zero on the way leave.
    #[inline(always)]
    pub fn enter(&mut self, atom: u32, correlation: f64, products: &[f64]) {
        let size = self.atoms.len();
        self.factor.extend(products.iter().map(|product| product + 1.0));
        let (earlier, row) = self.factor.split_at_mut(start_of(size));
        let (mut pivot, mut solved) = (row[size], [1.0, correlation]);
        for at in 0..size {
            let other = &earlier[start_of(at)..][..=at];
            let known: f64 = other[..at].iter().zip(&*row).map(|(a, b)| a * b).sum();
            row[at] = (row[at] - known) / other[at];
            pivot -= row[at] * row[at];
            solved = [0, 1].map(|side| solved[side] - row[at] * self.solved[at][side]);
        }
        row[size] = pivot.max(LEAST_PIVOT).sqrt();
        self.solved.push(solved.map(|value| value / row[size]));
        self.atoms.push(atom);
        self.correlations.push(correlation);
        self.codes.push(f64::from(size == 0));
        while self.atoms.len() > 1 {
            let Some(leaving) = self.approach_fit() else { return };
            self.remove(leaving);
        }
        self.codes[0] = 1.0;
    }

    /// Moves towards the best codes of any sign. Returns the place of one that reaches zero first.
    #[inline(always)]
    fn approach_fit(&mut self) -> Option<usize> {
        let sums = |(square, cross), [one, own]: &[f64; 2]| (square + one * one, cross + one * own);
        let (square, cross) = self.solved.iter().fold((0.0, 0.0), sums);
        let multiplier = (1.0 - cross) / square;
        self.fit.clear();
        self.fit.extend(self.solved.iter().map(|[one, own]| own + multiplier * one));
        for at in (0..self.fit.len()).rev() {
            let row = &self.factor[start_of(at)..][..=at];
            let code = self.fit[at] / row[at];
            self.fit[at] = code;
            self.fit[..at].iter_mut().zip(row).for_each(|(value, entry)| *value -= code * entry);
        }
        let (codes, fit) = (&mut self.codes, &self.fit);
        let reach = |at: usize| codes[at] / (codes[at] - fit[at]).max(f64::MIN_POSITIVE);
        let blocking = (0..fit.len()).filter(|&at| fit[at] <= 0.0).map(|at| (at, reach(at)));
        let first = blocking.min_by(|a, b| a.1.total_cmp(&b.1));
        let share = first.map_or(1.0, |(_, share)| share);
        codes.iter_mut().zip(fit).for_each(|(code, fit)| *code += share * (fit - *code));
        first.map(|(leaving, _)| leaving)
    }

    /// Without its row, each later row of `L` has one entry too many, which a rotation folds in.
    fn remove(&mut self, leaving: usize) {
        let size = self.atoms.len();
        for at in leaving + 1..size {
            let pair = &self.factor[start_of(at) + at - 1..][..2];
            let length = (pair[0] * pair[0] + pair[1] * pair[1]).sqrt();
            let (cosine, sine) = (pair[0] / length, pair[1] / length);
            let rotate = |a: f64, b: f64| (cosine * a + sine * b, cosine * b - sine * a);
            for row in at..size {
                let pair = &mut self.factor[start_of(row) + at - 1..][..2];
                (pair[0], pair[1]) = rotate(pair[0], pair[1]);
            }
            for side in 0..2 {
                (self.solved[at - 1][side], self.solved[at][side]) =
                    rotate(self.solved[at - 1][side], self.solved[at][side]);
            }
            self.factor.copy_within(start_of(at)..start_of(at) + at, start_of(at - 1));
        }
        self.factor.truncate(start_of(size - 1));
        self.solved.pop();
        self.atoms.remove(leaving);
        self.codes.remove(leaving);
        self.correlations.remove(leaving);
    }
}
