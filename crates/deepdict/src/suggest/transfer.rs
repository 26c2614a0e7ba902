//! Settings for fine-tuning a supervised model on other data.

use super::series_traits::Traits;
use super::{Training, series};
use crate::hierarchy::{Kind, Standardise};
use crate::network::{Architecture, Layer, Pooling, Sides};
use crate::{Dataset, Error, Model, Result, Shape, Source, Window};

/// Multiply-adds of a forward pass that cost as much to train as the unit of [`Training`].
const WORK_IN_A_UNIT: usize = 30_000;

/// The commented TOML for the model's own layers and preprocessing, and for small steps.
pub(super) fn settings(model: &Model, data: &Dataset, shape: Shape) -> Result<String> {
    let Ok(network) = model.hierarchy().network() else {
        return Err(Error::Refused(
            "only a supervised model's layers can be fine-tuned, and this one is greedy".into(),
        ));
    };
    let Architecture { layers, pooling, tolerance, input, .. } = network.architecture();
    let plans = network.plan().layers.iter();
    let work: usize = plans.map(|plan| plan.output.positions() * plan.atoms.len()).sum();
    let work = (work / input.positions()).saturating_mul(shape.positions());
    let training = Training::new(data.count(), work.div_ceil(WORK_IN_A_UNIT), 40, 0.005);
    let augment = match shape {
        _ if shape.positions() == 1 => String::new(),
        _ if shape.is_series() => series::augment(&Traits::of(data, shape)?, shape),
        _ => super::images::augment(shape),
    };
    Ok(format!(
        "tolerance = {tolerance:?}\n\n\
         # The model's layers. Without the last few, the run starts from the others.\n\
         layers = [\n{}]\n\n\
         [preprocess]\n{}\n\
         [classifier]\n\
         pooling = \"{}\"\n\
         loss = \"cross-entropy\" # or \"relu\"\n\n\
         {training}\
         muon = {{ rate = 0.005 }} # the atoms' own rate; lower keeps more of the model\n\
         {augment}",
        layers.iter().map(layer_line).collect::<String>(),
        preprocess_lines(model),
        if *pooling == Pooling::Average { "average" } else { "flatten" },
    ))
}

/// Gives the settings that are not at their defaults, and the penalties.
fn layer_line(layer: &Layer) -> String {
    let Layer { atoms, window, stride, padding, l1, l2, .. } = *layer;
    let mut keys = vec![format!("atoms = {atoms}"), format!("window = {window}")];
    keys.extend((stride != Sides::square(1)).then(|| format!("stride = {stride}")));
    keys.extend(
        (padding != Window::centred(window).padding).then(|| format!("padding = {padding}")),
    );
    keys.push(match layer.kind {
        Kind::Coding => format!("l1 = {l1:?}, l2 = {l2:?}"),
        kind => format!("kind = {:?}", kind.name()),
    });
    keys.extend(layer.max_nonzeros.map(|most| format!("max_nonzeros = {most}")));
    keys.extend((!layer.batch_norm).then(|| "batch_norm = false".into()));
    format!("    {{ {} }},\n", keys.join(", "))
}

fn preprocess_lines(model: &Model) -> String {
    let steps = model.hierarchy().preprocessing();
    let standardise = match steps.standardise {
        Standardise::Channels => "channels",
        Standardise::Overall => "overall",
        Standardise::None => "none",
    };
    let lines = [
        steps.log_offset.map(|offset| format!("log_offset = {offset:?}\n")),
        steps.unit_patches.map(|side| format!("unit_patches = {side}\n")),
        Some(format!("standardise = \"{standardise}\"\n")),
    ];
    lines.into_iter().flatten().collect()
}
