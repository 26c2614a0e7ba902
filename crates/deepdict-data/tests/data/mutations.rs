//! No damaged file may cause a panic, a hang or a huge allocation.

use crate::*;
use deepdict_core::{Shape, Source, random};
use deepdict_data::{Part, Picture, limits, open, write_image};
use rand::RngExt;
use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static LARGEST_ALLOCATION: AtomicUsize = AtomicUsize::new(0);

struct Watched;

#[allow(unsafe_code, reason = "an allocator cannot be written without it")]
// SAFETY: every call goes on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST_ALLOCATION.fetch_max(layout.size(), Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        LARGEST_ALLOCATION.fetch_max(layout.size(), Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the pointer came from the system's allocator.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Watched = Watched;

fn mutate(bytes: &[u8], generator: &mut random::Generator) -> Vec<u8> {
    const PIECES: [&[u8]; 10] =
        [b"99999999", b"\xff\xff\xff\x7f", b"\0\0\0\0", b",", b";", b"\n", b"\"", b"-", b" ", b"0"];
    let mut bytes = bytes.to_vec();
    for _ in 0..generator.random_range(1..4) {
        let reach = if generator.random() { bytes.len().min(80) } else { bytes.len() };
        let at = generator.random_range(0..=reach);
        let piece = PIECES[generator.random_range(0..PIECES.len())].to_vec();
        let (removed, added) = match generator.random_range(0..8) {
            0 => (bytes.len(), vec![]),
            1 => (generator.random_range(1..9), vec![]),
            2 | 3 => (0, piece),
            4 | 5 => (piece.len(), piece),
            _ => (1, vec![generator.random()]),
        };
        bytes.splice(at..bytes.len().min(at + removed), added);
    }
    bytes
}

/// Opens `rounds` mutants of a good file, and returns how many were refused.
fn survive(folder: &Folder, name: &str, bytes: &[u8], rounds: u64) -> u64 {
    open(folder.put(name, bytes), Part::Train).unwrap();
    let refused = |&seed: &u64| {
        let file = folder.put(name, mutate(bytes, &mut random::stream(seed, 0)));
        let read = open(file, Part::Train).map(|data| (data.count(), values(&data)));
        assert!(read.iter().all(|(count, all)| *count > 0 && all.iter().all(|x| x.is_finite())));
        read.is_err()
    };
    (0..rounds).filter(refused).count() as u64
}

#[test]
fn damaged_files_and_false_headers_are_harmless() {
    let folder = Folder::new();
    let floats = npy("<f4", "True", "(2, 3, 1, 5)", &[1; 120]);
    let text = npy("<U1", "False", "(2,)", b"a\0\0\0b\0\0\0");
    let files = [
        ("a.idx", idx(&[2, 2, 3], &[7; 12])),
        ("a.idx.gz", gzip(&idx(&[2, 2, 3], &[7; 12]))),
        ("a.npy", floats.clone()),
        ("a.npz", zip(&[("x.npy", floats), ("y.npy", text)])),
        ("b.npz", rows::sparse("csr", [&[0, 1, 1, 3], &[2, 0, 1]])),
        ("c.txt", "# remark\n# a b label\n1.5 2 x\n3 4.5 y\n".into()),
        ("d.tsv", "\"a\"\t\"b\"\n\"1\"\t1.5\t\t2\n\"2\"\t3\t4\n".into()),
        ("a.safetensors", tensors::file(&[("x", safetensors::Dtype::BF16, &[1; 4])])),
        ("test_batch.bin", vec![3; 3073]),
        ("a.amat", format!("{}3\n", "0.5 ".repeat(784)).into()),
        ("a.csv", "title\n,a,b,label\n0,1.5,\"2,000\",é\n1,−3,4e1,y\n".into()),
        ("b.csv", "1,5;2;x\r\n1.000,5;4;y\r\n".into()),
    ];
    for (name, bytes) in files {
        assert!(survive(&folder, name, &bytes, 1500) > 150, "{name}");
    }
    for sides in [[60_000, 1_000, 1_000], [u32::MAX, 28, 28], [u32::MAX; 3]] {
        let array =
            npy("|u1", "False", &format!("({}, {}, {})", sides[0], sides[1], sides[2]), &[0; 9]);
        let claims = [
            gzip(&idx(&sides, &[0; 9])),
            idx(&sides, &[0; 9]),
            zip(&[("x.npy", array.clone())]),
            array,
        ];
        for bytes in claims {
            let cause = if sides[0] == 60_000 { "truncated" } else { "limit" };
            assert_refused(open(folder.put("claim", bytes), Part::Train), &[cause]);
        }
    }
    assert!(LARGEST_ALLOCATION.load(Relaxed) < 1 << 24);

    // An image is decoded whole, so a false header may cost up to the limit, untouched.
    let picture = Picture::new(Shape::new(4, 4, 3), (0..48).map(|at| at as f32 / 48.0).collect());
    for name in ["a.png", "a.jpg", "a.ppm", "a.bmp", "a.tiff"] {
        let file = folder.path().join(name);
        write_image(&file, &picture).unwrap();
        assert!(survive(&folder, name, &std::fs::read(file).unwrap(), 200) > 20, "{name}");
    }
    for bytes in tiffs::unusual_files() {
        assert!(survive(&folder, "b.tif", &bytes, 500) > 50);
    }
    assert_refused(open(folder.put("a.pgm", "P5 2000000 2000000 255\n"), Part::Train), &["limit"]);
    assert!(LARGEST_ALLOCATION.load(Relaxed) as u64 <= limits::IMAGE_BYTES);
}
