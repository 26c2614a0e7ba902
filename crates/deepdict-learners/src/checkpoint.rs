//! A run as bytes, from which it can go on.
//!
//! After [`MAGIC`] come parts, each led by its length in bytes as a `u64`: the run's identity as
//! text, the dictionary, then arrays of `f64`. A CRC-32 of all that ends it. All is little-endian.

use crate::learner::Settings;
use crate::{Learned, Start, Stop};
use deepdict_core::{Dictionary, Error, Real, Result, Signals};

/// It ends in the format's version.
const MAGIC: &[u8] = b"deepdict learning 1";
/// Signals are told apart by their shape and by so many of them, evenly spread. A checksum of all
/// would read a file of which online learning may need a thousandth.
const COMPARED_ROWS: usize = 1024;
const STOPS: [Stop; 4] = [Stop::Iterations, Stop::Converged, Stop::Levelled, Stop::Bound];

/// Keeps a run's checkpoints, for [`Learner::fit_resumably`](crate::Learner::fit_resumably).
pub trait Checkpointer {
    /// The last checkpoint of an earlier run, if this one is to go on from it. It is asked once.
    fn resumed(&mut self) -> Option<Vec<u8>>;

    /// Whether to save after the iteration that has just ended. A cancelled run is always saved.
    fn is_due(&self) -> bool;

    /// Takes a checkpoint. In a team, only rank 0 gets them.
    fn save(&mut self, checkpoint: &[u8]);
}

/// Why a checkpoint was refused. It comes within [`Error::Source`].
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadCheckpoint(String);

/// Whether `bytes` start as a learner's checkpoint does.
pub fn is_checkpoint(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
}

/// All that decides a run's course, as lines of `name: value`.
pub(crate) fn identity<T: Real>(settings: &Settings, signals: &dyn Signals<T>) -> Result<String> {
    let (rows, columns) = (signals.rows(), signals.columns());
    let (mut signal, mut checksum) = (vec![T::zero(); columns], crc32fast::Hasher::new());
    for row in (0..rows).step_by(rows.div_ceil(COMPARED_ROWS)) {
        signals.read(row, &mut signal)?;
        signal.iter().for_each(|value| checksum.update(&value.wide().to_le_bytes()));
    }
    let (bits, checksum) = (8 * size_of::<T>(), checksum.finalize());
    let start = match &settings.start {
        Start::Given(atoms) => {
            format!("atoms with checksum {:08x}", crc32fast::hash(&atoms.to_bytes()))
        }
        other => format!("{other:?}"),
    };
    let lines = [
        ("the method", settings.method.to_string()),
        ("the number of atoms", settings.atoms.to_string()),
        ("the coder", format!("{:?}", settings.coder)),
        ("the start", start),
        ("iterations", settings.iterations.map_or("left out".into(), |it| it.to_string())),
        ("tolerance", settings.tolerance.to_string()),
        ("batch", settings.batch.to_string()),
        ("replacing atoms", settings.replace_atoms.to_string()),
        ("non-negative atoms", settings.nonnegative_atoms.to_string()),
        ("missing values", settings.missing.to_string()),
        ("the seed", settings.seed.to_string()),
        ("the data", format!("{rows} × {columns} in f{bits}, with checksum {checksum:08x}")),
    ];
    Ok(lines.map(|(name, value)| format!("{name}: {value}\n")).concat())
}

pub(crate) fn write<T: Real>(
    identity: &str,
    learned: &Learned<T>,
    nonzeros: &[f64],
    numbers: &[&mut [f64]],
) -> Vec<u8> {
    let mut bytes = MAGIC.to_vec();
    for part in [identity.as_bytes(), &learned.dictionary.to_bytes()] {
        bytes.extend((part.len() as u64).to_le_bytes());
        bytes.extend(part);
    }
    let stop = STOPS.iter().position(|&stop| stop == learned.stop).unwrap_or(0);
    let counts =
        [stop as f64, learned.replaced as f64, learned.nonzeros, learned.unconverged as f64];
    let own = [&learned.history, nonzeros, &counts];
    for part in own.into_iter().chain(numbers.iter().map(|part| &**part)) {
        bytes.extend((size_of_val(part) as u64).to_le_bytes());
        bytes.extend(part.iter().flat_map(|value| value.to_le_bytes()));
    }
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// Undoes [`write()`], for a run that must have this `identity`. It gives what was learned, the
/// nonzeros, and the parts that hold the numbers.
pub(crate) fn read<'a, T: Real>(
    bytes: &'a [u8],
    identity: &str,
) -> Result<(Learned<T>, Vec<f64>, Parts<'a>)> {
    let whole =
        bytes.split_last_chunk().filter(|(all, sum)| crc32fast::hash(all).to_le_bytes() == **sum);
    let mut parts = Parts(whole.and_then(|(all, _)| all.strip_prefix(MAGIC)).ok_or_else(damaged)?);
    let saved = String::from_utf8_lossy(parts.next()?);
    if let Some((then, now)) = saved.lines().zip(identity.lines()).find(|(then, now)| then != now) {
        let [(name, now), (_, then)] =
            [now, then].map(|line| line.split_once(": ").unwrap_or_default());
        let cause =
            format!("the checkpoint is of another run: {name} was {then}, and is now {now}");
        return Err(Error::Source(Box::new(BadCheckpoint(cause))));
    }
    let dictionary = Dictionary::from_bytes(parts.next()?)?;
    let (history, each_nonzeros, mut counts) = (parts.numbers()?, parts.numbers()?, [0.0; 4]);
    parts.fill(vec![&mut counts])?;
    let [stop, replaced, nonzeros, unconverged] = counts;
    let stop = *STOPS.get(stop as usize).ok_or_else(damaged)?;
    let (replaced, unconverged) = (replaced as usize, unconverged as usize);
    Ok((
        Learned { dictionary, history, stop, replaced, nonzeros, unconverged },
        each_nonzeros,
        parts,
    ))
}

pub(crate) fn damaged() -> Error {
    Error::Source(Box::new(BadCheckpoint(
        "the checkpoint is damaged, or is not a learner's".into(),
    )))
}

/// The parts that are still to be read.
pub(crate) struct Parts<'a>(&'a [u8]);

impl<'a> Parts<'a> {
    fn next(&mut self) -> Result<&'a [u8]> {
        let (length, rest) = self.0.split_first_chunk().ok_or_else(damaged)?;
        let length = usize::try_from(u64::from_le_bytes(*length)).map_err(|_| damaged())?;
        let part;
        (part, self.0) = rest.split_at_checked(length).ok_or_else(damaged)?;
        Ok(part)
    }

    fn numbers(&mut self) -> Result<Vec<f64>> {
        Ok(self.next()?.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)).collect())
    }

    /// Copies the next parts, which must be of these lengths.
    pub fn fill(&mut self, outputs: Vec<&mut [f64]>) -> Result<()> {
        outputs.into_iter().try_for_each(|out| {
            let numbers = self.numbers()?;
            (numbers.len() == out.len()).then(|| out.copy_from_slice(&numbers)).ok_or_else(damaged)
        })
    }
}
