//! A greedy hierarchy's place in the [`Container`].

use super::plan::LayerPlan;
use super::{Design, Fitted, Greedy};
use crate::Result;
use crate::container::Container;
use deepdict_core::{Dictionary, Matrix};

/// The names and shapes of a layer's atoms, mean and scale. The last two may be absent.
fn tensors(index: usize, plan: &LayerPlan) -> [Option<(String, Vec<usize>)>; 3] {
    let (layer, atom) = (plan.layer, plan.atom);
    let named = |name, shape: &[usize]| (format!("layers.{index}.{name}"), shape.to_vec());
    let shape = [layer.atoms, atom.height, atom.width, atom.channels];
    [
        Some(named("atoms", &shape)),
        (layer.centre && layer.window.is_none()).then(|| named("mean", &shape[1..])),
        (layer.whiten > 0.0).then(|| named("scale", &shape[..1])),
    ]
}

impl Greedy {
    pub(crate) fn store(&self, container: &mut Container) -> Result<()> {
        container.put_section("greedy", &self.design())?;
        for (index, Fitted { plan, dictionary, mean, scale }) in self.layers.iter().enumerate() {
            let values = [dictionary.atoms().values(), mean, scale];
            for (tensor, values) in tensors(index, plan).into_iter().zip(values) {
                if let Some((name, shape)) = tensor {
                    container.put_tensor(&name, &shape, values);
                }
            }
        }
        Ok(())
    }

    /// The greedy hierarchy in a container, if it holds one.
    pub(crate) fn restore(container: &Container) -> Result<Option<Self>> {
        let Some(design) = container.section::<Option<Design>>("greedy")? else { return Ok(None) };
        let mut layers = Vec::new();
        for (index, plan) in design.plan()?.into_iter().enumerate() {
            let [atoms, mean, scale] = tensors(index, &plan).map(|tensor| {
                tensor.map_or(Ok(Vec::new()), |(name, shape)| container.tensor(&name, &shape))
            });
            let dictionary =
                Dictionary::new(Matrix::new(plan.layer.atoms, plan.atom.size(), atoms?)?)?;
            layers.push(Fitted { plan, dictionary, mean: mean?, scale: scale? });
        }
        Ok(Some(Self { input: design.input, tolerance: design.tolerance, layers }))
    }
}
