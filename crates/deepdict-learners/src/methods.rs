//! The learning methods, and the settings that only one of them has.

use crate::Learner;
use deepdict_coders::Coder;

deepdict_core::choice! {
    /// A learning method, as a config or a user names it, for [`Learner::with_method`].
    #[derive(Default)]
    pub enum Method("learner") {
        /// The method of optimal directions: least squares for all atoms at once.
        #[default]
        Mod = "mod",
        /// K-SVD with one power step for each atom.
        Ksvd = "ksvd",
        /// K-SVD with exact rank-one fits.
        ExactKsvd = "exact-ksvd",
        /// Online learning on mini-batches.
        Online = "online",
    }
}

/// Tells the aliases of [`Learner`] apart.
mod marker {
    #[derive(Clone, Copy, Debug)]
    pub struct Mod;
    #[derive(Clone, Copy, Debug)]
    pub struct Ksvd;
    #[derive(Clone, Copy, Debug)]
    pub struct Online;
}

/// The method of optimal directions (Engan, Aase and Husøy, 1999).
///
/// Each iteration codes every signal, then solves `min ‖X − AD‖` for all atoms at once and scales
/// them to unit length. Scaling would change a penalty on the codes, so with a penalised coder it
/// solves the same problem over unit atoms instead. Memory does not grow with the signals.
///
/// ```
/// use deepdict_learners::{LeastSquares, Matrix, Mod, Start};
///
/// let signals = Matrix::from_rows(&[[3.0f64, 4.0], [6.0, 8.0]])?;
/// let line = Mod::new(1, LeastSquares::new()).start(Start::SingularVectors).fit(&signals)?;
/// assert!((line.atoms().row(0)[0] - 0.6).abs() < 1e-9);
/// # Ok::<(), deepdict_learners::Error>(())
/// ```
pub type Mod = Learner<marker::Mod>;

/// K-SVD (Aharon, Elad and Bruckstein, 2006).
///
/// Each iteration codes every signal, then refits each atom together with its nonzero codes: a
/// rank-one fit to what the other atoms leave of the signals that use it. By default that fit is
/// one step of the power method (approximate K-SVD; Rubinstein, Zibulevsky and Elad, 2008). The
/// refitted codes obey the coder's penalties and sign.
pub type Ksvd = Learner<marker::Ksvd>;

/// Online dictionary learning (Mairal, Bach, Ponce and Sapiro, 2010).
///
/// Each iteration codes one mini-batch, adds it to running sums `AᵀA` and `AᵀX` in which older
/// batches fade, and makes one pass of coordinate descent over the atoms.
///
/// With many atoms it keeps only the diagonal of `AᵀA`, and descends on the batch's residuals. A
/// batch's time and memory are then linear in the atoms, of which there may be a million.
///
/// ```
/// use deepdict_learners::{Matrix, Omp, Online, random};
///
/// let signals: Matrix = random::gaussian(2000, 8, &mut random::stream(0, 0));
/// let first = Online::new(16, Omp::nonzeros(2)).batch(128).iterations(30).fit(&signals)?;
/// let more = Online::new(16, Omp::nonzeros(2)).start(&first.dictionary).seed(1).fit(&signals)?;
/// assert_eq!((first.history.len(), more.size()), (30, 16));
/// # Ok::<(), deepdict_learners::Error>(())
/// ```
pub type Online = Learner<marker::Online>;

impl Mod {
    /// Learns `atoms` atoms for `coder`.
    pub fn new(atoms: usize, coder: impl Coder) -> Self {
        Self::of(Method::Mod, atoms, coder)
    }
}

impl Ksvd {
    /// Learns `atoms` atoms for `coder`.
    pub fn new(atoms: usize, coder: impl Coder) -> Self {
        Self::of(Method::Ksvd, atoms, coder)
    }

    /// Runs each rank-one fit until it settles, on the leading singular vectors.
    pub fn exact(mut self) -> Self {
        self.settings.method = Method::ExactKsvd;
        self
    }
}

impl Online {
    /// Learns `atoms` atoms for `coder`.
    pub fn new(atoms: usize, coder: impl Coder) -> Self {
        Self::of(Method::Online, atoms, coder)
    }
}

impl Learner {
    /// Learns `atoms` atoms for `coder` by a method chosen at run time.
    pub fn with_method(method: Method, atoms: usize, coder: impl Coder) -> Self {
        Self::of(method, atoms, coder)
    }
}
