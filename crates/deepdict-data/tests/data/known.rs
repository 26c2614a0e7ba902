use crate::*;
use deepdict_core::Shape;
use deepdict_data::{Check, Known, Store};

const FACES: Known = Known {
    name: "faces",
    folder: "Faces",
    sites: &["http://127.0.0.1:9/"],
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

#[cfg(feature = "download")]
mod downloads {
    use super::*;
    use std::io::BufRead;

    const ABC: Check =
        Check::Sha256("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");

    /// Answers one request on loopback, claiming `length` bytes, and gives the site's address.
    fn serve_once(status: u16, length: u64, body: Vec<u8>) -> String {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let site = format!("http://{}/", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            std::io::BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
            let head = format!("HTTP/1.1 {status} X\r\nContent-Length: {length}\r\n\r\n");
            stream.write_all(&[head.into_bytes(), body].concat()).unwrap();
        });
        site
    }

    #[test]
    fn a_broken_download_never_enters_the_cache() {
        let folder = Folder::new();
        let cases = [
            (404, 0, "", "404"),
            (200, 3, "abd", "checksum"),
            (200, 3, "ab", "abc.txt"),
            (200, 1 << 42, "", "limit"),
        ];
        for (status, length, body, cause) in cases {
            let site = serve_once(status, length, body.into());
            let known = Known { sites: &[&site], files: &[("abc.txt", ABC)], ..FACES };
            let failed = Store::cache(folder.path(), None).fetch(&known, &mut Silent);
            assert_refused(failed, &[cause, "Put these in"]);
            assert_eq!(entries_in(folder.path()), 0);
        }
    }

    #[test]
    fn the_next_site_is_tried_and_a_set_downloads_once() {
        let (bad, good) = (serve_once(200, 3, "abd".into()), serve_once(200, 3, "abc".into()));
        let (folder, known) =
            (Folder::new(), Known { sites: &[&bad, &good], files: &[("abc.txt", ABC)], ..FACES });
        for _ in 0..2 {
            let found = Store::cache(folder.path(), None).fetch(&known, &mut Silent).unwrap();
            assert_eq!(std::fs::read(found.join("abc.txt")).unwrap(), b"abc");
        }
    }

    #[test]
    fn an_archive_comes_from_the_mirror_with_progress() {
        let (folder, archive) = (Folder::new(), zip(&[("Faces/ann/1.pgm", pgm(2, 2, 0))]));
        let (length, mut last) = (archive.len() as u64, (0, 0));
        let store = Store::cache(folder.path(), Some(serve_once(200, length, archive)));
        let mut progress = |update: deepdict_core::Update| {
            last = (update.done, update.total);
            std::ops::ControlFlow::Continue(())
        };
        let found = store.fetch(&FACES, &mut progress).unwrap();
        assert_eq!(
            (class_of_each(&labelled(&found).unwrap()), last),
            (vec!["ann"], (length, length))
        );
    }
}
