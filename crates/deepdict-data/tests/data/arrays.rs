use crate::*;
use deepdict_core::{Matrix, Shape, Source, SparseCodes, files};
use deepdict_data::{Part, Recipe, open, read_labels, read_matrix, write_matrix, write_sparse};

#[test]
fn every_type_order_and_byte_order_gives_the_same_matrix() {
    macro_rules! stored {
        ($code:literal, $type:ty) => {
            ($code, (|x| <$type>::from(x).to_le_bytes().to_vec()) as fn(u8) -> Vec<u8>)
        };
    }
    let types = [
        stored!("u1", u8),
        stored!("u2", u16),
        stored!("i2", i16),
        stored!("u4", u32),
        stored!("i4", i32),
        stored!("u8", u64),
        stored!("i8", i64),
        stored!("f2", half::f16),
        stored!("f4", f32),
        stored!("f8", f64),
    ];
    let folder = Folder::new();
    for (code, little) in types {
        for (fortran, order) in [("False", [1, 2, 3, 4, 5, 200]), ("True", [1, 4, 2, 5, 3, 200])] {
            let big = order.map(|x| little(x).into_iter().rev().collect::<Vec<_>>()).concat();
            for (mark, bytes) in [('<', order.map(little).concat()), ('>', big)] {
                let file =
                    folder.put("a.npy", npy(&format!("{mark}{code}"), fortran, "(2, 3)", &bytes));
                let expected = Matrix::from_rows(&[[1.0f32, 2.0, 3.0], [4.0, 5.0, 200.0]]).unwrap();
                assert_eq!(read_matrix(file).unwrap(), expected, "{mark}{code} {fortran}");
            }
        }
    }
}

#[test]
fn unreadable_arrays_are_refused_with_the_cause() {
    let nan = f32::NAN.to_le_bytes();
    let cases = [
        (npy("|O", "False", "(1,)", &[0; 8]), "pickled"),
        (npy("<c8", "False", "(1,)", &[0; 8]), "c8"),
        (npy("<f4", "False", "(0, 3)", &[]), "empty"),
        (npy("<f4", "False", "(2, 3)", &[0; 20]), "truncated"),
        (npy("<f4", "False", "(2, 3)", &[0; 28]), "more data"),
        (npy("<f4", "False", "(1, 2)", &[[0; 4], nan].concat()), "row 0, column 1 is NaN"),
    ];
    let folder = Folder::new();
    for (bytes, cause) in cases {
        assert_refused(open(folder.put("a.npy", bytes), Part::Train), &["a.npy", cause]);
    }
}

#[test]
fn an_archive_gives_its_parts_and_labels() {
    let images = |first| npy("|u1", "False", "(2, 1, 2)", &[first, 0, 0, 255]);
    let text: Vec<u8> = "éléb\0\0".chars().flat_map(|c| u32::from(c).to_le_bytes()).collect();
    let entries = [
        ("x_train.npy", images(51)),
        ("y_train.npy", npy("<U3", "False", "(2,)", &text)),
        ("X_test.npy", images(102)),
        ("y_test.npy", npy("|b1", "False", "(2, 3)", &[0, 0, 1, 1, 0, 0])),
    ];
    let folder = Folder::new();
    let file = folder.put("set.npz", zip(&entries));
    let (train, test) = (open(&file, Part::Train).unwrap(), open(&file, Part::Test).unwrap());
    assert_eq!(
        (values(&train), class_of_each(&train)),
        (vec![0.2, 0.0, 0.0, 1.0], vec!["élé", "b"])
    );
    assert_eq!((values(&test)[0], class_of_each(&test)), (0.4, vec!["2", "0"]));
    let unclear = folder.put("b.npz", zip(&[("p.npy", images(0)), ("q.npy", images(0))]));
    assert_refused(open(unclear, Part::Train), &["\"p\", \"q\"", "call the samples x"]);
}

#[test]
fn channels_that_come_first_are_moved_last() {
    let (folder, planes) = (Folder::new(), [[0u8; 5], [51; 5], [255; 5]].concat());
    let file = folder.put("a.npy", npy("|u1", "False", "(1, 3, 1, 5)", &planes));
    let data = open(file, Part::Train).unwrap();
    assert_eq!((data.shape(), values(&data)), (Shape::new(1, 5, 3), [0.0, 0.2, 1.0].repeat(5)));
}

