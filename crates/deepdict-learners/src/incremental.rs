//! Online learning from batches that the caller brings one at a time.

use crate::checked::Checked;
use crate::learner::Settings;
use crate::online::State;
use crate::{Learned, Online, Stop, checkpoint};
use deepdict_core::{Error, Real, Result, View, check};

/// [`Online`] learning in progress, which keeps its sums from one batch to the next.
///
/// The first atoms come from the first batch, unless the learner was given a dictionary to start
/// from. The learner's `iterations` and `batch` play no part.
///
/// ```
/// use deepdict_learners::{Matrix, Omp, Online, random};
///
/// let mut learning = Online::new(16, Omp::nonzeros(2)).begin();
/// for day in 0..30 {
///     let batch: Matrix = random::gaussian(128, 8, &mut random::stream(0, day));
///     learning.step(&batch)?;
/// }
/// let learned = learning.finish()?;
/// assert_eq!((learned.size(), learned.history.len()), (16, 30));
/// # Ok::<(), deepdict_learners::Error>(())
/// ```
#[derive(Clone)]
pub struct Incremental<T = f32> {
    settings: Settings,
    begun: Option<(State<T>, Learned<T>)>,
}

impl Online {
    /// Starts to learn from one batch at a time.
    pub fn begin<T: Real>(&self) -> Incremental<T> {
        Incremental { settings: self.settings.clone(), begun: None }
    }

    /// Goes on from [`Incremental::to_bytes`], with this learner's settings. Its number of atoms
    /// must be the same.
    pub fn resume<T: Real>(&self, bytes: &[u8]) -> Result<Incremental<T>> {
        let settings = self.settings.clone();
        settings.validate()?;
        let (learned, _, mut parts) = checkpoint::read(bytes, &identity(&settings))?;
        check::size("atoms in the checkpoint", settings.atoms, learned.size())?;
        let mut state = State::new(&settings, learned.atoms(), settings.batch);
        parts.fill(state.numbers())?;
        Ok(Incremental { settings, begun: Some((state, learned)) })
    }
}

impl<T: Real> Incremental<T> {
    /// Learns from a signals × features batch of any size. A batch that is refused changes nothing.
    pub fn step<'a>(&mut self, batch: impl Into<View<'a, T>>) -> Result<&Learned<T>> {
        let (batch, settings) = (batch.into(), &self.settings);
        settings.validate()?;
        let checked = Checked::new(&batch, settings.missing)?;
        let (state, learned) = match &mut self.begun {
            Some(begun) => begun,
            none => {
                let learned = Learned { stop: Stop::Iterations, ..settings.begin(&checked)? };
                none.insert((State::new(settings, learned.atoms(), batch.rows()), learned))
            }
        };
        check::size(
            "features in a signal, as in the first batch",
            learned.features(),
            batch.columns(),
        )?;
        state.step(settings, learned, (batch, &Vec::from_iter(0..batch.rows())), true)?;
        Ok(learned)
    }

    /// Sets whether later batches may replace wasted atoms. A new atom takes some batches to be
    /// fitted, so turn this off before the last ones.
    pub fn replace_atoms(&mut self, replace: bool) {
        self.settings.replace_atoms = replace;
    }

    /// Whether the dictionary is so large that atoms move by steps, whose size [`Self::rate`] sets.
    pub fn has_rate(&self) -> bool {
        self.settings.is_linear()
    }

    /// Sets the share of their steps that such atoms take, from 0 to 1, once there has been a batch.
    /// Let it fall to 0 over the last batches, to average out their noise.
    pub fn rate(&mut self, share: f64) -> Result<()> {
        check::that((0.0..=1.0).contains(&share), "rate", share, "from 0 to 1")?;
        self.begun.iter_mut().for_each(|(state, _)| state.rate = share);
        Ok(())
    }

    /// The atoms so far, once there has been a batch.
    pub fn learned(&self) -> Option<&Learned<T>> {
        self.begun.as_ref().map(|(_, learned)| learned)
    }

    /// The atoms and sums so far, for [`Online::resume`], once there has been a batch.
    pub fn to_bytes(&self) -> Option<Vec<u8>> {
        let (state, learned) = self.begun.as_ref()?;
        Some(checkpoint::write(&identity(&self.settings), learned, &[], &state.clone().numbers()))
    }

    /// The atoms. It fails if there was no batch, or if every code was zero.
    pub fn finish(self) -> Result<Learned<T>> {
        let (_, learned) = self.begun.ok_or(Error::Empty { what: "signals" })?;
        learned.check_fitted(self.settings.coder).map(|()| learned)
    }
}

/// What decides which sums are kept.
fn identity(settings: &Settings) -> String {
    let sums = if settings.is_linear() { "diagonal" } else { "complete" };
    format!(
        "the method: incremental\nmissing values: {}\nthe kind of sums: {sums}\n",
        settings.missing
    )
}

impl<T> std::fmt::Debug for Incremental<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter
            .debug_struct("Incremental")
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}
