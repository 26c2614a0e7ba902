//! Data that stays in its files, and results that are written as they come.

use crate::{Folder, assert_refused, npy, pgm, values};
use deepdict_core::{Matrix, Shape, Signals, Silent, Source, SparseCodes};
use deepdict_data::{Part, Reader, Recipe, Result, RowWriter, Scale, Shards};
use deepdict_data::{read_matrix, write_matrix, write_npy, write_sparse};
use std::path::Path;

fn rows(shards: &Shards, first: usize, count: usize) -> Result<Vec<f64>> {
    let mut out = vec![0.0; count * shards.columns()];
    Ok(shards.read(first, &mut out).map(|()| out)?)
}

#[test]
fn shards_of_any_type_and_order_are_joined_by_number() {
    let folder = Folder::new();
    folder.put("part-1.npy", npy("|u1", "False", "(2, 2, 2)", &[0, 1, 2, 3, 4, 5, 6, 7]));
    folder.put("part-2.NPY", npy("|i1", "True", "(2, 2, 2)", &[8, 12, 10, 14, 9, 13, 11, 15]));
    folder.put("part-3.npy", npy("<f4", "False", "(0, 2, 2)", &[]));
    let last = [16f64, 17.0, 18.0, 19.0].map(f64::to_be_bytes).concat();
    folder.put("part-10.npy", npy(">f8", "False", "(1, 2, 2)", &last));
    folder.put("notes.txt", "not a shard");
    let shards = Shards::open(folder.path()).unwrap();
    assert_eq!((shards.shape(), shards.is_double()), (&[5, 2, 2][..], true));
    for (first, end) in (0..5).flat_map(|first| (first..=5).map(move |end| (first, end))) {
        let expected = Vec::from_iter((4 * first..4 * end).map(|value| value as f64));
        assert_eq!(rows(&shards, first, end - first).unwrap(), expected);
    }
    assert!(rows(&shards, 4, 2).is_err());
}

#[test]
fn a_bad_shard_is_named() {
    let folder = Folder::new();
    assert_refused(Shards::open(folder.path()), &["no .npy files"]);
    write_npy(folder.path().join("a.npy"), &[2, 2], &[1f32; 4]).unwrap();
    let faults = [
        (npy("|u1", "False", "(2, 2)", &[0; 3]), "truncated"),
        (npy("|u1", "False", "(2, 2)", &[0; 5]), "more data"),
        (npy("|u1", "False", "(1, 3)", &[0; 3]), "a.npy have [2]"),
        (npy("|S1", "False", "(1, 2)", b"ab"), "text"),
        (npy("<f8", "False", "(9223372036854775807, 9)", &[]), "truncated"),
    ];
    for (bytes, cause) in faults {
        folder.put("b.npy", bytes);
        assert_refused(Shards::open(folder.path()), &["b.npy", cause]);
    }
    write_npy(folder.path().join("b.npy"), &[2, 2], &[1.0, 1.0, 1.0, f32::NAN]).unwrap();
    let open = || Shards::open(folder.path()).unwrap();
    assert_refused(rows(&open(), 3, 1), &["b.npy", "row 1, column 1"]);
    assert!(rows(&open().allow_nan(true), 3, 1).unwrap()[1].is_nan());
    let shards = open();
    write_npy(folder.path().join("b.npy"), &[3, 2], &[1f32; 6]).unwrap();
    assert_refused(rows(&shards, 3, 1), &["b.npy", "changed"]);
}

#[track_caller]
fn assert_streams_alike(reader: &Reader, path: &Path, memory: usize) {
    let held = reader.open(path, &mut Silent).unwrap();
    let streamed = reader.stream(path, memory, &mut Silent).unwrap();
    assert!(!streamed.is_in_memory());
    assert_eq!((held.recipe(), held.labels()), (streamed.recipe(), streamed.labels()));
    assert!((0..held.count()).all(|sample| held.name(sample) == streamed.name(sample)));
    // The second pass finds the images that the first kept.
    let mut sample = vec![0.0; held.shape().size()];
    (0..held.count()).for_each(|at| streamed.read(at, &mut sample).unwrap());
    assert_eq!(values(&held), values(&streamed.load().unwrap()));
}

#[test]
fn arrays_give_the_same_samples_from_their_files() {
    let (folder, levels) = (Folder::new(), Vec::from_iter(0..240u8));
    let (file, floats) = (folder.path().join("x.npy"), Vec::from_iter((0..240u8).map(f32::from)));
    let with =
        |scale| Reader { recipe: Recipe { scale, ..Recipe::default() }, ..Reader::default() };
    for shape in [&[4, 60][..], &[4, 6, 10], &[4, 3, 4, 5], &[4, 5, 4, 3]] {
        write_npy(&file, shape, &levels).unwrap();
        assert_streams_alike(&Reader::default(), &file, 0);
        assert_streams_alike(&with(Some(Scale::Raw)), &file, 0);
        assert_streams_alike(&Reader { limit: Some(3), ..Reader::default() }, folder.path(), 0);
        write_npy(&file, shape, &floats).unwrap();
        for scale in [None, Some(Scale::Raw), Some(Scale::Pixels)] {
            assert_streams_alike(&with(scale), &file, 0);
        }
    }
}

