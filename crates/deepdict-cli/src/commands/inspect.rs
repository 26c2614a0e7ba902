//! `deepdict inspect`

use crate::coder::CoderFlags;
use crate::context::Context;
use crate::data::{ModelAndData, PartFlag};
use crate::drawing::draw;
use crate::report::{Report, aligned, printable, timed};
use anyhow::{Result, bail};
use deepdict::hierarchy::{Greedy, Health, Model};
use deepdict::{Sides, Source, Window, signals};
use serde_json::json;
use std::num::NonZeroUsize;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  deepdict inspect model.safetensors
  deepdict inspect model.safetensors --data photos/ --limit 1000
  deepdict inspect model.safetensors --output atoms/
  deepdict inspect atoms.safetensors --data test.npy --coder omp --nonzeros 32 --output atoms.csv";

/// Show a model's layers or a dictionary's atoms, and how they behave on data
#[derive(clap::Args)]
#[command(
    after_help = EXAMPLES,
    mut_arg("part", |part| part.requires("data")),
    mut_arg("coder", |coder| coder.required(false).requires("data").help("For a dictionary: how the data is coded"))
)]
pub struct Inspect {
    /// A model, a checkpoint of one, or a dictionary with one atom in each row
    pub(super) model: PathBuf,
    /// Data on which to measure each layer's sparsity, dead atoms, condition number and energy
    /// kept; for a dictionary, each atom's frequency and the rows that use it most
    #[arg(long, value_name = "PATH")]
    pub(super) data: Option<PathBuf>,
    #[command(flatten)]
    pub(super) part: PartFlag,
    /// Use only this many samples
    #[arg(long, value_name = "N", requires = "data")]
    pub(super) limit: Option<NonZeroUsize>,
    /// For a dictionary: the rows to list for each atom [default: 5]
    #[arg(long, value_name = "N", requires = "data")]
    pub(super) top: Option<usize>,
    /// For a dictionary: read NaN and empty cells in the data as missing values
    #[arg(long, requires = "data")]
    pub(super) missing: bool,
    /// A folder for pictures of the atoms, and every layer's atoms as .npy; for a dictionary, a
    /// .csv file with a line for each atom
    #[arg(long, short, value_name = "PATH")]
    pub(super) output: Option<PathBuf>,
    #[command(flatten)]
    pub(super) coder: Option<CoderFlags>,
}

impl Inspect {
    pub fn run(self, context: &Context) -> Result<Report> {
        if signals::Inspect::suits(&self.model) {
            return self.run_on_dictionary(context);
        }
        let Self { model: path, data, part, limit, output, top, missing, coder } = self;
        if coder.is_some() || top.is_some() || missing {
            deepdict::Model::load(&path)?;
            bail!("--coder, --top and --missing are for a dictionary, and this is a model");
        }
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
        if let Some(drawing) = draw(&model)?.filter(|_| !context.quiet) {
            report = report.line("").verbatim(&drawing);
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
    let layers = match model.depth() {
        0 => "No layers.".into(),
        _ => format!("{table}\n\n{weights} dictionary weights."),
    };
    let classifier = model.classifier().map_or("no classifier", |kind| kind.description());
    let classes: Vec<String> = model.classes().iter().map(|name| printable(name)).collect();
    Ok(Report::new(0.0)
        .field("architecture", architecture)
        .field("dictionary_weights", weights)
        .field("classes", model.classes())
        .field("classifier", model.classifier().map(|kind| kind.name()))
        .field("calibrated", model.calibration().is_some())
        .field("reading", model.reading.clone())
        .line(format_args!("Input: {}", model.input()))
        .line(format_args!("{} classes: {}\n", classes.len(), classes.join(", ")))
        .line(format_args!("{layers} The model ends in {classifier}.")))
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

fn sides(Sides { height, width }: Sides) -> String {
    format!("{height}×{width}")
}

fn layer_table(model: &Model) -> Result<String> {
    let header = ["layer", "kind", "atoms", "window", "stride", "l1", "l2", "output"];
    let mut rows = vec![header.map(String::from).into()];
    for (index, layer) in model.network()?.architecture().layers.iter().enumerate() {
        rows.push(vec![
            (index + 1).to_string(),
            format!("{:?}", layer.kind).to_lowercase(),
            layer.atoms.to_string(),
            sides(layer.window),
            if layer.stride.height == layer.stride.width {
                layer.stride.to_string()
            } else {
                sides(layer.stride)
            },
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
    let size = |window: Option<Window>| window.map_or("-".into(), |window| sides(window.size));
    for (index, layer) in greedy.layers().enumerate() {
        rows.push(vec![
            (index + 1).to_string(),
            layer.coder.name().into(),
            layer.atoms.to_string(),
            size(layer.window),
            if layer.nonzeros > 0 { layer.nonzeros.to_string() } else { "-".into() },
            layer.l1.to_string(),
            layer.l2.to_string(),
            greedy.code_shape(index)?.to_string(),
            size(layer.pool),
        ]);
    }
    Ok(aligned(&rows))
}
