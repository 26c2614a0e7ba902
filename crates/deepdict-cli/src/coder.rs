//! The flags that choose a coder.

use anyhow::{Context, Result, bail, ensure};
use deepdict_coders::{AnyCoder, ElasticNet, Fista, LeastSquares, Omp, Rule};

#[derive(clap::Args)]
#[command(next_help_heading = "Coder")]
pub struct CoderFlags {
    /// How signals are coded
    #[arg(long, ignore_case = true)]
    coder: Kind,
    /// For omp and ormp: the most atoms for a signal
    #[arg(long, value_name = "N")]
    nonzeros: Option<usize>,
    /// For omp and ormp: add atoms until the residual's norm (not its square) is at most this
    #[arg(long, value_name = "E", allow_negative_numbers = true)]
    max_residual: Option<f64>,
    /// For elastic-net and fista: l1 in ½‖x − aD‖² + l1‖a‖₁ + l2‖a‖²
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    l1: Option<f64>,
    /// For elastic-net, fista and least-squares: l2 in that objective [default: 0]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    l2: Option<f64>,
    /// For elastic-net and fista: hold codes at zero or above
    #[arg(long)]
    nonnegative: bool,
    /// For elastic-net and fista: the relative gap allowed in the objective [default: 1e-6]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    tolerance: Option<f64>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// Orthogonal matching pursuit, picking the atom most correlated with the residual
    Omp,
    /// The same, picking the atom that lowers the error most, as SPAMS does
    Ormp,
    /// The exact elastic net or lasso
    ElasticNet,
    /// The same problem by accelerated proximal gradient
    Fista,
    /// Dense least squares
    LeastSquares,
}

impl CoderFlags {
    /// The validated coder. A flag that it would ignore is an error.
    pub fn coder(&self) -> Result<AnyCoder> {
        let pursuit = matches!(self.coder, Kind::Omp | Kind::Ormp);
        let penalised = matches!(self.coder, Kind::ElasticNet | Kind::Fista);
        let flags = [
            ("--nonzeros", self.nonzeros.is_some(), pursuit),
            ("--max-residual", self.max_residual.is_some(), pursuit),
            ("--l1", self.l1.is_some(), penalised),
            ("--l2", self.l2.is_some(), !pursuit),
            ("--nonnegative", self.nonnegative, penalised),
            ("--tolerance", self.tolerance.is_some(), penalised),
        ];
        let name = clap::ValueEnum::to_possible_value(&self.coder).unwrap_or_default();
        let name = name.get_name();
        for (flag, given, applies) in flags {
            ensure!(applies || !given, "{flag} does not apply to --coder {name}");
        }
        let l2 = self.l2.unwrap_or(0.0);
        macro_rules! penalised {
            ($solver:ident) => {{
                let l1 = self.l1.with_context(|| format!("--coder {name} needs --l1"))?;
                let solver = $solver::new(l1).l2(l2).nonnegative(self.nonnegative);
                self.tolerance.map_or(solver, |gap| solver.tolerance(gap)).into()
            }};
        }
        let coder: AnyCoder = match self.coder {
            Kind::Omp => self.pursuit()?.into(),
            Kind::Ormp => self.pursuit()?.rule(Rule::ErrorReduction).into(),
            Kind::ElasticNet => penalised!(ElasticNet),
            Kind::Fista => penalised!(Fista),
            Kind::LeastSquares => LeastSquares::new().l2(l2).into(),
        };
        coder.validate()?;
        Ok(coder)
    }

    fn pursuit(&self) -> Result<Omp> {
        Ok(match (self.nonzeros, self.max_residual) {
            (Some(most), Some(norm)) => Omp::max_residual(norm).at_most(most),
            (Some(most), None) => Omp::nonzeros(most),
            (None, Some(norm)) => Omp::max_residual(norm),
            (None, None) => bail!("--coder omp and ormp need --nonzeros or --max-residual"),
        })
    }
}