#[test]
fn shards_may_come_in_parts() {
    let folder = Folder::new();
    for (name, value) in [("train-0", 1f32), ("train-1", 2.0), ("test-0", 3.0)] {
        write_npy(folder.path().join(format!("{name}.npy")), &[1, 1], &[value]).unwrap();
    }
    let read = |part| values(&deepdict_data::open(folder.path(), part).unwrap());
    assert_eq!((read(Part::Train), read(Part::Test)), (vec![1.0, 2.0], vec![3.0]));
}

#[test]
fn images_are_decoded_on_demand_and_bad_ones_are_named() {
    let folder = Folder::new();
    (0..12u8).for_each(|at| drop(folder.put(&format!("{}/{at}.pgm", at / 6), pgm(10, 10, at))));
    assert_streams_alike(&Reader::default(), folder.path(), 700);
    assert_streams_alike(&Reader { limit: Some(4), ..Reader::default() }, folder.path(), 0);

    let recipe = Recipe { shape: Some(Shape::new(10, 10, 1)), ..Recipe::default() };
    let stream = || {
        Reader { recipe: recipe.clone(), ..Reader::default() }.stream(folder.path(), 0, &mut Silent)
    };
    folder.put("1/7.pgm", &pgm(10, 10, 0)[..50]);
    assert_refused(stream().unwrap().load(), &["7.pgm"]);
    folder.put("1/7.pgm", "no image");
    assert_refused(stream(), &["7.pgm"]);
}

#[test]
fn rows_written_in_parts_give_the_bytes_of_the_whole() {
    let folder = Folder::new();
    // Enough for the sparse parts to spill from memory into files.
    let matrix = Matrix::from_fn(500, 700, |i, j| ((i + j) % 4) as f64);
    let path = |name| folder.path().join(name);
    write_matrix(path("whole.npy"), &matrix).unwrap();
    write_sparse(path("whole.npz"), &SparseCodes::from_dense(matrix.view())).unwrap();
    let writers = [RowWriter::dense(path("a.npy"), 500), RowWriter::sparse(path("a.npz"), 500)];
    for mut writer in writers.map(Result::unwrap) {
        writer.push(matrix.view().slice(0..7)).unwrap();
        writer.push_sparse(&SparseCodes::from_dense(matrix.view().slice(7..500))).unwrap();
        writer.finish().unwrap();
    }
    let bytes = |name| std::fs::read(path(name)).unwrap();
    assert!(bytes("a.npy") == bytes("whole.npy") && bytes("a.npz") == bytes("whole.npz"));

    let mut short = RowWriter::dense(path("a.npy"), 8).unwrap();
    short.push(matrix.view().slice(0..7)).unwrap();
    assert_refused(short.finish(), &["expected 8, found 7"]);
    assert!(read_matrix(path("a.npy")).unwrap() == matrix);
    assert_eq!(folder.path().read_dir().unwrap().count(), 4);
}

#[test]
fn a_file_that_is_rewritten_between_reads_is_refused() {
    let folder = Folder::new();
    let rewrite = |file: &Path, bytes: Vec<u8>| {
        std::fs::write(file, bytes).unwrap();
        let file = std::fs::File::options().write(true).open(file).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
    };
    let array = |value| npy("|u1", "False", "(2, 1)", &[value; 2]);
    let file = folder.put("a.npy", array(1));
    let shards = Shards::open(&file).unwrap();
    assert_eq!(rows(&shards, 0, 1).unwrap(), [1.0]);
    rewrite(&file, array(2));
    assert_refused(rows(&shards, 1, 1), &["a.npy", "changed"]);

    let file = folder.put("a.pgm", pgm(2, 2, 1));
    let images = Reader::default().stream(&file, 0, &mut Silent).unwrap();
    rewrite(&file, pgm(2, 2, 2));
    assert_refused(images.load(), &["a.pgm", "changed"]);
}

#[test]
fn large_offsets_are_taken_off_on_disk_as_in_memory() {
    let folder = Folder::new();
    let file = folder.path().join("times.npy");
    write_npy(&file, &[3, 2], &[1_700_000_003i64, 5, 1_700_000_001, 6, 1_700_000_008, 7]).unwrap();
    assert_streams_alike(&Reader::default(), &file, 0);
    let data = deepdict_data::open(&file, Part::Train).unwrap();
    assert_eq!(values(&data), [2.0, 5.0, 0.0, 6.0, 7.0, 7.0]);
}
