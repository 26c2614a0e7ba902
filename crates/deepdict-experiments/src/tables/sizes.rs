//! Table 1 of the supervised paper, with the weight counts of its Table 4.

use crate::bench::Bench;
use crate::bundled::config;
use crate::designs::{nine_layers, with_depth};
use crate::output::{Outcome, Unit, Verdict};
use anyhow::Result;
use deepdict_core::Shape;

pub fn run(_: &Bench) -> Result<Outcome> {
    let (digit, object) = (Shape::new(28, 28, 1), Shape::new(32, 32, 3));
    let mut outcome = Outcome::new(Unit::Named("millions of dictionary weights"));
    let (mut agree, mut evidence) = (true, Vec::new());
    for (row, config, input, paper) in [
        ("Extended Yale B, 2 layers", config!("faces")?, Shape::new(192, 168, 1), None),
        ("MNIST, 15 layers", config!("mnist")?, digit, None),
        ("CIFAR-10, 9 layers", nine_layers(10)?, object, Some((1.4, 0.1))),
        ("CIFAR-10, 11 layers", with_depth(11)?, object, None),
        ("CIFAR-10, 15 layers", with_depth(15)?, object, Some((0.76, 0.01))),
        ("CIFAR-10, 19 layers", with_depth(19)?, object, None),
        ("CIFAR-10, 23 layers", with_depth(23)?, object, None),
    ] {
        let architecture = config.architecture(input, 10)?;
        let weights = architecture.dictionary_weights()?;
        let millions = weights as f64 / 1e6;
        outcome.table.put(row, "Weights (millions)", paper.map(|(paper, _)| paper), Some(millions));
        let layers = architecture.layers.iter().map(|layer| match layer.stride.width {
            1 => layer.atoms.to_string(),
            stride => format!("{}/{stride}", layer.atoms),
        });
        outcome.note(format!("{row}: {}.", Vec::from_iter(layers).join(", ")));
        if let Some((paper, last_digit)) = paper {
            agree &= (millions - paper).abs() <= last_digit / 2.0;
            evidence.push(weights.to_string());
        }
    }
    outcome.note(
        "Each list gives a layer's atoms, and after a slash its stride. Windows are 3×3, but for the \
         face layers (24×24 and 2×2) and the last two of the 9 layers (1×1). Batch norm and the \
         classifier are not counted.",
    );
    outcome.claim(
        "The 9 and 15 layers have about 1.4 and 0.76 million parameters.",
        Verdict::of(agree),
        format!("They have {} dictionary weights.", evidence.join(" and ")),
    );
    Ok(outcome)
}
