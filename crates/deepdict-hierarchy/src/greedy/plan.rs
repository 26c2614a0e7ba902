//! A greedy hierarchy's shapes, checked against the limits before anything is allocated.

use super::GreedyLayer;
use deepdict_core::{Result, Shape, Window, check};
use serde::{Deserialize, Serialize};

const MOST_LAYERS: usize = 256;
/// Values in one sample at any depth.
const MOST_VALUES: usize = 1 << 26;
const MOST_PARAMETERS: usize = 1 << 29;

/// A greedy hierarchy without what it learns.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Design {
    pub input: Shape,
    pub layers: Vec<GreedyLayer>,
    pub tolerance: f64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct LayerPlan {
    pub layer: GreedyLayer,
    pub input: Shape,
    pub atom: Shape,
    pub codes: Shape,
    pub output: Shape,
}

impl Design {
    /// Checks the settings that do not depend on the input.
    pub fn validate_settings(&self) -> Result<()> {
        check::count("the number of layers", self.layers.len().max(1), MOST_LAYERS)?;
        let tolerance = self.tolerance;
        check::that(tolerance > 0.0 && tolerance < 1.0, "tolerance", tolerance, "between 0 and 1")?;
        let mut layers = self.layers.iter().enumerate();
        layers
            .try_for_each(|(index, layer)| layer.validate().map_err(|cause| cause.in_layer(index)))
    }

    /// The size of the last layer's output.
    pub fn features(&self) -> Result<usize> {
        Ok(self.plan()?.last().map_or(self.input.size(), |plan| plan.output.size()))
    }

    pub(super) fn plan(&self) -> Result<Vec<LayerPlan>> {
        self.validate_settings()?;
        check::count("the size of a sample", self.input.size(), MOST_VALUES)?;
        let (mut input, mut plans, mut parameters) = (self.input, Vec::new(), 0);
        for (index, &layer) in self.layers.iter().enumerate() {
            let plan = LayerPlan::new(layer, input).map_err(|error| error.in_layer(index))?;
            parameters += layer.atoms * plan.atom.size().max(layer.atoms);
            input = plan.output;
            plans.push(plan);
        }
        let name = "the size of all dictionaries, or of their Gram matrices";
        check::count(name, parameters.max(1), MOST_PARAMETERS)?;
        Ok(plans)
    }
}

impl LayerPlan {
    fn new(layer: GreedyLayer, input: Shape) -> Result<Self> {
        let (atom, codes) = match layer.window {
            Some(window) => {
                let codes = slide(window, input, layer.atoms)?;
                let values = window.taps().saturating_mul(input.positions().max(input.channels));
                check::count("the size of all windows", values, MOST_VALUES)?;
                (window.shape(input.channels), codes)
            }
            None => (input, Shape::flat(layer.atoms)),
        };
        let output = match layer.pool {
            Some(pool) => {
                let room = pool.padded(codes);
                let fits = format_args!("at most {room} for codes of {codes}");
                check::that(pool.size.within(room), "pool", pool.size, fits)?;
                slide(pool, codes, layer.atoms)?
            }
            None => codes,
        };
        Ok(Self { layer, input, atom, codes, output })
    }
}

fn slide(window: Window, input: Shape, channels: usize) -> Result<Shape> {
    let output = window.output(input, channels)?;
    check::count("the size of the output", output.size(), MOST_VALUES)?;
    let taps = window.taps().saturating_mul(output.positions());
    check::count("the size of all windows", taps, MOST_VALUES)?;
    Ok(output)
}