#[test]
fn later_data_takes_the_unit_of_the_training_data() {
    let folder = Folder::new();
    let bytes = folder.put("bytes.npy", npy("|u1", "False", "(1, 2, 2)", &[0, 51, 102, 255]));
    let flat = |name, row: [f32; 4]| {
        folder.put(name, npy("<f4", "False", "(1, 4)", &row.map(f32::to_le_bytes).concat()))
    };
    let (pixels, whole) =
        (open(&bytes, Part::Train).unwrap(), flat("w.npy", [0.0, 51.0, 102.0, 255.0]));
    for file in [&whole, &flat("unit.npy", [0.0, 0.2, 0.4, 1.0])] {
        assert_eq!(values(&like(&pixels, file, LabelUse::Ignored).unwrap()), values(&pixels));
    }
    let unclear = flat("odd.npy", [0.0, 17.5, 3.0, 900.0]);
    assert_refused(like(&pixels, &unclear, LabelUse::Ignored), &["0 to 900", "pixels"]);
    let raw = open(&whole, Part::Train).unwrap();
    assert_refused(like(&raw, &bytes, LabelUse::Ignored), &["unit"]);
    let counts = [0f32, 3.0, 9.0, 16.0].map(f32::to_le_bytes).concat();
    let counts =
        open(folder.put("c.npy", npy("<f4", "False", "(1, 2, 2)", &counts)), Part::Train).unwrap();
    assert_eq!(values(&like(&counts, &bytes, LabelUse::Ignored).unwrap()), values(&raw));
    assert_refused(like(&counts, &folder.put("a.pgm", pgm(2, 2, 9)), LabelUse::Ignored), &["unit"]);
}

#[test]
fn images_of_0_and_1_read_alike_in_every_type() {
    let folder = Folder::new();
    let masks = |descr| folder.put("a.npy", npy(descr, "False", "(2, 1, 2)", &[0, 1, 1, 0]));
    let training = open(masks("|b1"), Part::Train).unwrap();
    for descr in ["|b1", "|u1", "|i1"] {
        for (recipe, memory) in [(training.recipe().clone(), 0), (Recipe::default(), 99)] {
            let data =
                Reader { recipe, ..Reader::default() }.stream(masks(descr), memory, &mut Silent);
            assert_eq!(values(&data.unwrap()), [0.0, 1.0, 1.0, 0.0], "{descr}");
        }
    }
    // A model that was stored without the key learned from bytes divided by 255.
    let recipe = Recipe { binary_bytes: false, ..training.recipe().clone() };
    let data = Reader { recipe, ..Reader::default() }.open(masks("|u1"), &mut Silent);
    assert_eq!(values(&data.unwrap())[1], 1.0 / 255.0);
}

#[test]
fn classes_are_matched_by_name() {
    let folder = Folder::new();
    let labels = read_labels(folder.put("y.txt", "label\nDog\nfox\ncat\n")).unwrap();
    let matched = labels.matched_to(&["ant".into(), "cat".into(), "dog".into()]);
    assert_eq!((matched.indices(), &matched.classes()[3][..]), (&[2, 3, 1][..], "fox"));
    let numbers = read_labels(folder.put("y.csv", "10\n9.0\n-1\n")).unwrap();
    assert_eq!(numbers.classes(), ["-1", "9", "10"]);
}

#[test]
fn written_arrays_follow_the_format() {
    let (folder, matrix) =
        (Folder::new(), Matrix::from_rows(&[[0.0, 0.1], [-3.0f64, 0.0]]).unwrap());
    let (dense, sparse) = (folder.path().join("a.npy"), folder.path().join("a.npz"));
    write_matrix(&dense, &matrix).unwrap();
    assert_eq!(read_matrix(&dense).unwrap(), matrix);
    assert_eq!(dense.metadata().unwrap().len() % 64, 32);
    write_sparse(&sparse, &SparseCodes::from_dense(matrix.view())).unwrap();
    let unpacked = folder.path();
    zip::ZipArchive::new(std::fs::File::open(sparse).unwrap()).unwrap().extract(unpacked).unwrap();
    let entry = |name: &str| read_matrix::<f64>(unpacked.join(name)).unwrap().into_values();
    assert_eq!([entry("data.npy"), entry("indices.npy")], [[0.1, -3.0], [1.0, 0.0]]);
    assert_eq!((entry("indptr.npy"), entry("shape.npy")), (vec![0.0, 1.0, 2.0], vec![2.0, 2.0]));
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = Folder::new();
    let file = folder.put("model", "good");
    let failed = files::replace(&file, |out| {
        out.write_all(&[0; 1 << 20])?;
        Err(std::io::ErrorKind::StorageFull.into())
    });
    assert!(failed.is_err());
    assert_eq!(std::fs::read(&file).unwrap(), b"good");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn writing_keeps_permissions_and_links() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = Folder::new();
    let mode = |file: &Path| file.metadata().unwrap().permissions().mode() & 0o777;
    let (old, new, link) =
        (folder.put("old", ""), folder.path().join("new"), folder.path().join("link"));
    files::replace(&new, |_| Ok(())).unwrap();
    assert_eq!(mode(&new), mode(&old));
    std::fs::set_permissions(&old, PermissionsExt::from_mode(0o640)).unwrap();
    symlink(&old, &link).unwrap();
    files::replace(&link, |out| out.write_all(b"x")).unwrap();
    assert_eq!(
        (mode(&old), std::fs::read(&old).unwrap(), link.is_symlink()),
        (0o640, b"x".into(), true)
    );
}
