//! The flags that choose a coder.

use anyhow::{Result, anyhow, ensure};
use deepdict::{AnyCoder, CoderKind, CoderSettings};
use deepdict_terminal::choice;

#[derive(clap::Args)]
#[command(next_help_heading = "Coder")]
pub struct CoderFlags {
    /// How signals are coded
    #[arg(long, ignore_case = true, value_parser = choice::<CoderKind>())]
    coder: CoderKind,
    /// For omp and ormp: the most atoms for a signal
    #[arg(long, value_name = "N")]
    nonzeros: Option<usize>,
    /// For omp and ormp: add atoms until the residual's norm (not its square) is at most this
    #[arg(long, value_name = "E", allow_negative_numbers = true)]
    max_residual: Option<f64>,
    /// For omp and ormp: search only likely atoms; much faster on thousands, for a little more error
    #[arg(long)]
    shortlist: bool,
    /// For elastic-net and fista: l1 in ½‖x − aD‖² + l1‖a‖₁ + l2‖a‖²
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    l1: Option<f64>,
    /// For elastic-net, fista and least-squares: l2 in that objective [default: 0]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    l2: Option<f64>,
    /// For all but least-squares: hold codes at zero or above
    #[arg(long)]
    nonnegative: bool,
    /// For elastic-net: hold codes at zero or above, and make each signal's add up to 1
    #[arg(long)]
    sum_to_one: bool,
    /// For elastic-net and fista: the relative gap allowed in the objective [default: 1e-6]
    #[arg(long, value_name = "X", allow_negative_numbers = true)]
    tolerance: Option<f64>,
}

impl CoderFlags {
    /// The validated coder. A flag that it would ignore is an error.
    pub fn coder(&self) -> Result<AnyCoder> {
        let coder = self.coder;
        let settings = CoderSettings {
            nonzeros: self.nonzeros,
            max_residual: self.max_residual,
            shortlist: self.shortlist,
            l1: self.l1,
            l2: self.l2,
            nonnegative: self.nonnegative,
            sum_to_one: self.sum_to_one,
            tolerance: self.tolerance,
        };
        let flag = |setting: &str| format!("--{}", setting.replace('_', "-"));
        for setting in settings.given() {
            ensure!(coder.takes(setting), "{} does not apply to --coder {coder}", flag(setting));
        }
        coder.coder(&settings).map_err(|error| match error {
            deepdict::base::Error::Parameter { name, value, .. } if value == "missing" => {
                let flags: Vec<String> = name.split(" or ").map(flag).collect();
                anyhow!("--coder {coder} needs {}", flags.join(" or "))
            }
            other => other.into(),
        })
    }
}
