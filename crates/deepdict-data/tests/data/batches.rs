use crate::*;
use deepdict_core::{Shape, Source};
use deepdict_data::{Name, Part, open};

#[test]
fn idx_parts_are_read_plain_or_gzipped() {
    let folder = Folder::new();
    folder.put("train-images-idx3-ubyte.gz", gzip(&idx(&[2, 1, 2], &[0, 51, 102, 255])));
    folder.put("train-labels-idx1-ubyte", idx(&[2], &[7, 3]));
    assert_refused(open(folder.path(), Part::Test), &["no test part"]);
    folder.put("t10k-images.idx3-ubyte", idx(&[1, 1, 2], &[255, 0]));
    folder.put("t10k-labels.idx1-ubyte.gz", gzip(&idx(&[1], &[3])));
    let [train, test] = [Part::Train, Part::Test].map(|part| open(folder.path(), part).unwrap());
    assert_eq!((train.shape(), values(&train)), (Shape::new(1, 2, 1), vec![0.0, 0.2, 0.4, 1.0]));
    assert_eq!((class_of_each(&train), class_of_each(&test)), (vec!["7", "3"], vec!["3"]));
}

#[test]
fn damaged_idx_files_are_named() {
    let (folder, name) = (Folder::new(), "train-images-idx3-ubyte.gz");
    let whole = gzip(&idx(&[2, 2, 2], &[9; 8]));
    folder.put(name, &whole);
    assert_refused(labelled(folder.path()), &["train-labels-idx1-ubyte"]);
    folder.put("train-labels-idx1-ubyte", idx(&[3], &[0, 1, 2]));
    assert_refused(labelled(folder.path()), &["3 labels for 2 samples"]);
    for length in 2..whole.len() {
        folder.put(name, &whole[..length]);
        assert_refused(labelled(folder.path()), &[name]);
    }
}

#[test]
fn cifar_planes_become_pixels() {
    let planes = [[255u8; 1024], [51; 1024], [0; 1024]].concat();
    let ten = Folder::new();
    for batch in 1..=5 {
        ten.put(&format!("data_batch_{batch}.bin"), [&[batch][..], &planes].concat().repeat(2));
    }
    ten.put("batches.meta.txt", "a\nb\nc\nd\ne\nf\ng\nh\ni\nj\n\n");
    let data = labelled(ten.path()).unwrap();
    assert_eq!(values(&data), [1.0, 0.2, 0.0].repeat(10 * 1024));
    assert_eq!(class_of_each(&data).concat(), "bbccddeeff");
    ten.put("data_batch_3.bin", [&[0][..], &planes].concat());
    assert_refused(labelled(ten.path()), &["data_batch_3.bin", "truncated"]);

    let hundred = Folder::new();
    hundred.put("test.bin", [&[19, 99][..], &planes].concat());
    assert_eq!(class_of_each(&open(hundred.path(), Part::Test).unwrap()), ["99"]);
}

#[test]
fn a_limit_keeps_every_class() {
    let folder = Folder::new();
    let first_three = |text: &str| {
        let reader = Reader { limit: Some(3), ..Reader::default() };
        let data = reader.open(folder.put("a.csv", text), &mut Silent).unwrap();
        let row = |at| if let Name::Row(row) = data.name(at) { row } else { panic!() };
        (0..data.count()).map(row).collect::<Vec<_>>()
    };
    assert_eq!(first_three("x,label\n1,a\n1,b\n1,b\n1,a\n1,a\n"), [0, 1, 2]);
    assert_eq!(first_three("x,label\n1,a\n1,a\n1,a\n1,b\n1,b\n"), [0, 1, 3]);
}

#[test]
fn a_limit_keeps_the_shares_of_sorted_classes() {
    let folder = Folder::new();
    let file = folder.put("a.csv", table("x,label", 400, |at| format!("1,{}", at / 300)));
    let data = Reader { limit: Some(320), ..Reader::default() }.open(file, &mut Silent).unwrap();
    assert_eq!(data.labels().unwrap().counts(), [240, 80]);
}
