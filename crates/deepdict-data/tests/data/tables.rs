use crate::*;
use deepdict_data::{Recipe, read_matrix};

const CLEAN: &str = "größe,mass,kind\n5.1,1200.25,é\n-3,15000,b\n0.5,7,é\n";

const R_TABLE: &str = r#""größe" "mass" "kind"
"1" 5.1 1200.25 "é"
"2" -3 15000 "b"
"3" 0.5 7 "é"
"#;

fn read(text: impl AsRef<[u8]>) -> Result<Dataset> {
    labelled(&Folder::new().put("table.CSV", text))
}

#[test]
fn tables_as_people_save_them_read_as_the_clean_one() {
    let continental = CLEAN.replace(',', ";").replace('.', ",");
    let texts = [
        CLEAN.to_owned(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "  "),
        CLEAN.replace(',', " , ").replace(" b", " \"b\""),
        CLEAN.replace('\n', ",\n,,,\n\n  \n"),
        CLEAN.replacen('é', "e\u{301}", 1).replace('-', "−"),
        CLEAN.replace("1200.25", "\"1,200.25\"").replace("15000", "\"15,000\""),
        format!("Samples of 2024,,\n,,\nExported,2024-05-01\n{CLEAN}"),
        format!("2024\n{CLEAN}"),
        format!("sep=;\n{continental}"),
        continental.replace("1200", "1.200").replace("15000", "15.000"),
        continental.replace("1200", "1\u{a0}200"),
        ",größe,mass,kind\n0,5.1,1200.25,é\n1,-3,15000,b\n2,0.5,7,é".into(),
        "ID,0,1,Label\n7,5.1,1200.25,é\n8,-3,1.5e4,b\n9,.5,7,é".into(),
        CLEAN.split_once('\n').unwrap().1.into(),
        format!("# {CLEAN}"),
        format!("# {}", CLEAN.replace(',', " ")),
        format!("# weighed on the first of May\n# {}", CLEAN.replace(',', " ")),
        format!("# one two three\n#\n{}", CLEAN.replace(',', " ")),
        R_TABLE.into(),
        R_TABLE.replace(' ', "\t"),
        R_TABLE.replace(' ', ",").replace('"', ""),
        R_TABLE.replace("\"2\"", "\"Fiat 128\""),
        CLEAN.replace(',', "\t\t"),
        CLEAN.replace(',', "\t").replace("-3", "-3\t").replace("mass", "mass\t\t"),
        CLEAN.split_once('\n').unwrap().1.replace(',', "\t").replace("-3", "-3\t"),
    ];
    let utf16 = format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        let text = String::from_utf8_lossy(&bytes);
        let data = read(&bytes).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!(values(&data), [5.1, 1200.25, -3.0, 15000.0, 0.5, 7.0], "{text:?}");
        assert_eq!(class_of_each(&data), ["é", "b", "é"], "{text:?}");
    }
}

#[test]
fn unclear_tables_are_refused_with_the_place_and_cause() {
    let cases: [(String, &[&str]); 17] = [
        ("0,1\n0.5,2\n".into(), &["header or data"]),
        (format!("{CLEAN}2.6,16207.25,Total\n"), &["Total", "not a sample"]),
        (CLEAN.replace("15000", ""), &["line 3", "\"mass\"", "empty"]),
        (CLEAN.replace("15000", "n/a").replace('\n', "\r\n\r\n"), &["line 5", "\"n/a\""]),
        (CLEAN.replace("15000", "NaN"), &["line 3", "finite"]),
        (CLEAN.replace("15000", "\"1,5\""), &["line 3", "decimal mark"]),
        (CLEAN.replace("15000,b", "15000,"), &["line 3", "label"]),
        (CLEAN.replace("15000", "15,000"), &["line 3", "4 cells"]),
        (CLEAN.replace(",b", ",\"b"), &["line 3", "quote"]),
        (CLEAN.replace("größe", "mass"), &["two columns", "mass"]),
        (CLEAN.replace("7,é", "7,É"), &["\"É\"", "\"é\""]),
        ("a;b;kind\n1.234;2;x\n5;6;y\n".into(), &["line 2", "thousands"]),
        ("a,b,kind\n1,5,2,5,x\n3,5,4,5,y\n".into(), &["3 names", "5 cells"]),
        ("a,b\n1,2\n3,4\n".into(), &["label", "\"a\", \"b\""]),
        (CLEAN.replace(',', "\t").replace("15000", ""), &["line 3", "\"mass\"", "empty"]),
        (CLEAN.replace(',', " ").replace("-3", ""), &["line 3", "2 cells"]),
        ("a,b,label\n".into(), &["no rows"]),
    ];
    for (text, words) in cases {
        assert_refused(read(text), words);
    }
    assert_refused(read(b"a,label\n1,x\n2,caf\xe9\n"), &["line 3", "UTF-8"]);
}

