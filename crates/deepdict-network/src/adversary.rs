//! Training against universal perturbations.
//!
//! This follows Shafahi and others, "Universal Adversarial Training": the backward pass that
//! lowers the loss in the parameters also raises it in the perturbation, so it costs nothing more.

use deepdict_core::{Matrix, Real, Result, Shape, Team, View, check, linalg};

/// A batch is dealt into this many groups. The first stays clean, and each other has its own
/// perturbation: batch norm would subtract one that all samples shared.
const GROUPS: usize = 4;
/// Each perturbation's step, in radii. Long steps keep the network from learning one vector by heart.
const STRIDES: [f64; GROUPS] = [0.0, 1.0, 1.0, 3.0];

/// The perturbations that training must withstand.
#[derive(Clone, Debug, PartialEq)]
pub struct Threat {
    /// Their largest norm, in the attacker's units.
    pub radius: f64,
    /// For each channel, the change in the network's input for one of those units.
    pub gains: Vec<f64>,
}

#[derive(Debug)]
pub(crate) struct Adversary<T> {
    threat: Threat,
    /// One for each group, in the attacker's units.
    pub perturbations: Matrix<T>,
}

impl<T: Real> Adversary<T> {
    pub fn new(threat: Threat, input: Shape) -> Result<Self> {
        check::positive("the perturbations' radius", threat.radius)?;
        check::size("gains, one for each channel", input.channels, threat.gains.len())?;
        threat.gains.iter().try_for_each(|&gain| check::non_negative("a gain", gain))?;
        Ok(Self { threat, perturbations: Matrix::zeros(GROUPS, input.size()) })
    }

    /// What is added to the network's input, for a share of a batch that starts at sample `first`.
    pub fn offsets(&self, first: usize) -> Matrix<T> {
        let groups = Vec::from_iter((0..GROUPS).map(|row| (first + row) % GROUPS));
        let mut offsets = self.perturbations.view().select(&groups);
        self.amplify(&mut offsets);
        offsets
    }

    /// Moves each perturbation up the loss, given this rank's share of the input's gradient.
    pub fn ascend(&mut self, gradient: View<T>, first: usize, team: &dyn Team) -> Result<()> {
        let mut slopes = Matrix::zeros(GROUPS, gradient.columns());
        for (sample, row) in (first..).zip(gradient.iter()) {
            let weight = T::of(gradient.rows() as f64);
            linalg::add_scaled(slopes.row_mut(sample % GROUPS), weight, row);
        }
        team.sum(slopes.values_mut())?;
        self.amplify(&mut slopes);
        for (group, stride) in STRIDES.into_iter().enumerate() {
            let (slope, perturbation) = (slopes.row_mut(group), self.perturbations.row_mut(group));
            linalg::normalise(slope);
            linalg::add_scaled(perturbation, T::of(stride * self.threat.radius), slope);
            crate::attack::confine(perturbation, self.threat.radius);
        }
        Ok(())
    }

    fn amplify(&self, images: &mut Matrix<T>) {
        let values = images.values_mut().iter_mut();
        values.zip(self.threat.gains.iter().cycle()).for_each(|(value, &by)| *value *= T::of(by));
    }
}
