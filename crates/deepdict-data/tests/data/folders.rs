//! Which folders are parts, and which are classes.

use crate::*;
use deepdict_data::{Part, Source, open};

fn tree(folders: &str) -> Folder {
    let folder = Folder::new();
    folders.split(' ').for_each(|name| drop(folder.put(&format!("{name}/1.pgm"), pgm(2, 2, 0))));
    folder
}

#[test]
fn train_is_a_part_or_a_class() {
    let (parts, vehicles) = (Folder::new(), Folder::new());
    for name in ["Train/a/1.pgm", "Train/b/1.pgm", "test/b/1.pgm", "docs/figure.pgm"] {
        parts.put(name, pgm(2, 2, 0));
    }
    for name in ["bus/1.pgm", "train/1.pgm", "train/yaleB01_P00_Ambient.pgm", "train/2.pgm.bad"] {
        vehicles.put(name, pgm(2, 2, 0));
    }
    assert_eq!(class_of_each(&labelled(parts.path()).unwrap()), ["a", "b"]);
    assert_eq!(class_of_each(&open(parts.path(), Part::Test).unwrap()), ["b"]);
    assert_eq!(class_of_each(&labelled(vehicles.path()).unwrap()), ["bus", "train"]);
}

#[test]
fn parts_are_found_however_they_were_unpacked() {
    let layouts = [
        "seg_train/seg_train/a seg_train/seg_train/b seg_test/seg_test/c seg_pred/seg_pred",
        "trainset/a trainset/b testset/c",
        "Training/a Training/b val/c extra",
        "a/train b/train c/test a/test",
    ];
    for (at, layout) in layouts.into_iter().enumerate() {
        let folder = tree(layout);
        let [train, test] =
            [Part::Train, Part::Test].map(|part| open(folder.path(), part).unwrap());
        assert_eq!(class_of_each(&train), ["a", "b"], "{layout}");
        assert_eq!((class_of_each(&test).last(), test.part()), (Some(&"c"), Some(Part::Test)));
        assert_eq!(passed_over(&train, Reason::NoPart).len(), [1, 0, 1, 0][at], "{layout}");
    }
}

#[test]
fn a_folder_that_could_be_a_part_or_a_class_is_refused() {
    for layout in ["bus/city bus/coach train/steam train/diesel", "bus train test"] {
        assert_refused(labelled(tree(layout).path()), &["\"train\"", "a class beside \"bus\""]);
    }
    let things = labelled(tree("apple bullet_train test_tube").path()).unwrap();
    assert_eq!(class_of_each(&things), ["apple", "bullet_train", "test_tube"]);
}

#[test]
fn a_picture_of_atoms_is_no_sample() {
    let folder = tree(".");
    folder.put("model.safetensors.atoms.png", pgm(2, 2, 0));
    assert_eq!(open(folder.path(), Part::Train).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn control_characters_in_names_are_spelled_out() {
    let folder = tree("a\x1b[2J b");
    let text = labelled(folder.path()).unwrap().account().to_string();
    assert!(text.contains("\"a\\u{1b}[2J\" (1), \"b\" (1)"), "{text}");
    folder.put("b/bad\x1b[2J.png", "x");
    assert_refused(labelled(folder.path()), &["bad\\u{1b}[2J.png"]);
}
