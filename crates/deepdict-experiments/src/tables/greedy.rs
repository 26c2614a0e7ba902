//! Tables 1 and 2 of the greedy paper.

use crate::bench::Bench;
use crate::bundled::{self, config};
use crate::data::{Subject, first};
use crate::method::Method;
use crate::options::Budget;
use crate::output::{Outcome, Unit, Verdict};
use crate::sigmoid_stack::{Rule, Stack};
use anyhow::Result;
use deepdict_core::Source;
use deepdict_data::{Dataset, Ingredients, Noise, Origin, Variation, Varied};

/// For each data set, the paper's DDL, DBN and SAE in its first condition and then its second.
type Figures = [[f64; 6]; 6];

const UNDER_NOISE: Figures = [
    [97.56, 97.34, 90.86, 96.97, 96.38, 58.01],
    [97.78, 96.68, 88.18, 95.07, 91.02, 55.09],
    [86.92, 29.08, 86.28, 84.98, 37.28, 55.50],
    [83.92, 85.27, 36.74, 82.81, 83.02, 23.03],
    [76.68, 55.68, 70.06, 70.94, 52.17, 52.70],
    [68.58, 30.43, 68.69, 68.58, 35.51, 52.93],
];
const FROM_FEWER_IMAGES: Figures = [
    [97.86, 97.62, 96.23, 97.70, 96.11, 95.94],
    [97.8, 96.98, 93.32, 95.29, 85.35, 92.4],
    [90.83, 86.92, 93.35, 87.80, 81.86, 92.21],
    [89.43, 88.89, 37.90, 87.40, 82.77, 37.29],
    [73.60, 61.27, 72.91, 73.10, 51.32, 72.17],
    [73.58, 35.70, 69.68, 72.26, 30.49, 61.40],
];

/// What is done to a data set before any method sees it.
#[derive(Clone, Copy)]
enum Condition {
    Noisy(Noise),
    /// Only this percentage of the training images, from the first on.
    First(usize),
}

pub fn under_noise(bench: &Bench) -> Result<Outcome> {
    let conditions = [
        ("Gaussian noise", Condition::Noisy(Noise::Gaussian(0.1))),
        ("impulse noise", Condition::Noisy(Noise::Impulse(0.1))),
    ];
    let mut outcome = run(bench, &UNDER_NOISE, conditions, false)?;
    outcome.note(
        "Gaussian noise has σ = 0.1 on pixels from 0 to 1. Impulse noise sets 10% of each \
         image's pixels to 0 or 1. Both apply to training and test images.",
    );
    outcome.note(
        "Every setting was chosen on images without noise, which costs the Windows column \
         most.",
    );
    judge(&mut outcome, "under noise");
    Ok(outcome)
}

pub fn from_fewer_images(bench: &Bench) -> Result<Outcome> {
    let conditions = [("12K", Condition::First(100)), ("8K", Condition::First(66))];
    let supervised = bench.options.budget != Budget::Quick;
    let mut outcome = run(bench, &FROM_FEWER_IMAGES, conditions, supervised)?;
    outcome.note("12K is all the training images and 8K the first 66% of them, also for MNIST.");
    judge(&mut outcome, "from fewer images");
    if supervised {
        outcome.note(
            "Supervised is 1-NN on the features of `configs/digits-small.toml`, which is trained \
         with the labels, and with rotation by any angle on the rotated sets.",
        );
    }
    Ok(outcome)
}

