//! A run that version 0.1.0 began goes on with the columns, held-out samples and windows that it had.

use crate::Folder;
use deepdict::{Checkpoints, Config, Files, Fit, Model, Silent};
use std::path::{Path, PathBuf};

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v1")
}

#[test]
fn a_version_1_checkpoint_of_a_table_resumes_to_the_released_model() {
    let fixtures = fixtures();
    let (folder, config) = (Folder::new(), Config::load(&fixtures.join("table.toml")).unwrap());
    let checkpoint =
        folder.put("checkpoint", std::fs::read(fixtures.join("table.checkpoint")).unwrap());
    let fit = Fit::new(&config).checkpoints(Checkpoints::at(checkpoint).resume());
    let data = fit.open(Files::of(&config).unwrap(), &mut Silent).unwrap();
    let fitted = fit.run(&data, &mut Silent).unwrap();
    // Today the counter would be no feature, and two more samples would be held out.
    assert_eq!((fitted.model.input().size(), fitted.held_out.unwrap().samples()), (3, 4));
    let released = Model::load(fixtures.join("table.safetensors")).unwrap();
    let [ours, theirs] = [&fitted.model, &released].map(|model| {
        let data = model.open(fixtures.join("table.csv"), &mut Silent).unwrap();
        model.transform(&data, None, &mut Silent).unwrap().into_values()
    });
    assert!(ours.iter().zip(theirs).all(|(ours, theirs)| (ours - theirs).abs() < 0.05));
}

/// That version slid square windows over series and flat signals, with most taps on padding.
#[test]
fn version_1_models_with_square_windows_on_thin_samples_predict_and_resume_alike() {
    let (fixtures, folder) = (fixtures(), Folder::new());
    let features = |model: &Model| {
        let data = model.open(fixtures.join("waves.csv"), &mut Silent).unwrap();
        model.transform(&data, None, &mut Silent).unwrap().into_values()
    };
    for name in ["series", "flat", "greedy-series"] {
        let file = |extension| fixtures.join(name).with_extension(extension);
        let stored = deepdict::data::read_matrix::<f32>(file("npy")).unwrap().into_values();
        let mut models = vec![Model::load(file("safetensors")).unwrap()];
        if file("checkpoint").exists() {
            let config = Config::load(&file("toml")).unwrap();
            let checkpoint = folder.put(name, std::fs::read(file("checkpoint")).unwrap());
            let fit = Fit::new(&config).checkpoints(Checkpoints::at(checkpoint).resume());
            let data = fit.open(Files::of(&config).unwrap(), &mut Silent).unwrap();
            models.push(fit.run(&data, &mut Silent).unwrap().model);
        }
        for found in models.iter().map(features) {
            assert_eq!(found.len(), stored.len());
            assert!(found.iter().zip(&stored).all(|(new, old)| (new - old).abs() < 0.05), "{name}");
        }
    }
}
