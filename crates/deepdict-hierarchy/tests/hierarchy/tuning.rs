use crate::Stripes;
use deepdict_core::Silent;
use deepdict_hierarchy::{Config, Grid, Labelled, Setting, tune};

#[test]
fn the_best_setting_wins_and_its_figures_come_from_the_folds() {
    let stripes = Stripes::new();
    let images = stripes.images();
    let config = Config::parse(
        "layers = [{ atoms = 6, l1 = 500 }]\ntraining.rate = 0.03\ntraining.batch = 8",
    );
    let grid = Grid { l1: vec![1000.0, 0.1], penalty: vec![0.0, 1e6], folds: 3, ..Grid::default() };
    let tuning = tune(&config.unwrap(), &grid, stripes.labelled(&images), 0, &mut Silent).unwrap();
    let (setting, best) = &tuning.trials[tuning.best];
    assert_eq!(*setting, Setting { l1: Some(0.1), l2: None, penalty: Some(0.0) });
    let (best, blank) = (best.as_ref().unwrap(), tuning.trials[0].1.as_ref().unwrap());
    assert!(best.mean > 0.8 && blank.mean < 0.4, "{best:?} and {blank:?}");
    assert!((best.folds.iter().sum::<f64>() - 3.0 * best.mean).abs() < 1e-12);
}

#[test]
fn a_fold_is_never_scored_on_samples_that_it_trained_on() {
    // The nearest neighbour would be always right about a sample that it had seen.
    let stripes = Stripes::new();
    let (images, labels): (_, Vec<u32>) = (stripes.images(), (0..60).map(|at| at / 20).collect());
    let data = Labelled { labels: &labels, ..stripes.labelled(&images) };
    let config = Config::parse("method = 'greedy'\nlayers = [{ atoms = 20 }]").unwrap();
    let tuning = tune(&config, &Grid::default(), data, 0, &mut Silent).unwrap();
    let score = tuning.trials[0].1.as_ref().unwrap();
    assert!(score.folds.len() == 5 && score.mean < 0.6 && score.spread > 0.0, "{score:?}");
}

#[test]
fn grids_are_exponential_and_cover_what_a_config_has() {
    assert_eq!(Grid::exponential(0.01, 10.0, 4).unwrap(), [0.01, 0.1, 1.0, 10.0]);
    let count =
        |text: &str| Grid::covering(&Config::parse(text).unwrap()).settings().unwrap().len();
    assert_eq!(count("layers = [{ atoms = 4 }]"), 27);
    assert_eq!(count("method = 'greedy'\nlayers = [{ atoms = 4, coder = 'fista' }]"), 9);
    assert_eq!(
        count("method = 'greedy'\nlayers = [{ atoms = 4, coder = 'omp', nonzeros = 2 }]"),
        1
    );
}
