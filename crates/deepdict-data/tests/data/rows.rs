//! Signals as they are written, by the rules that samples are read by.

use crate::*;
use deepdict_data::{Matrix, Part, Rows, SparseCodes, open, read_matrix, write_sparse};

fn training(file: &Path, label_file: &Path) -> Rows {
    let reader = Reader { label_file: Some(label_file.into()), ..Reader::default() };
    reader.rows(file, false, &mut Silent).unwrap()
}

fn queries(training: &Rows, file: &Path) -> Result<Vec<f64>> {
    let (recipe, labels) = (training.recipe().clone(), LabelUse::Ignored);
    let reader = Reader { part: Part::Test, labels, recipe, ..Reader::default() };
    Ok(reader.rows(file, false, &mut Silent)?.load()?.into_values())
}

#[test]
fn tables_are_matched_by_name_and_lose_their_labels() {
    let folder = Folder::new();
    let file = folder.put("train.csv", "a,y,b\n1700000000.5,7,2\n3,8,4\n");
    let train = training(&file, &file);
    assert_eq!(train.labels().unwrap().classes(), ["7", "8"]);
    assert_eq!(queries(&train, &folder.put("q.csv", "y,b,a\n7,6,5\n")).unwrap(), [5.0, 6.0]);
    assert_refused(queries(&train, &folder.put("q.csv", "a,c\n1,2\n")), &["no column \"b\""]);
    assert_eq!(train.load::<f64>().unwrap().values(), [1700000000.5, 2.0, 3.0, 4.0]);
}

#[test]
fn a_row_of_totals_is_no_query() {
    let folder = Folder::new();
    let file = folder.put("train.csv", "a,b,label\n1,2.5,poor\n3,4.5,good\n");
    let with = |row| {
        queries(
            &training(&file, &file),
            &folder.put("q.csv", format!("a,b,label\n1,2,\n3,4,\n{row}")),
        )
    };
    for row in ["4,6,Total:", "2,3,average"] {
        assert_refused(with(row), &["last row", "not a sample"]);
    }
    assert_eq!(with("7,1,average").unwrap().len(), 6);
}

#[test]
fn an_archive_gives_the_part_that_is_asked_for_as_written() {
    let folder = Folder::new();
    let images = |value| npy("|u1", "False", "(1, 1, 2)", &[value, 255]);
    let label = |value| npy("|u1", "False", "(1,)", &[value]);
    let parts = [("x_train.npy", images(3)), ("x_test.npy", images(4))];
    let labels = folder.put("y.npz", zip(&[("y_train.npy", label(5)), ("y_test.npy", label(6))]));
    let file = folder.put("set.npz", zip(&parts));
    let train = training(&file, &labels);
    assert_eq!((train.shape(), &*train.labels().unwrap().classes()[0]), (&[1, 1, 2][..], "5"));
    assert_eq!(queries(&train, &file).unwrap(), [4.0, 255.0]);
    let reader = Reader { part: Part::Test, label_file: Some(labels), ..Reader::default() };
    assert_eq!(class_of_each(&reader.open(&file, &mut Silent).unwrap()), ["6"]);
    let turned = folder.put("q.npy", npy("|u1", "False", "(1, 2, 1)", &[0, 0]));
    assert_refused(queries(&train, &turned), &["2×1×1", "1×2×1"]);
    assert_refused(queries(&train, &folder.put("q.pgm", pgm(1, 2, 9))), &["unit"]);
}

#[test]
fn image_files_are_rows_of_pixels() {
    let folder = Folder::new();
    folder.put("set/a/1.pgm", pgm(1, 2, 51));
    folder.put("set/b/1.pgm", pgm(1, 2, 255));
    let train = Reader::default().rows(folder.path().join("set"), false, &mut Silent).unwrap();
    let bytes = folder.put("q.npy", npy("|u1", "False", "(1, 2)", &[0, 255]));
    assert_eq!(queries(&train, &bytes).unwrap(), [0.0, 1.0]);
    assert_eq!(train.stream::<f32>(0).unwrap().load().unwrap().values(), [0.2, 0.2, 1.0, 1.0]);
}

