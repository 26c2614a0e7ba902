//! Table 3 of the supervised paper.

use crate::bench::{Bench, Budget};
use crate::bundled::config;
use crate::data::first;
use crate::method::Method;
use crate::table::{Table, Unit};
use anyhow::Result;
use deepdict_core::optimise;
use deepdict_hierarchy::Config;
use deepdict_network::{Augment, Loss, Pooling, Recipe};

const COLUMN: &str = "Error (%)";
const ALL: usize = usize::MAX;

pub fn run(bench: &Bench) -> Result<Table> {
    let budget = bench.options.budget;
    let ([train, test], name) = bench.digits()?;
    let (trained, scored) = budget.pick((256, 100), (ALL, ALL), (ALL, ALL));
    let split = bench.split([first(&train, trained)?, first(&test, scored)?])?;
    let mut table = Table::new(Unit::Error);
    table.used(format!("{name}: {split}."));
    let measure = |table: &mut Table, row, paper, method| -> Result<()> {
        table.add(row, COLUMN, paper, &[bench.measure(row, COLUMN, &method, &split)?]);
        Ok(())
    };

    let ksvd = |label_weight, consistency| Method::Ksvd {
        atoms: budget.pick(40, 1000, 1000),
        nonzeros: 5,
        label_weight,
        consistency,
    };
    measure(&mut table, "SRC", Some(4.31), Method::Src { l1: 0.05 })?;
    measure(&mut table, "LLC", None, Method::Llc { neighbours: 10, ridge: 1e-2 })?;
    measure(&mut table, "D-KSVD", Some(9.67), ksvd(1.0, None))?;
    measure(&mut table, "LC-KSVD", Some(7.42), ksvd(0.1, Some(0.001)))?;
    measure(&mut table, "Task-driven", Some(0.54), task_driven(budget))?;
    table.quote("Invariant scattering", COLUMN, 0.43);
    table.quote("CKN", COLUMN, 0.39);
    let ours = hierarchy(budget)?;
    measure(&mut table, "DDL", Some(0.32), Method::Hierarchy(ours.clone()))?;

    let Recipe { epochs, batch, rate, .. } = ours.training;
    table.note(format!(
        "DDL is the paper's 15 layers (`configs/mnist.toml`) under the loss of Eq. 24. \
         Epochs: {epochs}; batch {batch}; peak rate {rate}; {}. Settings were chosen on a \
         validation split, and the model was then fitted to all the training images.",
        budget.pick(
            "no augmentation",
            "no augmentation",
            "shifts of 2, rotation to 12° and scaling by 10%"
        )
    ));
    table.note(
        "It departs from the paper in using Adam with a warm-up and linear decay, not plain \
         SGD; in averaging the last codes over positions, not concatenating them; in a \
         classifier bias; in keeping a gradient for the true class when its output is \
         negative; and in coordinate descent to within 1%, not FISTA. Stride 2 is in the \
         first layer of sections 3 and 4.",
    );
    if budget == Budget::Full {
        measure(&mut table, "DDL as published", Some(0.32), Method::Hierarchy(as_published(ours)))?;
        table.note(
            "DDL as published has plain SGD at a constant rate, concatenated codes, Eq. 24 as \
             printed and no augmentation. The paper gives no rate, penalties or epochs.",
        );
        table.note(
            "Task-driven learning has one dictionary of 400 non-negative atoms and 12 epochs, \
             with no search for larger settings.",
        );
    } else {
        table.note(
            "The paper does not say how long it trained. This budget trains DDL for one epoch and \
             task-driven learning briefly, which leaves both short of it.",
        );
    }
    Ok(table)
}

fn hierarchy(budget: Budget) -> Result<Config> {
    let mut config = config!("mnist")?;
    if budget == Budget::Full {
        let augment = Augment { shift: 2, rotation: 12.0, scale: 0.1, ..Augment::default() };
        config.training =
            Recipe { epochs: 30, batch: 256, warmup: 0.05, augment, ..config.training };
    }
    Ok(config)
}

fn as_published(mut config: Config) -> Config {
    (config.classifier.pooling, config.classifier.loss) = (Pooling::Flatten, Loss::StrictRelu);
    config.training = Recipe {
        epochs: config.training.epochs,
        optimiser: optimise::Method::Sgd,
        momentum: 0.0,
        rate: 0.1,
        warmup: 0.0,
        schedule: optimise::Schedule::Constant,
        ..Recipe::default()
    };
    config
}

fn task_driven(budget: Budget) -> Method {
    let augment = Augment { shift: 1, ..Augment::default() };
    let recipe = Recipe {
        epochs: budget.pick(2, 2, 12),
        batch: 128,
        rate: 0.003,
        augment,
        ..Recipe::default()
    };
    Method::TaskDriven { atoms: budget.pick(40, 400, 400), l1: 0.1, l2: 0.05, recipe }
}