#[test]
fn later_tables_are_read_by_column_name() {
    let (training, folder) = (read(CLEAN).unwrap(), Folder::new());
    let later = |text, labels| like(&training, &folder.put("new.csv", text), labels);
    let shuffled = later("note;MASS;Größe\nfirst;2,5;1\n", LabelUse::Ignored).unwrap();
    assert_eq!(values(&shuffled), [1.0, 2.5]);
    assert_eq!(values(&later("größe,mass,kind\n1,2,\n", LabelUse::Ignored).unwrap()), [1.0, 2.0]);
    assert_refused(later("größe,weight\n1,2\n", LabelUse::Ignored), &["no column \"mass\""]);
    assert_refused(later("größe,mass\n1,2\n", LabelUse::Required), &["no column \"kind\""]);
    assert_refused(later("1,2\n3,4\n", LabelUse::Ignored), &["needs a header"]);
}

#[test]
fn columns_without_a_header_are_named_by_number() {
    let (folder, label_column) = (Folder::new(), Some("1".to_owned()));
    let reader =
        Reader { recipe: Recipe { label_column, ..Recipe::default() }, ..Reader::default() };
    let training = reader.open(folder.put("a.csv", "7.0,1,2\n3.0,3,4\n"), &mut Silent).unwrap();
    assert_eq!(class_of_each(&training), ["7", "3"]);
    for text in ["5,6\n", "7,5,6\n"] {
        let later = like(&training, &folder.put("b.csv", text), LabelUse::Ignored).unwrap();
        assert_eq!(values(&later), [5.0, 6.0]);
    }
    let matrix = read_matrix::<f64>(folder.put("c.txt", "1.0e-1 2.0e+0\n3.0e+0 4.0e+0\n")).unwrap();
    assert_eq!((matrix.rows(), matrix.values()), (2, &[0.1, 2.0, 3.0, 4.0][..]));
}

#[test]
fn a_header_of_wavelengths_is_never_taken_for_a_sample() {
    let folder = Folder::new();
    let file =
        folder.put("a.csv", format!("400,410,state\n{}", "1.5,2.5,wet\n3,4,dry\n".repeat(6)));
    assert_refused(labelled(&file), &["could be a header", "\"state\""]);
    let recipe = Recipe { label_column: Some("state".into()), ..Recipe::default() };
    let training = Reader { recipe, ..Reader::default() }.open(file, &mut Silent).unwrap();
    assert_eq!(values(&training), [1.5, 2.5, 3.0, 4.0].repeat(6));
    let later = like(&training, &folder.put("b.csv", "410,400\n5,6\n"), LabelUse::Ignored);
    assert_eq!(values(&later.unwrap()), [6.0, 5.0]);
}

#[test]
fn a_run_of_tabs_may_first_come_late() {
    let row = |at| format!("0.5\t{}1.5\t{}", if at == 150 { "\t" } else { "" }, at % 2);
    assert_eq!(values(&read(table("a\tb\tlabel", 200, row)).unwrap()), [0.5, 1.5].repeat(200));
}
