//! `deepdict inspect`

use crate::context::Context;
use crate::data::{ModelAndData, PartFlag};
use crate::drawing::draw;
use crate::report::{Report, aligned, printable, timed};
use anyhow::Result;
use deepdict::Source;
use deepdict::hierarchy::{Greedy, Health, Model};
use serde_json::json;
use std::num::NonZeroUsize;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  deepdict inspect model.safetensors
  deepdict inspect model.safetensors --data photos/ --limit 1000
  deepdict inspect model.safetensors --output atoms/";

/// Show a model's layers, classes and atoms, and how its layers behave on data
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, mut_arg("part", |part| part.requires("data")))]
pub struct Inspect {
    /// A model, or a checkpoint
    model: PathBuf,
    /// Data on which to measure each layer's sparsity, dead atoms, condition number and energy kept
    #[arg(long, value_name = "PATH")]
    data: Option<PathBuf>,
    #[command(flatten)]
    part: PartFlag,
    /// Use only this many samples
    #[arg(long, value_name = "N", requires = "data")]
    limit: Option<NonZeroUsize>,
    /// A folder for pictures of the atoms, and every layer's atoms as .npy
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl Inspect {
    pub fn run(self, context: &Context) -> Result<Report> {
        let Self { model: path, data, part, limit, output } = self;
        let (model, samples) = match data.clone() {
            None => (deepdict::Model::load(&path)?, None),
            Some(data) => {
                let inputs = ModelAndData { model: path.clone(), data, part, limit };
                inputs.load(None, None, context).map(|(model, samples)| (model, Some(samples)))?
            }
        };
        let mut report = describe(model.hierarchy())?;
        if let Some(samples) = &samples {
            let (health, seconds) = timed(|| model.health(samples, &mut context.progress()));
            let (health, count) = (health?, samples.count());
            report = report
                .field("seconds", seconds)
                .field("samples", count)
                .field("health", json!(health))
                .line(format_args!("\nOn {count} samples:\n\n{}", health_table(&health)));
        }
        if let Some(drawing) = draw(model.atom_tiles()?).filter(|_| !context.quiet) {
            report = report.line("\nThe first layer's atoms:\n").verbatim(&drawing);
        }
        let Some(folder) = output else { return Ok(report) };
        let inputs = [&[path.as_path()], data.as_deref().as_slice()].concat();
        model.export_atoms(&folder, &inputs, samples.as_ref())?;
        Ok(report.line(format_args!("Wrote the atoms and their pictures to {}.", folder.display())))
    }
}

fn describe(model: &Model) -> Result<Report> {
    let sizes = (0..model.depth()).map(|layer| Ok(model.atoms(layer)?.values().len()));
    let weights = sizes.sum::<Result<usize>>()?;
    let (architecture, table) = match model.greedy() {
        Some(greedy) => {
            let layers: Vec<_> = greedy.layers().collect();
            let design = json!({ "method": "greedy", "input": model.input(), "layers": layers });
            (design, greedy_table(greedy)?)
        }
        None => (json!(model.network()?.architecture()), layer_table(model)?),
    };
    let classes: Vec<String> = model.classes().iter().map(|name| printable(name)).collect();
    Ok(Report::new(0.0)
        .field("architecture", architecture)
        .field("dictionary_weights", weights)
        .field("classes", model.classes())
        .field("calibrated", model.calibration().is_some())
        .field("reading", model.reading.clone())
        .line(format_args!("Input: {}", model.input()))
        .line(format_args!("{} classes: {}\n", classes.len(), classes.join(", ")))
        .line(table)
        .line(format_args!("\n{weights} dictionary weights.")))
}

fn health_table(layers: &[Health]) -> String {
    let header = ["layer", "zero codes", "dead atoms", "condition", "energy kept"];
    let percent = |share: f64| format!("{:.1}%", 100.0 * share);
    let rows = (1..).zip(layers).map(|(number, layer): (usize, _)| {
        vec![
            number.to_string(),
            percent(layer.sparsity),
            layer.dead_atoms.to_string(),
            layer.condition.map_or("-".into(), |condition| format!("{condition:.1}")),
            layer.energy_kept.map_or("-".into(), percent),
        ]
    });
    aligned(&Vec::from_iter([header.map(String::from).into()].into_iter().chain(rows)))
}

fn layer_table(model: &Model) -> Result<String> {
    let header = ["layer", "kind", "atoms", "window", "stride", "l1", "l2", "output"];
    let mut rows = vec![header.map(String::from).into()];
    for (index, layer) in model.network()?.architecture().layers.iter().enumerate() {
        rows.push(vec![
            (index + 1).to_string(),
            format!("{:?}", layer.kind).to_lowercase(),
            layer.atoms.to_string(),
            format!("{0}×{0}", layer.window),
            layer.stride.to_string(),
            layer.l1.to_string(),
            layer.l2.to_string(),
            model.network()?.output_shape(index)?.to_string(),
        ]);
    }
    Ok(aligned(&rows))
}

fn greedy_table(greedy: &Greedy) -> Result<String> {
    let header = ["layer", "coder", "atoms", "window", "nonzeros", "l1", "l2", "codes", "pool"];
    let mut rows = vec![header.map(String::from).into()];
    let square = |side: Option<usize>| side.map_or("-".into(), |side| format!("{side}×{side}"));
    for (index, layer) in greedy.layers().enumerate() {
        rows.push(vec![
            (index + 1).to_string(),
            layer.coder.name().into(),
            layer.atoms.to_string(),
            square(layer.window.map(|window| window.size)),
            if layer.nonzeros > 0 { layer.nonzeros.to_string() } else { "-".into() },
            layer.l1.to_string(),
            layer.l2.to_string(),
            greedy.code_shape(index)?.to_string(),
            square(layer.pool.map(|pool| pool.size)),
        ]);
    }
    Ok(aligned(&rows))
}
