//! A run that version 0.1.0 began goes on with the columns and the held-out samples that it had.

use crate::Folder;
use deepdict::{Checkpoints, Config, Files, Fit, Model, Silent};
use std::path::Path;

#[test]
fn a_version_1_checkpoint_of_a_table_resumes_to_the_released_model() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v1");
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
