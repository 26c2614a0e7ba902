//! TIFF files as instruments write them, built from the TIFF 6.0 specification.

use crate::*;
use deepdict_data::{Number, Part, Picture, Recipe, Scale, Shape, Source};
use deepdict_data::{open, read_image, read_pages, write_pages};

/// A page's tags beyond those of an 8-bit grey image of 2 × 2 pixels, and its bytes.
type Page<'a> = (&'a [(u16, &'a [u16])], &'a [u8]);

const SIGNED: &[(u16, &[u16])] = &[(258, &[16]), (339, &[2])];
const FLOAT: &[(u16, &[u16])] = &[(258, &[32]), (339, &[3])];
const PALETTE: &[(u16, &[u16])] =
    &[(258, &[2]), (262, &[3]), (320, &[0, 0xffff, 0, 0, 0, 0, 0x3300, 0, 0, 0, 0, 0xff00])];

/// A big-endian file whose tags all hold shorts.
fn tiff(pages: &[Page]) -> Vec<u8> {
    let shorts = |values: &[u16]| values.iter().flat_map(|x| x.to_be_bytes()).collect::<Vec<u8>>();
    let (mut file, mut link) = (b"MM\0*\0\0\0\0".to_vec(), 4);
    for &(own, pixels) in pages {
        let (start, length) = ([file.len() as u16], [pixels.len() as u16]);
        file.extend(pixels);
        let usual: [(u16, &[u16]); 6] =
            [(256, &[2]), (257, &[2]), (258, &[8]), (262, &[1]), (273, &start), (279, &length)];
        let tags: std::collections::BTreeMap<_, _> = usual.iter().chain(own).copied().collect();
        let mut entries = shorts(&[tags.len() as u16]);
        for (tag, values) in tags {
            // Tag 270 is text, and its values are pairs of letters.
            let (kind, count) = if tag == 270 { (2, 2 * values.len()) } else { (3, values.len()) };
            entries.extend(shorts(&[tag, kind, 0, count as u16]));
            entries.extend(match values {
                [only] => shorts(&[*only, 0]),
                [_, _] => shorts(values),
                _ => shorts(&[0, file.len() as u16]),
            });
            file.extend(shorts(values));
        }
        let directory = file.len() as u32;
        file[link..][..4].copy_from_slice(&directory.to_be_bytes());
        link = file.len() + entries.len();
        file.extend(entries.into_iter().chain([0; 4]));
    }
    file
}

fn floats(values: [f32; 4]) -> Vec<u8> {
    tiff(&[(FLOAT, &values.map(f32::to_be_bytes).concat())])
}

pub fn unusual_files() -> [Vec<u8>; 3] {
    [
        floats([0.5, 2.0, -3.0, 4.0]),
        tiff(&[(PALETTE, &[0x10, 0xb0])]),
        tiff(&[(SIGNED, &[1; 8][..]); 2]),
    ]
}

#[test]
fn every_kind_of_sample_is_read() {
    let folder = Folder::new();
    let read = |bytes: Vec<u8>| read_image(folder.put("a.tif", bytes)).unwrap();
    assert_eq!(read(floats([0.5, 2e3, -3.0, 4.0])).values, [0.5, 2e3, -3.0, 4.0]);
    let signed = read(tiff(&[(SIGNED, &[-1000i16, 0, 1, 3000].map(i16::to_be_bytes).concat())]));
    assert_eq!((signed.values, signed.numbers), (vec![-1e3, 0.0, 1.0, 3e3], Some(Number::I16)));
    let colours = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.2, 0.0], [0.0, 0.0, 1.0]];
    assert_eq!(read(tiff(&[(PALETTE, &[0b0001_0000, 0b1011_0000])])).values, colours.concat());
    let tags: &[(u16, &[u16])] = &[(258, &[8, 8]), (277, &[2]), (338, &[2])];
    let clear = read(tiff(&[(tags, &[0, 255, 51, 0, 102, 51, 255, 255])]));
    assert_eq!(
        (clear.values, clear.alpha),
        (vec![0.0, 0.2, 0.4, 1.0], Some(vec![1.0, 0.0, 0.2, 1.0]))
    );
}

