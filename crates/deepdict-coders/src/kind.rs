//! A coder chosen by name, from settings that may be left out.

use crate::{AnyCoder, ElasticNet, Fista, LeastSquares, Omp, Rule};
use deepdict_core::{Error, Result, check};

deepdict_core::choice! {
    /// A coding method, as a config or a user names it.
    ///
    /// ```
    /// use deepdict_coders::{CoderKind, CoderSettings, ElasticNet};
    ///
    /// let kind: CoderKind = "elastic-net".parse()?;
    /// let settings = CoderSettings { l1: Some(0.1), ..CoderSettings::default() };
    /// assert_eq!(kind.coder(&settings)?, ElasticNet::new(0.1).into());
    /// assert!(CoderKind::Omp.coder(&settings).is_err());
    /// # Ok::<(), deepdict_coders::Error>(())
    /// ```
    #[derive(Default)]
    pub enum CoderKind("coder") {
        /// Orthogonal matching pursuit, picking the atom most correlated with the residual.
        Omp = "omp",
        /// The same, picking the atom that lowers the error most, as SPAMS does.
        Ormp = "ormp",
        /// The exact elastic net or lasso.
        ElasticNet = "elastic-net",
        /// The same problem by accelerated proximal gradient.
        Fista = "fista",
        /// Dense least squares.
        #[default]
        LeastSquares = "least-squares",
    }
}

/// The settings of all coders, of which each [`CoderKind`] takes some.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(default, deny_unknown_fields))]
pub struct CoderSettings {
    /// For pursuit: the most atoms for a signal.
    pub nonzeros: Option<usize>,
    /// For pursuit: the residual's norm, not its square, at which it stops.
    pub max_residual: Option<f64>,
    /// For pursuit: whether it searches only likely atoms.
    pub shortlist: bool,
    /// The weight of `‖a‖₁`.
    pub l1: Option<f64>,
    /// The weight of `‖a‖²`; 0 by default.
    pub l2: Option<f64>,
    /// Whether codes are held at zero or above.
    pub nonnegative: bool,
    /// Whether codes are held at zero or above and add up to 1. `l1` may then be left out.
    pub sum_to_one: bool,
    /// The relative gap allowed in the objective; 1e-6 by default.
    pub tolerance: Option<f64>,
}

impl CoderSettings {
    /// The names of the fields that are set.
    pub fn given(&self) -> impl Iterator<Item = &'static str> + use<> {
        let fields = [
            ("nonzeros", self.nonzeros.is_some()),
            ("max_residual", self.max_residual.is_some()),
            ("shortlist", self.shortlist),
            ("l1", self.l1.is_some()),
            ("l2", self.l2.is_some()),
            ("nonnegative", self.nonnegative),
            ("sum_to_one", self.sum_to_one),
            ("tolerance", self.tolerance.is_some()),
        ];
        fields.into_iter().filter_map(|(name, given)| given.then_some(name))
    }
}

impl CoderKind {
    /// Whether this coder uses the field of [`CoderSettings`] that has this name.
    pub fn takes(self, setting: &str) -> bool {
        let settings: &[&str] = match self {
            Self::Omp | Self::Ormp => &["nonzeros", "max_residual", "shortlist", "nonnegative"],
            Self::ElasticNet => &["l1", "l2", "nonnegative", "sum_to_one", "tolerance"],
            Self::Fista => &["l1", "l2", "nonnegative", "tolerance"],
            Self::LeastSquares => &["l2"],
        };
        settings.contains(&setting)
    }

    /// The validated coder. A setting that it needs and lacks, or would ignore, is an error.
    pub fn coder(self, settings: &CoderSettings) -> Result<AnyCoder> {
        for name in settings.given() {
            let left_out = format_args!("left out, as it does not apply to {self}");
            check::that(self.takes(name), name, "given", left_out)?;
        }
        let missing = |name| Error::Parameter {
            name,
            value: "missing".into(),
            requirement: format!("given for {self}"),
        };
        let pursuit = |rule| {
            let goal = match (settings.nonzeros, settings.max_residual) {
                (Some(most), Some(norm)) => Omp::max_residual(norm).at_most(most),
                (Some(most), None) => Omp::nonzeros(most),
                (None, Some(norm)) => Omp::max_residual(norm),
                (None, None) => return Err(missing("nonzeros or max_residual")),
            };
            Ok(goal.rule(rule).nonnegative(settings.nonnegative).shortlist(settings.shortlist))
        };
        let l2 = settings.l2.unwrap_or(0.0);
        let net = || {
            let l1 =
                settings.l1.or(settings.sum_to_one.then_some(0.0)).ok_or_else(|| missing("l1"))?;
            let net = ElasticNet::new(l1).l2(l2).nonnegative(settings.nonnegative);
            Ok::<_, Error>(settings.tolerance.map_or(net, |gap| net.tolerance(gap)))
        };
        let coder: AnyCoder = match self {
            Self::Omp => pursuit(Rule::Correlation)?.into(),
            Self::Ormp => pursuit(Rule::ErrorReduction)?.into(),
            Self::ElasticNet => net()?.sum_to_one(settings.sum_to_one).into(),
            Self::Fista => Fista::with_goal(net()?.goal).into(),
            Self::LeastSquares => LeastSquares::new().l2(l2).into(),
        };
        coder.validate().map(|()| coder)
    }
}
