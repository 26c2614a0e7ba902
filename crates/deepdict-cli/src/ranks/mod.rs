//! Running as one of several processes, under `mpirun` or `srun`.

#[cfg(feature = "mpi")]
mod mpi;

use anyhow::{Result, ensure};
use deepdict::Team;
use deepdict::base::Alone;
use std::sync::Arc;
use std::time::Duration;

/// The variables in which launchers give the number of processes, and each one's rank.
const LAUNCHERS: [[&str; 2]; 3] = [
    ["OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"],
    ["PMI_SIZE", "PMI_RANK"],
    ["SLURM_STEP_NUM_TASKS", "SLURM_PROCID"],
];

/// The processes that run this command.
pub trait Job: Team {
    /// This process's part of the cores, if it shares them with other ranks.
    fn cores(&self) -> Option<usize> {
        None
    }

    /// This process's number among the ranks on its host.
    fn rank_on_host(&self) -> usize {
        0
    }

    /// Ends all ranks with an error, if there are others that could be waiting for this one.
    fn abort(&self) {}
}

impl Job for Alone {}

struct Launch {
    variable: &'static str,
    size: usize,
    rank: usize,
}

impl Launch {
    /// How this process was started, if as one of several.
    fn find() -> Option<Self> {
        let read = |[variable, rank]: [&'static str; 2]| {
            Some(Self { variable, size: number(variable)?, rank: number(rank).unwrap_or(0) })
        };
        let mut launchers = LAUNCHERS.into_iter().filter(|[variable, _]| !is_inherited(variable));
        launchers.find_map(read).filter(|launch| launch.size > 1)
    }
}

fn number(variable: &str) -> Option<usize> {
    std::env::var(variable).ok()?.parse().ok()
}

/// Whether a launcher's variable only describes the shell of `srun --pty` that this command was
/// typed in. That shell is task 0, and is itself the process that Slurm started.
fn is_inherited(variable: &str) -> bool {
    let is_set = |name| std::env::var_os(name).is_some();
    let in_shell = is_set("SLURM_PTY_PORT")
        && number("SLURM_PROCID").unwrap_or(0) == 0
        && number("SLURM_TASK_PID") != Some(std::process::id() as usize);
    // Slurm sets PMI's variables too. So does MPICH's mpirun, along with one of its own.
    let from_slurm =
        variable.starts_with("SLURM") || variable == "PMI_SIZE" && !is_set("MPI_LOCALRANKID");
    in_shell && from_slurm
}

/// Joins the processes that were launched with this one. Only a command that `shares` its work may
/// have any: copies of another would all write one file.
pub fn join(shares: bool) -> Result<Arc<dyn Job>> {
    let Some(Launch { variable, size, .. }) = Launch::find() else { return Ok(Arc::new(Alone)) };
    let otherwise = format!("Start one process, or unset {variable} if each has a job of its own");
    ensure!(shares, "only learn and train share their work among {size} ranks. {otherwise}");
    #[cfg(feature = "mpi")]
    return Ok(Arc::new(mpi::World::join(size)?));
    #[cfg(not(feature = "mpi"))]
    anyhow::bail!(
        "this build has no MPI, so {size} ranks cannot share the work; build with --features mpi. {otherwise}"
    )
}

/// Gives rank 0 time to report an error that all ranks met, and to end the job, so it shows once.
/// Returns what should come before this rank's own message.
pub fn wait_to_complain() -> String {
    let Some(launch) = Launch::find().filter(|launch| launch.rank > 0) else {
        return String::new();
    };
    std::thread::sleep(Duration::from_secs(2));
    format!("rank {}: ", launch.rank)
}
