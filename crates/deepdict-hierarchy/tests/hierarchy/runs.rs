use crate::{CONFIG, Stripes};
use deepdict_core::Silent;
use deepdict_hierarchy::{Config, Model, Run, stratified_split, train};

#[test]
fn a_run_learns_and_its_reloaded_model_predicts_identically() {
    let (stripes, config, folder) =
        (Stripes::new(), Config::parse(CONFIG).unwrap(), tempfile::tempdir().unwrap());
    let (images, path) = (stripes.images(), folder.path().join("model"));
    let mut run = Run::new(&config, stripes.labelled(&images), 0).unwrap();
    run.finish(&mut Silent).unwrap();
    assert_eq!(run.validation_accuracy(&mut Silent).unwrap(), Some(1.0));
    run.model().save(&path).unwrap();
    let reloaded = Model::load(&path).unwrap();
    assert_eq!(reloaded.classes(), stripes.classes);
    assert_eq!(
        reloaded.predict(&images, &mut Silent).unwrap(),
        run.model().predict(&images, &mut Silent).unwrap()
    );
}

#[test]
fn a_hardened_run_resumed_after_every_step_ends_in_the_same_bytes() {
    let config = Config::parse(&format!("harden = 0.1\n{CONFIG}")).unwrap();
    let (stripes, folder) = (Stripes::new(), tempfile::tempdir().unwrap());
    let images = stripes.images();
    let [checkpoint, broken, whole] =
        ["checkpoint", "broken", "whole"].map(|name| folder.path().join(name));
    train(&config, stripes.labelled(&images), 5, &mut Silent).unwrap().save(&whole).unwrap();
    let start = || Run::new(&config, stripes.labelled(&images), 5).unwrap();
    let mut run = start();
    while !run.is_finished() {
        run.step().unwrap();
        run.save_checkpoint(&checkpoint).unwrap();
        run = start();
        run.resume(&checkpoint).unwrap();
    }
    run.model().save(&broken).unwrap();
    assert!(std::fs::read(broken).unwrap() == std::fs::read(whole).unwrap());
}

#[test]
fn resuming_another_run_says_what_differs() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("checkpoint");
    let attempt = |text: &str, stripes: &Stripes, seed| {
        let (config, images) = (Config::parse(text).unwrap(), stripes.images());
        let mut run = Run::new(&config, stripes.labelled(&images), seed).unwrap();
        if !path.exists() {
            run.save_checkpoint(&path).unwrap();
        }
        run.resume(&path).map_err(|error| error.to_string())
    };
    let (stripes, mut edited) = (Stripes::new(), Stripes::new());
    edited.pixels.values_mut()[100] += 0.01;
    attempt(CONFIG, &stripes, 0).unwrap();
    for (result, words) in [
        (
            attempt(&CONFIG.replace("0.02", "0.03"), &stripes, 0),
            "training.rate was 0.02, is now 0.03",
        ),
        (attempt(&CONFIG.replace("= 8", "= 9"), &stripes, 0), "layers.2.atoms was 8, is now 9"),
        (attempt(&format!("harden = 0.1\n{CONFIG}"), &stripes, 0), "harden was null, is now 0.1"),
        (
            attempt(&CONFIG.replace("epochs", "reconstruction = 2, epochs"), &stripes, 0),
            "training.reconstruction was 0.0, is now 2.0",
        ),
        (attempt(CONFIG, &stripes, 1), "seed was 0, is now 1"),
        (attempt(CONFIG, &edited, 0), "data.checksum was"),
    ] {
        let message = result.unwrap_err();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn the_validation_split_takes_its_share_of_each_class_but_never_the_last_sample() {
    let labels: Vec<u32> = [vec![0; 40], vec![1; 10], vec![2]].concat();
    let [kept, held] = stratified_split(&labels, 0.5, 3);
    let counts =
        [0, 1, 2].map(|class| held.iter().filter(|&&index| labels[index] == class).count());
    assert_eq!(counts, [20, 5, 0]);
    assert!((0..51).all(|index| kept.contains(&index) != held.contains(&index)));
}

#[test]
fn classes_too_small_for_the_share_give_it_up_between_them() {
    let labels: Vec<u32> = (0..400).map(|at| if at < 200 { 0 } else { at / 4 }).collect();
    let [_, held] = stratified_split(&labels, 0.1, 0);
    let mut small: Vec<u32> =
        held.iter().map(|&at| labels[at]).filter(|&class| class > 0).collect();
    small.dedup();
    assert_eq!((held.len(), small.len()), (40, 20));
}