#[test]
fn missing_cells_become_nan_only_when_asked() {
    let folder = Folder::new();
    let read = |text: &str, missing| {
        let rows = Reader::default().rows(folder.put("a.csv", text), missing, &mut Silent)?;
        Ok(format!("{:?}", rows.load::<f32>()?.values()))
    };
    let gaps = "[1.0, NaN, 3.0, 4.0, 5.0, NaN, NaN, 8.0, 9.0]";
    for text in
        ["a,b,c\n1,,3\n4,5,\n,8,9\n", "1\t\t3\n4\t5\t\n\t8\t9\n", "1 NA 3\n4 5 ?\nnan 8 9\n"]
    {
        assert_eq!(read(text, true).unwrap(), gaps, "{text:?}");
        assert_refused(read(text, false), &["line", "not a number"]);
    }
    assert_refused(read("a,b,c\n1,2,3\n4,5", true), &["line 3"]);
    assert_refused(read("a,b\n1,inf\n", true), &["finite"]);
}

#[test]
fn a_limit_takes_rows_with_their_labels() {
    let folder = Folder::new();
    let file = folder.put("a.csv", "x,label\n0.1,a\n0.2,a\n0.3,b\n");
    let rows =
        Reader { limit: Some(2), ..Reader::default() }.rows(file, false, &mut Silent).unwrap();
    assert_eq!(rows.labels().unwrap().indices(), [0, 1]);
    assert_eq!(rows.load::<f64>().unwrap().values(), [0.1, 0.3]);
}

/// A 3 × 3 matrix with the entries 1, 2 and 3, as SciPy saves it.
pub fn sparse(format: &str, places: [&[u8]; 2]) -> Vec<u8> {
    let list = |bytes: &[u8]| npy("|u1", "False", &format!("({},)", bytes.len()), bytes);
    let names =
        if format == "coo" { ["row.npy", "col.npy"] } else { ["indptr.npy", "indices.npy"] };
    zip(&[
        (names[0], list(places[0])),
        (names[1], list(places[1])),
        ("format.npy", npy("|S3", "False", "()", format.as_bytes())),
        ("shape.npy", list(&[3, 3])),
        ("data.npy", list(&[1, 2, 3])),
    ])
}

#[test]
fn sparse_matrices_are_read_in_each_layout() {
    let folder = Folder::new();
    let cases = [
        (sparse("csr", [&[0, 1, 1, 3], &[2, 0, 1]]), [0, 0, 1, 0, 0, 0, 2, 3, 0]),
        (sparse("csc", [&[0, 1, 1, 3], &[2, 0, 1]]), [0, 0, 2, 0, 0, 3, 1, 0, 0]),
        (sparse("coo", [&[2, 0, 2], &[1, 0, 1]]), [2, 0, 0, 0, 0, 0, 0, 4, 0]),
    ];
    for (bytes, expected) in cases {
        let (file, expected) = (folder.put("a.npz", bytes), expected.map(|x: u8| f32::from(x)));
        assert_eq!(values(&open(&file, Part::Train).unwrap()), expected);
        let rows = Reader::default().rows(file, false, &mut Silent).unwrap();
        let mut last = [9.0; 6];
        rows.stream(0).unwrap().read(1, &mut last).unwrap();
        assert_eq!(last, expected[3..]);
    }
    for places in [[&[0, 1, 1, 3][..], &[3, 0, 1]], [&[0, 2, 1, 3], &[2, 0, 1]]] {
        assert_refused(
            open(folder.put("a.npz", sparse("csr", places)), Part::Train),
            &["malformed"],
        );
    }
    for matrix in [Matrix::from_rows(&[[0.0, 0.1], [-3.0f64, 0.0]]).unwrap(), Matrix::zeros(2, 2)] {
        let file = folder.path().join("codes.npz");
        write_sparse(&file, &SparseCodes::from_dense(matrix.view())).unwrap();
        assert_eq!(read_matrix(file).unwrap(), matrix);
    }
}
