use crate::*;
use deepdict_core::Shape;
use deepdict_data::{Check, Known, Store};

pub const FACES: Known = Known {
    name: "faces",
    folder: "Faces",
    sites: &[],
    files: &[("faces.zip", Check::Images(1, Shape::new(2, 2, 1)))],
};

fn tar_gz(entries: &[(&str, tar::EntryType, &[u8])]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for &(name, kind, bytes) in entries {
        let mut header = tar::Header::new_old();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.as_old_mut().linkname[..5].copy_from_slice(b"../..");
        header.set_entry_type(kind);
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        tar.append(&header, bytes).unwrap();
    }
    gzip(&tar.into_inner().unwrap())
}

fn entries_in(folder: &Path) -> usize {
    folder.read_dir().unwrap().count()
}

#[test]
fn a_missing_set_says_which_files_to_put_where() {
    let folder = Folder::new();
    let missing = Store::local(folder.path()).fetch(&Known::named("MNIST").unwrap(), &mut Silent);
    let place = format!("Put these in {}", folder.path().join("mnist").display());
    assert_refused(missing, &[&place, "train-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz"]);
}

#[test]
fn an_archive_is_checked_and_stays_in_its_folder() {
    let (folder, face) = (Folder::new(), pgm(2, 2, 0));
    let store = Store::local(folder.path());
    folder.put("faces.zip", zip(&[("a/1.pgm", face.clone()), ("../../2.pgm", face.clone())]));
    assert_refused(store.find(&FACES), &["outside"]);
    folder.put("faces.zip", zip(&[("a/1.pgm", face.clone()), ("a/2.pgm", face.clone())]));
    assert_refused(store.find(&FACES), &["2 images"]);
    assert_eq!(entries_in(folder.path()), 1);

    use tar::EntryType::{Regular, Symlink};
    let tarred = Known { files: &[("faces.tar.gz", FACES.files[0].1)], ..FACES };
    folder.put("faces.tar.gz", tar_gz(&[("../../1.pgm", Regular, &face)]));
    assert_refused(store.find(&tarred), &["outside"]);
    folder.put("faces.tar.gz", tar_gz(&[("a", Symlink, b""), ("a/1.pgm", Regular, &face)]));
    let found = store.find(&tarred).unwrap().unwrap();
    assert_eq!(class_of_each(&labelled(&found).unwrap()), ["a"]);
    assert_eq!((entries_in(folder.path()), found.join("a").is_symlink()), (3, false));
}
