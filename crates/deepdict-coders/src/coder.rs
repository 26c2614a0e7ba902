//! What all coders have in common.

use crate::{ElasticNet, Encoder, Fista, LeastSquares, Omp};
use deepdict_core::{Dictionary, Real, Result, check};
use std::fmt::Debug;

/// The parameters of a coding method.
pub trait Coder: Copy + Debug + Send + Sync + Into<AnyCoder> {
    /// Validates the parameters and binds them to a dictionary.
    ///
    /// This is cheap for the sparse coders: the Gram matrix waits for a batch that repays it.
    fn prepare<T: Real>(&self, dictionary: &Dictionary<T>) -> Result<Encoder<T>> {
        Encoder::new((*self).into(), dictionary)
    }

    /// The penalty in this coder's objective, and its constraints on the codes.
    fn penalty(&self) -> Penalty {
        match (*self).into() {
            AnyCoder::Omp(coder) => {
                Penalty { nonnegative: coder.nonnegative, ..Penalty::default() }
            }
            AnyCoder::ElasticNet(coder) if coder.goal.penalty.sum_to_one => {
                Penalty { nonnegative: true, ..coder.goal.penalty }
            }
            AnyCoder::ElasticNet(coder) => coder.goal.penalty,
            AnyCoder::Fista(coder) => coder.goal.penalty,
            AnyCoder::LeastSquares(coder) => Penalty { l2: coder.l2, ..Penalty::default() },
        }
    }
}

/// A coder chosen at run time. Every coder converts into it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum AnyCoder {
    /// Orthogonal matching pursuit.
    Omp(Omp),
    /// The exact elastic net or lasso.
    ElasticNet(ElasticNet),
    /// The elastic net or lasso by FISTA.
    Fista(Fista),
    /// Dense least squares.
    LeastSquares(LeastSquares),
}

impl AnyCoder {
    /// Checks the parameters, as [`Coder::prepare`] does, before any dictionary is at hand.
    pub fn validate(&self) -> Result<()> {
        let penalty = self.penalty();
        check::non_negative("l1", penalty.l1)?;
        check::non_negative("l2", penalty.l2)?;
        match self {
            Self::Omp(coder) => coder.validate(),
            Self::ElasticNet(coder) => coder.goal.validate(),
            Self::Fista(coder) => coder.validate(),
            Self::LeastSquares(_) => Ok(()),
        }
    }
}

impl Coder for AnyCoder {}

macro_rules! coders {
    ($($name:ident),*) => {$(
        impl Coder for $name {}

        impl From<$name> for AnyCoder {
            fn from(coder: $name) -> Self {
                Self::$name(coder)
            }
        }
    )*};
}

coders!(Omp, ElasticNet, Fista, LeastSquares);

/// The terms that follow the squared error in `½‖x − aD‖² + l1‖a‖₁ + l2‖a‖²`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Penalty {
    /// The weight of `‖a‖₁`.
    pub l1: f64,
    /// The weight of `‖a‖²`.
    pub l2: f64,
    /// Whether codes are held at zero or above.
    pub nonnegative: bool,
    /// Whether each signal's codes also add up to 1.
    pub sum_to_one: bool,
}

impl Penalty {
    /// `l1‖a‖₁ + l2‖a‖²` of some codes.
    pub fn of<T: Real>(&self, codes: &[T]) -> f64 {
        codes.iter().map(|code| code.wide().abs()).map(|a| a * (self.l1 + self.l2 * a)).sum()
    }
}
