use crate::{CONFIG, Stripes};
use deepdict_core::{Silent, random};
use deepdict_hierarchy::{Config, Model, Run};
use rand::RngExt;
use std::path::{Path, PathBuf};

/// Files written by a released version. They are never regenerated.
fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v1").join(name)
}

/// Other instruction sets round differently, so scores are compared loosely.
fn assert_stored_predictions(model: &Model, name: &str, slack: f32) {
    let stored = std::fs::read_to_string(fixture(name)).unwrap();
    let stored: Vec<(String, f32)> = serde_json::from_str(&stored).unwrap();
    let found = model.predict(&Stripes::new().images(), &mut Silent).unwrap();
    assert_eq!(found.len(), stored.len());
    for (found, (class, score)) in found.iter().zip(stored) {
        assert_eq!(model.classes()[found.class as usize], class);
        assert!((found.score - score).abs() < slack, "{} for {score}", found.score);
    }
}

#[test]
fn a_version_1_model_opens_and_predicts_as_it_did() {
    assert_stored_predictions(
        &Model::load(&fixture("model.safetensors")).unwrap(),
        "predictions.json",
        0.01,
    );
}

#[test]
fn a_version_1_checkpoint_resumes_to_the_same_predictions() {
    let (stripes, config) = (Stripes::new(), Config::parse(CONFIG).unwrap());
    let images = stripes.images();
    let mut run = Run::new(&config, stripes.labelled(&images), 0).unwrap();
    run.resume(&fixture("checkpoint.safetensors")).unwrap();
    assert_eq!(run.trainer().steps_done(), 30);
    run.finish(&mut Silent).unwrap();
    assert_stored_predictions(&run.model(), "predictions.json", 0.05);
}

#[test]
fn damaged_files_are_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let (path, good) = (
        folder.path().join("bad.safetensors"),
        std::fs::read(fixture("model.safetensors")).unwrap(),
    );
    let (mut flipped, mut newer) = (good.clone(), good.clone());
    flipped[good.len() - 9] ^= 1;
    let key = br#"format_version\":"#;
    newer[good.windows(key.len()).position(|text| text == key).unwrap() + key.len()] = b'9';
    for (bytes, words) in [
        (&good[..good.len() - 1], "damaged"),
        (&flipped, "checksum"),
        (&newer, "format version 9"),
        (&(1u64 << 42).to_le_bytes(), "header"),
        (b"", "header"),
    ] {
        std::fs::write(&path, bytes).unwrap();
        let message = Model::load(&path).unwrap_err().to_string();
        assert!(message.contains("bad.safetensors") && message.contains(words), "{message}");
    }
}

/// Replaces one number in the header, or one byte anywhere.
pub fn mutate(good: &[u8], seed: u64) -> Vec<u8> {
    let mut generator = random::stream(seed, 0);
    let end = 8 + u64::from_le_bytes(*good.first_chunk().unwrap()) as usize;
    let mut bytes = good.to_vec();
    if seed.is_multiple_of(3) {
        bytes[generator.random_range(0..good.len() as u32) as usize] = generator.random();
        return bytes;
    }
    let starts: Vec<usize> = (9..end)
        .filter(|&at| good[at].is_ascii_digit() && b":[,".contains(&good[at - 1]))
        .collect();
    let start = starts[generator.random_range(0..starts.len() as u32) as usize];
    let length =
        good[start..].iter().take_while(|byte| byte.is_ascii_digit() || **byte == b'.').count();
    let numbers =
        ["0", "1", "2", "7", "-1", "1e-300", "1e300", "4294967296", "18446744073709551615"];
    let number = numbers[generator.random_range(0..numbers.len() as u32) as usize];
    bytes.splice(start..start + length, number.bytes());
    bytes[..8].copy_from_slice(&((end - 8 - length + number.len()) as u64).to_le_bytes());
    bytes
}

#[test]
fn mutated_checkpoints_load_or_fail_but_never_panic() {
    let (stripes, config, folder) =
        (Stripes::new(), Config::parse(CONFIG).unwrap(), tempfile::tempdir().unwrap());
    let (images, path) = (stripes.images(), folder.path().join("mutant"));
    let good = std::fs::read(fixture("checkpoint.safetensors")).unwrap();
    let (mut predicted, mut resumed) = (0, 0);
    for seed in 0..900 {
        std::fs::write(&path, mutate(&good, seed)).unwrap();
        let Ok(model) = Model::load(&path) else { continue };
        predicted += usize::from(model.predict(&images, &mut Silent).is_ok());
        let mut run = Run::new(&config, stripes.labelled(&images), 0).unwrap();
        resumed += usize::from(run.resume(&path).and_then(|()| run.step()).is_ok());
    }
    assert!((1..predicted).contains(&resumed) && predicted < 450, "{resumed} and {predicted}");
}

const GREEDY_FIXTURES: [&str; 2] = ["greedy-knn", "greedy-linear"];

#[test]
fn version_1_greedy_models_open_and_predict_as_they_did() {
    for name in GREEDY_FIXTURES {
        let model = Model::load(&fixture(&format!("{name}.safetensors"))).unwrap();
        assert_stored_predictions(&model, &format!("{name}.json"), 0.02);
    }
}

#[test]
fn mutated_greedy_models_load_or_fail_but_never_panic() {
    let (stripes, folder) = (Stripes::new(), tempfile::tempdir().unwrap());
    let (images, path) = (stripes.images(), folder.path().join("mutant"));
    for name in GREEDY_FIXTURES {
        let good = std::fs::read(fixture(&format!("{name}.safetensors"))).unwrap();
        let works = |seed: &u64| {
            std::fs::write(&path, mutate(&good, *seed)).unwrap();
            Model::load(&path).and_then(|model| model.predict(&images, &mut Silent)).is_ok()
        };
        let predicted = (0..1200).filter(works).count();
        assert!((1..600).contains(&predicted), "{predicted}");
    }
}
