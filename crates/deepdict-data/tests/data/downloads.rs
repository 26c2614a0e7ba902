//! Downloads from a server on loopback that each test starts.

use crate::known::FACES;
use crate::*;
use deepdict_data::{Check, Known, Store, Update};
use std::io::BufRead;
use std::ops::ControlFlow;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

const ABC: Check =
    Check::Sha256("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");

/// An answer that claims `length` bytes.
fn answer(status: u16, length: u64, body: impl AsRef<[u8]>) -> Vec<u8> {
    let range = if status == 206 {
        format!("Content-Range: bytes {}-2/3\r\n", 3 - length)
    } else {
        String::new()
    };
    let head = format!(
        "HTTP/1.1 {status} X\r\nConnection: close\r\n{range}Content-Length: {length}\r\n\r\n"
    );
    [head.as_bytes(), body.as_ref()].concat()
}

/// Gives the answers in turn. It returns its address, and the range that each request asked for.
fn serve(answers: Vec<Vec<u8>>) -> (String, Receiver<String>) {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (site, (send, ranges)) = (format!("http://{}/", listener.local_addr().unwrap()), channel());
    std::thread::spawn(move || {
        for answer in answers {
            let (mut stream, _) = listener.accept().unwrap();
            let lines = std::io::BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let range = head.iter().find_map(|line| line.strip_prefix("range: bytes="));
            let _ = send.send(range.unwrap_or("all").into());
            stream.write_all(&answer).unwrap();
        }
    });
    (site, ranges)
}

fn fetch(folder: &Folder, sites: &[&str]) -> Result<Vec<u8>> {
    let known = Known { sites, files: &[("abc.txt", ABC)], ..FACES };
    let store = Store::cache(folder.path(), None).pause(Duration::ZERO);
    store.fetch(&known, &mut Silent).map(|found| std::fs::read(found.join("abc.txt")).unwrap())
}

#[test]
fn a_broken_download_never_enters_the_cache() {
    let cases = [
        (vec![answer(404, 0, "")], "404"),
        (vec![answer(503, 0, ""); 6], "503"),
        (vec![answer(200, 3, "abd")], "checksum"),
        (vec![answer(200, 3, "ab"); 7], "abc.txt"),
        (vec![answer(200, 1 << 42, "")], "limit"),
    ];
    for (answers, cause) in cases {
        let (folder, count) = (Folder::new(), answers.len());
        let (site, requests) = serve(answers);
        assert_refused(fetch(&folder, &[&site]), &[cause, "Put these in"]);
        assert_eq!(requests.try_iter().count(), count, "{cause}");
        assert!(!folder.path().join(FACES.folder).exists());
    }
}

#[test]
fn a_cut_download_goes_on_past_a_busy_server() {
    let answers = [(200, 3, "a"), (503, 0, ""), (206, 2, "b"), (429, 0, ""), (206, 1, "c")];
    let (site, ranges) =
        serve(answers.map(|(status, length, body)| answer(status, length, body)).into());
    assert_eq!(fetch(&Folder::new(), &[&site]).unwrap(), b"abc");
    assert_eq!(Vec::from_iter(ranges.try_iter()), ["all", "1-", "1-", "2-", "2-"]);
}

#[test]
fn the_next_run_goes_on_where_the_last_stopped() {
    let rest = answer(206, 1, "c");
    let cases = [
        ("ab", vec![rest.clone()], &["2-"][..]),
        // The server knows no ranges.
        ("ab", vec![answer(200, 3, "abc")], &["2-"]),
        // The bytes from before were wrong.
        ("xy", vec![rest, answer(200, 3, "abc")], &["2-", "all"]),
    ];
    for (start, later, expected) in cases {
        let first = vec![answer(200, 3, start), answer(404, 0, "")];
        let (folder, (site, ranges)) = (Folder::new(), serve([first, later].concat()));
        assert_refused(fetch(&folder, &[&site]), &["404"]);
        assert_eq!(fetch(&folder, &[&site]).unwrap(), b"abc");
        assert_eq!(Vec::from_iter(ranges.try_iter().skip(2)), expected);
    }
}

#[test]
fn the_next_site_is_tried_and_a_set_downloads_once() {
    let (bad, _) = serve(vec![answer(200, 3, "abd")]);
    let (good, requests) = serve(vec![answer(200, 3, "abc"); 2]);
    let folder = Folder::new();
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| assert_eq!(fetch(&folder, &[&bad, &good]).unwrap(), b"abc"));
        }
    });
    assert_eq!(requests.try_iter().count(), 1);
}

#[test]
fn an_archive_comes_from_the_mirror_with_progress() {
    let (folder, archive) = (Folder::new(), zip(&[("Faces/ann/1.pgm", pgm(2, 2, 0))]));
    let (length, mut last) = (archive.len() as u64, (0, 0));
    let store = Store::cache(folder.path(), Some(serve(vec![answer(200, length, archive)]).0));
    let mut progress = |update: Update| {
        last = (update.done, update.total);
        ControlFlow::Continue(())
    };
    let found = store.fetch(&FACES, &mut progress).unwrap();
    assert_eq!((class_of_each(&labelled(&found).unwrap()), last), (vec!["ann"], (length, length)));
    assert!(!folder.path().join(".Faces.partial").exists());
}