#[test]
fn numbers_are_turned_upright_as_pixels_are() {
    let folder = Folder::new();
    for orientation in 1..=8 {
        let [pixels, numbers] = [1, 2].map(|format| {
            let tags: &[(u16, &[u16])] = &[(256, &[3]), (274, &[orientation]), (339, &[format])];
            read_image(folder.put("a.tif", tiff(&[(tags, &[1, 2, 3, 4, 5, 6])]))).unwrap()
        });
        let levels: Vec<f32> = pixels.values.iter().map(|value| (value * 255.0).round()).collect();
        assert_eq!((numbers.shape, numbers.values), (pixels.shape, levels), "{orientation}");
    }
}

#[test]
fn each_page_of_a_stack_is_a_sample() {
    let folder = Folder::new();
    let thumbnail: Page = (&[(254, &[1])], &[9; 4]);
    let stack = folder.put("a/stack.tif", tiff(&[(&[], &[0; 4]), thumbnail, (&[], &[51; 4])]));
    folder.put("b/1.pgm", pgm(2, 2, 255));
    for memory in [0, 99] {
        let data = Reader::default().stream(folder.path(), memory, &mut Silent).unwrap();
        assert_eq!(values(&data), [[0.0; 4], [0.2; 4], [1.0; 4]].concat());
        assert_eq!((class_of_each(&data), data.account().stacks), (vec!["a", "a", "b"], 1));
        assert!(data.name(1).to_string().ends_with("stack.tif[1]"));
    }
    assert_refused(read_image(stack), &["stack of 2 pages"]);
}

#[test]
fn imagej_stacks_whose_pages_are_no_samples_are_refused() {
    let folder = Folder::new();
    for (text, cause) in
        [("ImageJ=1\nchannels=2\0", "2 channels"), ("ImageJ=1\nimages=30\n\0", "30 pages")]
    {
        let pairs: Vec<u16> =
            text.as_bytes().as_chunks().0.iter().map(|&pair| u16::from_be_bytes(pair)).collect();
        let file = folder.put("a.tif", tiff(&[(&[(270, &pairs)], &[0; 4]), (&[], &[0; 4])]));
        assert_refused(open(file, Part::Train), &[cause]);
    }
}

#[test]
fn numbers_keep_their_unit_and_never_mix_with_pixels() {
    let folder = Folder::new();
    let counts = folder.put("a/1.tif", floats([200.0, 3000.0, -5.0, 1.0]));
    let training = open(folder.path(), Part::Train).unwrap();
    assert_eq!(values(&training), [200.0, 3000.0, -5.0, 1.0]);
    assert_eq!(training.recipe().scale, Some(Scale::Raw));
    let recipe = Recipe { shape: Some(Shape::new(1, 1, 3)), resize: true, ..Recipe::default() };
    let small = Reader { recipe, ..Reader::default() }.open(&counts, &mut Silent).unwrap();
    assert!(small.count() == 1 && values(&small).iter().all(|mean| (mean - 799.0).abs() < 0.01));

    let pixels = folder.put("b/1.pgm", pgm(2, 2, 51));
    assert_refused(like(&training, &pixels, LabelUse::Ignored), &["1.pgm", "unit"]);
    assert_refused(open(folder.path(), Part::Train), &["1.tif", "-5 to 3000"]);
    folder.put("a/1.tif", floats([0.5; 4]));
    assert_eq!(values(&open(folder.path(), Part::Train).unwrap()), [[0.5; 4], [0.2; 4]].concat());
    folder.put("a/1.tif", floats([0.5, 0.5, 0.5, f32::NAN]));
    assert_refused(open(folder.path(), Part::Train), &["1.tif", "row 1, column 1"]);
}

#[test]
fn stacks_are_written_in_their_types() {
    use Number::{F32, F64, I8, I16, I32, U32};
    let folder = Folder::new();
    let page = |number| {
        let least = if number == U32 { 0.0 } else { -7.0 };
        let picture = Picture::new(Shape::new(1, 3, 1), vec![least, 1.0, 100.0]);
        Picture { numbers: Some(number), ..picture }
    };
    let mut pages = Vec::from([F32, F64, I8, I16, I32, U32].map(page));
    pages.push(Picture::new(Shape::new(1, 1, 3), vec![0.0, 0.2, 1.0]));
    let file = folder.path().join("a.tif");
    write_pages(&file, &pages).unwrap();
    assert_eq!(read_pages(file).unwrap(), pages);
    assert_refused(write_pages(folder.path().join("a.png"), &pages), &["7 pages", ".tif"]);
    assert_refused(write_pages(folder.path().join("a.png"), &pages[..1]), &["floating", ".tif"]);
}
