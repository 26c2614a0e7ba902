//! New data is read as the training data was, however it was opened.

use crate::{Folder, config, in_turn};
use deepdict::hierarchy::{self, Labelled};
use deepdict::{Config, Files, Fit, Model, Part, Silent, data, suggest, suggest_text};

const UNIX_TIME: f64 = 1.7e9;

#[test]
fn columns_and_classes_are_matched_by_name() {
    let folder = Folder::new();
    for origin in [0.0, UNIX_TIME] {
        let train = Files::new(folder.table("a.csv", &in_turn(150), [0, 1, 2], origin));
        let model = deepdict::fit(&config(""), &train.open(&mut Silent).unwrap()).unwrap();
        let model = Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
        let swapped = folder.table("swapped.csv", &in_turn(30), [1, 0, 2], origin);
        let no_ants = folder.table("no-ants.csv", &[1, 2].repeat(9), [0, 1, 2], origin);
        for test in [swapped, no_ants] {
            let by_the_model = model.open_labelled(&test, &mut Silent).unwrap();
            for opened in [by_the_model, data::open(&test, Part::Test).unwrap()] {
                assert_eq!(
                    model.evaluate(&opened, &mut Silent).unwrap().accuracy(),
                    1.0,
                    "{test:?}"
                );
            }
        }
        let other = data::open(folder.put("other.csv", "x,y,w\n1,2,3\n"), Part::Test).unwrap();
        assert!(model.predict(&other, &mut Silent).unwrap_err().to_string().contains("\"z\""));
    }
}

#[test]
fn the_hierarchy_crate_alone_also_matches_them() {
    let folder = Folder::new();
    for origin in [0.0, UNIX_TIME] {
        let open = |classes: &[u32], order| {
            data::open(folder.table("t.csv", classes, order, origin), Part::Train).unwrap()
        };
        let train = open(&in_turn(150), [0, 1, 2]);
        let (labels, classes) =
            (train.labels().unwrap().indices(), train.labels().unwrap().classes());
        let train = Labelled { source: &train, labels, classes };
        let model = hierarchy::train(&config(""), train, 0, &mut Silent).unwrap();
        for test in [open(&in_turn(30), [1, 0, 2]), open(&[1, 2].repeat(9), [0, 1, 2])] {
            let own = test.labels().unwrap();
            for labels in [own, &own.matched_to(model.classes())] {
                assert_eq!(model.accuracy(&test, labels.indices(), &mut Silent).unwrap(), 1.0);
            }
        }
        let model = Model::try_from(model).unwrap();
        let test = model
            .open_labelled(folder.table("u.csv", &in_turn(33), [2, 1, 0], origin), &mut Silent);
        assert_eq!(model.evaluate(&test.unwrap(), &mut Silent).unwrap().accuracy(), 1.0);
    }
}

#[test]
fn a_suggested_config_loads_and_names_its_data() {
    let folder = Folder::new();
    let files = Files::new(folder.table("a.csv", &in_turn(90), [0, 1, 2], 0.0));
    let (data, path) = (files.open(&mut Silent).unwrap(), folder.path("a.toml"));
    let text = suggest_text(&data, &files, Some(&path)).unwrap();
    let utf16: Vec<u8> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [text.into_bytes(), utf16] {
        let config = Config::load(&folder.put("a.toml", bytes)).unwrap();
        assert_eq!(
            (config.data.as_deref(), config.input.label_column.as_deref()),
            (Some("a.csv"), Some("label"))
        );
        assert_eq!(
            Config { data: None, folder: "".into(), ..config.clone() },
            suggest(&data).unwrap()
        );
        let again = Fit::new(&config).open(Files::of(&config).unwrap(), &mut Silent).unwrap();
        assert_eq!(again.matrix::<f32>().unwrap(), data.matrix().unwrap());
    }
}

#[test]
fn a_column_that_the_config_ignores_is_never_trained_on() {
    let (folder, config) = (Folder::new(), config("input.ignore_columns = ['z']"));
    let path = folder.table("a.csv", &in_turn(90), [0, 1, 2], 0.0);
    let error = deepdict::fit(&config, &data::open(&path, Part::Train).unwrap()).unwrap_err();
    assert!(error.to_string().contains("\"z\" is no feature"), "{error}");
    let data = Fit::new(&config).open(&path, &mut Silent).unwrap();
    assert_eq!(deepdict::fit(&config, &data).unwrap().input().size(), 2);
}
