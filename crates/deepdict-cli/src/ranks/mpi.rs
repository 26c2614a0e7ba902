//! The [`Team`] of all MPI ranks. MPI itself ends the job if a call fails.

use super::Job;
use anyhow::{Context, Result, ensure};
use deepdict::base::{Summands, Team};
use mpi::Threading;
use mpi::collective::SystemOperation;
use mpi::environment::Universe;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Equivalence};

/// Values in one message. MPI counts in 32 bits, and each message needs a copy.
const PIECE: usize = 1 << 18;

pub struct World {
    /// Dropping it leaves the job.
    universe: Universe,
    rank: usize,
    size: usize,
    rank_on_host: usize,
    cores: Option<usize>,
}

impl World {
    pub fn join(launched: usize) -> Result<Self> {
        let (universe, threading) =
            mpi::initialize_with_threading(Threading::Serialized).context("MPI did not start")?;
        ensure!(threading >= Threading::Serialized, "this MPI cannot be called from threads");
        let world = universe.world();
        let (rank, size) = (world.rank() as usize, world.size() as usize);
        ensure!(
            size == launched,
            "{launched} processes were launched, but MPI joined {size}; use the mpirun of the MPI \
             that deepdict was built with, or srun --mpi=pmix"
        );
        let host = world.split_shared(0);
        let (rank_on_host, cores) = (host.rank() as usize, own_cores(&host));
        Ok(Self { universe, rank, size, rank_on_host, cores })
    }
}

/// Divides each core among the ranks on this `host` that are allowed to run on it.
fn own_cores(host: &SimpleCommunicator) -> Option<usize> {
    let allowed = core_affinity::get_core_ids().unwrap_or_default();
    let (own, mut cores) = (allowed.iter().map(|core| core.id + 1).max().unwrap_or(1), 0);
    host.all_reduce_into(&own, &mut cores, SystemOperation::max());
    let mut users = vec![0.0; cores];
    allowed.iter().for_each(|core| users[core.id] = 1.0);
    sum(host, &mut users);
    let share: f64 = allowed.iter().map(|core| 1.0 / users[core.id]).sum();
    // A quota can be tighter than the list of cores.
    let most = std::thread::available_parallelism().ok()?.get();
    Some(((share + 1e-6) as usize).clamp(1, most))
}

fn sum<T: Equivalence + Copy>(ranks: &SimpleCommunicator, values: &mut [T]) {
    for piece in values.chunks_mut(PIECE) {
        let own = piece.to_vec();
        ranks.all_reduce_into(&own[..], piece, SystemOperation::sum());
    }
}

impl Team for World {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.size
    }

    fn add_up(&self, values: Summands) -> deepdict::base::Result<()> {
        match values {
            Summands::F32(values) => sum(&self.universe.world(), values),
            Summands::F64(values) => sum(&self.universe.world(), values),
        }
        Ok(())
    }
}

impl Job for World {
    fn cores(&self) -> Option<usize> {
        self.cores
    }

    fn rank_on_host(&self) -> usize {
        self.rank_on_host
    }

    fn abort(&self) {
        self.universe.world().abort(1)
    }
}

impl std::fmt::Debug for World {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "rank {} of {}", self.rank, self.size)
    }
}
