//! What the papers say, judged against what was measured.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Confirmed,
    NotConfirmed,
    NotTested,
}

impl Verdict {
    pub fn of(holds: bool) -> Self {
        if holds { Self::Confirmed } else { Self::NotConfirmed }
    }

    /// A run too short for the claim can confirm it, but a miss then says nothing.
    pub fn of_run(holds: bool, long_enough: bool) -> Self {
        if holds || long_enough { Self::of(holds) } else { Self::NotTested }
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Confirmed => "confirmed",
            Self::NotConfirmed => "not confirmed",
            Self::NotTested => "not tested",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    pub text: String,
    pub verdict: Verdict,
    pub evidence: String,
}