fn run(
    bench: &Bench,
    paper: &Figures,
    conditions: [(&str, Condition); 2],
    supervised: bool,
) -> Result<Outcome> {
    let (budget, seed) = (bench.options.budget, bench.options.seed);
    let (([train, test], source), photos) = (bench.parts(Subject::Mnist)?, bundled::photos()?);
    let (trained, scored) = budget.pick((500, 100), (12_000, 50_000), (12_000, 50_000));
    let ingredients = Ingredients {
        digits: &[&train, &test],
        photos: &photos,
        train: trained,
        test: scored,
        seed,
    };
    let mut outcome = Outcome::new(Unit::Accuracy);
    let mut regenerated = false;
    for (variation, paper) in [None].into_iter().chain(Variation::ALL.map(Some)).zip(paper) {
        let (row, parts, origin) = match variation {
            None => (
                "MNIST",
                [first(&train, budget.pick(trained, 50_000, 50_000))?, first(&test, scored)?],
                source.into(),
            ),
            Some(variation) => {
                let Varied { train, test, origin } = match budget {
                    Budget::Smoke => variation.regenerate(&ingredients)?,
                    _ => variation.open(&bench.store(), &ingredients)?,
                };
                regenerated |= origin != Origin::Original;
                (variation.name(), [train, test], origin.to_string())
            }
        };
        outcome.used(format!(
            "{row}: {origin}, {} training and {} test images.",
            parts[0].count(),
            parts[1].count()
        ));
        let methods = methods(budget, variation, supervised)?;
        for ((group, condition), paper) in conditions.iter().zip(paper.chunks(3)) {
            let split = bench.split(row, condition.apply(&parts, seed)?)?;
            for (index, (name, method)) in methods.iter().enumerate() {
                let column = format!("{name}, {group}");
                outcome.table.add(
                    row,
                    &column,
                    paper.get(index).copied(),
                    &[bench.measure(row, &column, method, &split)?],
                );
            }
        }
    }
    if regenerated {
        outcome.note(
            "Regenerated sets are not the paper's. In particular bg-img and bg-img-rot use five \
         other photos, so their figures compare with the paper's only roughly.",
        );
    }
    outcome.note(
        "Every column is 1-NN. DDL is the method as described (`configs/greedy.toml`: \
         300-150-50 atoms, 35 nonzeros in the last layer). Its dense linear layers can only \
         end in the principal subspace, so it scores like PCA of the same width, and mostly \
         below the paper, which gives no sizes or sparsity.",
    );
    outcome.note(
        "DBN and SAE have the same sizes, see pixels clipped to 0 to 1, and are trained layer \
         by layer with Adam, without labels. Their features are the top layer's input.",
    );
    outcome.note(
        "Windows is the greedy hierarchy on pooled windows (`configs/greedy-windows*.toml`), \
         which is not in the paper. It too uses no labels before the 1-NN. Unlike the other \
         columns it uses knowledge of digits: except on bg-rand and bg-img its 1-NN keeps \
         turned copies of the training images, and on the last four sets it cubes each pixel, \
         since strokes are bright.",
    );
    Ok(outcome)
}

/// Compares DDL with the paper's figures and with its rivals, in every row and condition.
fn judge(outcome: &mut Outcome, setting: &str) {
    let cells = outcome.table.cells().iter();
    let contests = cells.filter_map(|cell| Some((cell, cell.column.strip_prefix("DDL, ")?))).map(
        |(cell, group)| {
            let rival = |name| outcome.table.measured(&cell.row, &format!("{name}, {group}"));
            Some((cell.measured?, cell.paper?, rival("DBN")?.max(rival("SAE")?)))
        },
    );
    let Some(contests) = contests.collect::<Option<Vec<_>>>() else { return };
    let (all, wins) =
        (contests.len(), contests.iter().filter(|(ours, _, rival)| ours > rival).count());
    let reached = contests.iter().filter(|(ours, paper, _)| *ours >= paper - 1.0).count();
    outcome.claim(
        &format!("Greedy features {setting} mostly beat a DBN and a stacked autoencoder."),
        Verdict::of(3 * wins >= 2 * all),
        format!("They beat both in {wins} of {all} cases. Confirming takes two thirds."),
    );
    outcome.claim(
        &format!("Greedy features {setting} reach the accuracies that the paper prints."),
        Verdict::of(reached == all),
        format!("{reached} of {all} are no more than a point below."),
    );
}

impl Condition {
    fn apply(self, [train, test]: &[Dataset; 2], seed: u64) -> Result<[Dataset; 2]> {
        Ok(match self {
            Self::Noisy(noise) => [noise.apply(train, seed)?, noise.apply(test, seed)?],
            Self::First(percent) => [first(train, train.count() * percent / 100)?, test.clone()],
        })
    }
}

/// The columns; the paper's three come first.
fn methods(
    budget: Budget,
    variation: Option<Variation>,
    supervised: bool,
) -> Result<Vec<(&'static str, Method)>> {
    let rotated = matches!(variation, Some(Variation::Rotated | Variation::RotatedImageBackground));
    let stack = |rule, rate, decay| {
        Method::Stack(Stack {
            rule,
            widths: vec![300, 150, 50],
            steps: budget.pick(10, 1500, 1500),
            rate,
            decay,
        })
    };
    let windows = match variation {
        None | Some(Variation::Basic) => config!("greedy-windows")?,
        _ if rotated => config!("greedy-windows-rotated")?,
        _ => config!("greedy-windows-background")?,
    };
    let mut methods = vec![
        ("DDL", Method::Hierarchy(config!("greedy")?)),
        ("DBN", stack(Rule::Boltzmann, 0.005, 7e-4)),
        ("SAE", stack(Rule::Autoencoder, 0.004, 4e-3)),
        ("Pixels", Method::Pixels),
        ("PCA", Method::Hierarchy(config!("greedy-pca")?)),
        ("Windows", Method::Hierarchy(windows)),
    ];
    if supervised {
        let mut config = config!("digits-small")?;
        let training = &mut config.training;
        training.augment.rotation = if rotated { 180.0 } else { 0.0 };
        // MNIST has four times the images, and rotation takes longer to learn.
        let epochs = if variation.is_none() { 2 } else { training.epochs };
        let epochs = if rotated { 4 * epochs } else { epochs };
        training.epochs = budget.pick(1, epochs, epochs);
        methods.push(("Supervised", Method::Features(config)));
    }
    Ok(methods)
}
