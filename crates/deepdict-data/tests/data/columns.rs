//! Which columns are labels and features, and what is refused as unclear.

use crate::*;
use deepdict_data::{Recipe, Source, read_labels};

fn read_by(recipe: Recipe, text: &str) -> Result<Dataset> {
    let reader = Reader { labels: LabelUse::Required, recipe, ..Reader::default() };
    reader.open(Folder::new().put("a.csv", text), &mut Silent)
}

fn read(text: &str) -> Result<Dataset> {
    read_by(Recipe::default(), text)
}

#[test]
fn the_only_text_is_the_label_only_when_no_other_could_be() {
    // The outcome first changes below the rows that the layout is judged from.
    let row = |at: usize| format!("{},{at}.5,{}", ["F", "M"][at % 2], at / 150);
    let text = table("sex,bmi,outcome", 200, row);
    assert_refused(read(&text), &["\"sex\"", "\"outcome\""]);
    let (label_column, ignore_columns) = (Some("outcome".into()), vec!["sex".into()]);
    let chosen = read_by(Recipe { label_column, ignore_columns, ..Recipe::default() }, &text);
    assert_eq!(chosen.unwrap().labels().unwrap().counts(), [150, 50]);
    let measured = read(&table("sex,bmi,mass", 200, |at| row(at) + ".5")).unwrap();
    assert_eq!(measured.labels().unwrap().classes(), ["F", "M"]);
    assert_refused(read("x,class,target\n0.5,1,2\n"), &["\"class\", \"target\""]);
}

#[test]
fn a_column_that_counts_the_rows_is_passed_over() {
    let counted = |number: fn(usize) -> usize| {
        table("No,x,label", 40, |at| format!("{},{}.5,{}", number(at), at % 7, at / 20))
    };
    let counters: [fn(usize) -> usize; 4] =
        [|at| at + 1, |at| 9000 - 10 * at, |at| at + at / 3, |at| at * 7 % 40];
    for counter in counters {
        let data = read(&counted(counter)).unwrap();
        assert_eq!(passed_over(&data, Reason::RowCounter), ["No"]);
        assert_eq!(
            (&values(&data)[..2], &*data.recipe().ignore_columns[0]),
            (&[0.5, 1.5][..], "No")
        );
    }
    for feature in [|at| at / 2, |at| at * at] {
        assert_eq!(read(&counted(feature)).unwrap().shape().size(), 2);
    }
    let kept = Recipe { keep_columns: vec!["No".into()], ..Recipe::default() };
    let training = read_by(kept, &counted(|at| at)).unwrap();
    assert_eq!(values(&training)[..4], [0.0, 0.5, 1.0, 1.5]);
    // A model that learned from a counter goes on reading it.
    let stored = Recipe { keep_columns: Vec::new(), ..training.recipe().clone() };
    assert_eq!(values(&read_by(stored, &counted(|at| at)).unwrap()), values(&training));
}

#[test]
fn a_mark_for_a_missing_label_is_no_class() {
    let with = |mark: &str, classes: [&str; 2]| {
        read(&table("x,label", 9, |at| {
            format!("0.5,{}", if at == 5 { mark } else { classes[at % 2] })
        }))
    };
    for mark in ["NA", "?", "#N/A", "null", "nan", "None", "-"] {
        assert_refused(with(mark, ["0", "1"]), &["line 7", mark, "missing label"]);
    }
    assert_refused(with("NA", ["wet", "dry"]), &["line 7", "rename"]);
    assert_eq!(with("None", ["Na", "K"]).unwrap().labels().unwrap().classes(), ["K", "Na", "None"]);
    let names = Folder::new();
    assert_refused(
        read_labels(names.put("y.npy", npy("|S3", "False", "(2,)", b"catnan"))),
        &["row 1"],
    );
}

#[test]
fn measurements_are_no_classes() {
    let labelled_by =
        |label: fn(usize) -> f64| read(&table("x,target", 120, |at| format!("0.5,{}", label(at))));
    for measured in [|at| (at * at / 90 + 25) as f64, |at| (at % 30) as f64 / 4.0] {
        assert_refused(labelled_by(measured), &["\"target\"", "measurements"]);
    }
    // One sample of each person, sparse codes, and doses.
    for classes in [|at| at as f64, |at| (at % 30 * 100) as f64, |at| (at % 3) as f64 / 2.0] {
        assert_eq!(labelled_by(classes).unwrap().count(), 120);
    }
}

#[test]
fn unix_times_keep_their_seconds() {
    let folder = Folder::new();
    let training = read("time,x,label\n1700000003,0.5,a\n1700000001.25,2,b\n").unwrap();
    assert_eq!(values(&training), [1.75, 0.5, 0.0, 2.0]);
    let file = folder.put("later.csv", "x,time,label\n1,1700000011.25,a\n3,1700000010.25,b\n");
    let expected = [10.0, 1.0, 9.0, 3.0];
    assert_eq!(values(&like(&training, &file, LabelUse::Ignored).unwrap()), expected);
    assert_eq!(values(&labelled(&file).unwrap().conformed(training.recipe()).unwrap()), expected);
}

#[test]
fn a_table_that_was_opened_alone_conforms_by_column_name() {
    let training = read("a,b,label\n1,2,x\n").unwrap();
    let swapped = read("B,c,a,label\n2,9,1,x\n").unwrap();
    assert_eq!(values(&swapped.conformed(training.recipe()).unwrap()), [1.0, 2.0]);
    let names = vec!["b".into(), "a".into()];
    let held =
        Dataset::new(training.shape(), vec![2.0, 1.0], None).unwrap().with_columns(names).unwrap();
    assert_eq!(values(&held.conformed(training.recipe()).unwrap()), [1.0, 2.0]);
    assert_eq!(held.conformed(held.recipe()).unwrap().recipe().scale, training.recipe().scale);
    assert_refused(read("a,c,label\n1,2,x\n").unwrap().conformed(training.recipe()), &["\"b\""]);
}

#[test]
fn the_account_says_what_was_read() {
    let mut account = read("id,a,b,label\n7,1,2,x\n8,1,2,y\n9,1,2,x\n").unwrap().account();
    account.path = "a.csv".into();
    let expected = r#"Read 3 samples of 2 features from a.csv
  Features: "a", "b"
  Labels: column "label"
  Classes: "x" (2), "y" (1)
  Passed over 1 column numbering the rows: "id""#;
    assert_eq!(account.to_string(), expected);
}
