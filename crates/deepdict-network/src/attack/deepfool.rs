//! The nearest point of another class, for each sample.

use super::{classes, contrasts, rivals};
use crate::Differentiable;
use deepdict_classifiers::best_class;
use deepdict_core::{Matrix, Real, Result, View, check, linalg};

/// Samples attacked together.
const BATCH: usize = 64;
/// The shortest step, as a share of the sample's norm, so that a tie is broken.
const LEAST_STEP: f64 = 1e-5;

/// Approximates `argmin ‖r‖ such that x + r changes class`, by stepping to the nearest boundary of
/// the linearised classifier until the class changes. See Moosavi-Dezfooli, Fawzi and Frossard,
/// "DeepFool: a simple and accurate method to fool deep neural networks", 2016.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DeepFool {
    /// The classes with the largest outputs that a step considers. Each costs a backward pass.
    pub rivals: usize,
    /// The most steps for a sample.
    pub steps: usize,
    /// The share by which the perturbation is lengthened, to cross the boundary.
    pub overshoot: f64,
}

impl Default for DeepFool {
    fn default() -> Self {
        Self { rivals: 9, steps: 50, overshoot: 0.02 }
    }
}

/// What [`DeepFool`] found.
#[derive(Clone, Debug, PartialEq)]
pub struct Fooled<T = f32> {
    /// One for each sample.
    pub perturbations: Matrix<T>,
    /// Whether each sample's class changed before the steps ran out.
    pub changed: Vec<bool>,
}

impl DeepFool {
    /// Attacks each row of `samples`.
    pub fn attack<T: Real>(
        &self,
        model: &mut dyn Differentiable<T>,
        samples: View<T>,
    ) -> Result<Fooled<T>> {
        samples.validate("samples")?;
        let (mut values, mut changed) = (Vec::new(), Vec::new());
        for start in (0..samples.rows()).step_by(BATCH) {
            let batch = samples.slice(start..start + BATCH);
            let own = classes(model, batch)?;
            let fooled = self.leave(model, batch, &own)?;
            values.extend_from_slice(fooled.perturbations.values());
            changed.extend(fooled.changed);
        }
        let perturbations = Matrix::new(samples.rows(), samples.columns(), values)?;
        Ok(Fooled { perturbations, changed })
    }

    /// Moves each sample out of its `own` class. One that is outside it already stays.
    pub(super) fn leave<T: Real>(
        &self,
        model: &mut dyn Differentiable<T>,
        samples: View<T>,
        own: &[usize],
    ) -> Result<Fooled<T>> {
        check::count("rivals", self.rivals, usize::MAX)?;
        check::count("steps", self.steps, usize::MAX)?;
        check::non_negative("overshoot", self.overshoot)?;
        let mut perturbations = Matrix::zeros(samples.rows(), samples.columns());
        let mut changed = vec![false; samples.rows()];
        for step in 0..=self.steps {
            let open = Vec::from_iter((0..samples.rows()).filter(|&sample| !changed[sample]));
            let mut moved = samples.select(&open);
            let so_far = perturbations.view().select(&open);
            linalg::add_scaled(moved.values_mut(), T::one(), so_far.values());
            let outputs = model.outputs(moved.view())?;
            for (&sample, outputs) in open.iter().zip(outputs.view().iter()) {
                changed[sample] = best_class(outputs) != own[sample];
            }
            if step == self.steps || !changed.contains(&false) {
                break;
            }
            let owns = Vec::from_iter(open.iter().map(|&sample| own[sample]));
            let nearest = self.nearest_boundaries(model, outputs.view(), &owns)?;
            for (&sample, (distance, normal)) in open.iter().zip(nearest) {
                if !changed[sample] {
                    let length = distance.max(LEAST_STEP * linalg::norm(samples.row(sample)));
                    let length = T::of((1.0 + self.overshoot) * length);
                    linalg::add_scaled(perturbations.row_mut(sample), length, &normal);
                }
            }
        }
        Ok(Fooled { perturbations, changed })
    }

    /// Each sample's distance to its nearest linearised boundary, and that boundary's unit normal.
    /// Where no output has a gradient, the normal is empty.
    fn nearest_boundaries<T: Real>(
        &self,
        model: &mut dyn Differentiable<T>,
        outputs: View<T>,
        own: &[usize],
    ) -> Result<Vec<(f64, Vec<T>)>> {
        let ranked = Vec::from_iter(outputs.iter().zip(own).map(|(row, &own)| rivals(row, own)));
        let mut nearest = vec![(f64::INFINITY, Vec::new()); own.len()];
        for rank in 0..self.rivals.min(outputs.columns() - 1) {
            let pairs = Vec::from_iter(own.iter().zip(&ranked).map(|(&a, b)| (a, b[rank], 1.0)));
            let mut normals = model.gradient(contrasts(outputs.columns(), &pairs).view())?;
            for (row, &(own, rival, _)) in pairs.iter().enumerate() {
                let gap = (outputs.row(row)[own] - outputs.row(row)[rival]).wide();
                let distance = gap / linalg::normalise(normals.row_mut(row));
                if distance < nearest[row].0 {
                    nearest[row] = (distance, normals.row(row).to_vec());
                }
            }
        }
        Ok(nearest)
    }
}
