//! `deepdict inspect`

use crate::atoms::Atoms;
use crate::context::Context;
use crate::output;
use crate::report::{Report, aligned, printable};
use anyhow::{Context as _, Result};
use deepdict_data::write_matrix;
use deepdict_hierarchy::{Greedy, Model};
use serde_json::json;
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  deepdict inspect model.safetensors
  deepdict inspect model.safetensors --output atoms/";

/// Show a model's layers, classes and atoms
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Inspect {
    /// A model, or a checkpoint
    model: PathBuf,
    /// A folder for a picture of the first layer's atoms, and every layer's atoms as .npy
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,
}

impl Inspect {
    pub fn run(self, context: &Context) -> Result<Report> {
        let model = Model::load(&self.model)?;
        let sizes = (0..model.depth()).map(|layer| Ok(model.atoms(layer)?.values().len()));
        let weights = sizes.sum::<Result<usize>>()?;
        let (architecture, table) = match model.greedy() {
            Some(greedy) => {
                let layers: Vec<_> = greedy.layers().collect();
                let design =
                    json!({ "method": "greedy", "input": model.input(), "layers": layers });
                (design, greedy_table(greedy)?)
            }
            None => (json!(model.network()?.architecture()), layer_table(&model)?),
        };
        let classes: Vec<String> = model.classes().iter().map(|name| printable(name)).collect();
        let mut report = Report::new(0.0)
            .field("architecture", architecture)
            .field("dictionary_weights", weights)
            .field("classes", model.classes())
            .field("reading", model.reading.clone())
            .line(format_args!("Input: {}", model.input()))
            .line(format_args!("{} classes: {}\n", classes.len(), classes.join(", ")))
            .line(table)
            .line(format_args!("\n{weights} dictionary weights."));
        let atoms = Atoms::of_first_layer(&model)?;
        if let Some(drawing) = atoms.draw().filter(|_| !context.quiet) {
            report = report.line(format_args!("\nThe first layer's atoms:\n\n{drawing}"));
        }
        let Some(folder) = &self.output else { return Ok(report) };
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot make {}", folder.display()))?;
        let checked = |name: &str| {
            let path = folder.join(name);
            output::check(&path, &[Path::new(&self.model)]).map(|()| path)
        };
        atoms.save(&checked("atoms.png")?)?;
        for layer in 0..model.depth() {
            write_matrix(checked(&format!("layer-{}.npy", layer + 1))?, model.atoms(layer)?)?;
        }
        Ok(report
            .line(format_args!("Wrote atoms.png and each layer's atoms to {}.", folder.display())))
    }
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
