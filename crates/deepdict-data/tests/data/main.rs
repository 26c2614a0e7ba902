//! Reads files that the tests build byte by byte from each format's description.

mod arrays;
mod batches;
mod columns;
#[cfg(feature = "download")]
mod downloads;
mod folders;
mod images;
mod known;
mod mutations;
mod rows;
mod streams;
mod tables;
mod tensors;
mod tiffs;
mod variations;

use deepdict_core::Silent;
use deepdict_data::{Dataset, LabelUse, Reader, Reason, Result};
use std::io::Write;
use std::path::{Path, PathBuf};

struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn put(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        // Overwriting in place makes some file systems wait for the disk.
        let _ = std::fs::remove_file(&path);
        std::fs::write(&path, bytes).unwrap();
        path
    }
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, words: &[&str]) {
    let message = result.err().expect("it should be refused").to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} lacks one of {words:?}");
}

fn labelled(path: &Path) -> Result<Dataset> {
    Reader { labels: LabelUse::Required, ..Reader::default() }.open(path, &mut Silent)
}

/// Reads `path` as a model trained on `training` would.
fn like(training: &Dataset, path: &Path, labels: LabelUse) -> Result<Dataset> {
    Reader { labels, recipe: training.recipe().clone(), ..Reader::default() }
        .open(path, &mut Silent)
}

fn class_of_each(data: &Dataset) -> Vec<&str> {
    let labels = data.labels().unwrap();
    labels.indices().iter().map(|&class| labels.classes()[class as usize].as_str()).collect()
}

fn passed_over(data: &Dataset, reason: Reason) -> Vec<String> {
    let groups = data.account().passed_over.into_iter();
    groups.filter(|group| group.reason == reason).flat_map(|group| group.names).collect()
}

/// A header, and a row for each number below `rows`.
fn table(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    (0..rows).fold(format!("{header}\n"), |text, at| text + &row(at) + "\n")
}

fn values(data: &Dataset) -> Vec<f32> {
    data.matrix::<f32>().unwrap().into_values()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zip(entries: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn idx(shape: &[u32], bytes: &[u8]) -> Vec<u8> {
    let sides = shape.iter().flat_map(|side| side.to_be_bytes());
    [0, 0, 8, shape.len() as u8].into_iter().chain(sides).chain(bytes.iter().copied()).collect()
}

fn npy(descr: &str, fortran: &str, shape: &str, bytes: &[u8]) -> Vec<u8> {
    let header =
        format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), bytes]
        .concat()
}

fn pgm(height: usize, width: usize, grey: u8) -> Vec<u8> {
    [format!("P5 {width} {height} 255\n").into_bytes(), vec![grey; height * width]].concat()
}
