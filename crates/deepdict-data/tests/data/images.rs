use crate::*;
use deepdict_core::{Shape, Source};
use deepdict_data::{Part, Picture, open, read_image, write_image};

fn write(folder: &Folder, name: &str, picture: &Picture) -> PathBuf {
    let path = folder.put(name, "");
    write_image(&path, picture).unwrap();
    path
}

fn plain(height: usize, width: usize, pixel: &[f32]) -> Picture {
    Picture::new(Shape::new(height, width, pixel.len()), pixel.repeat(height * width))
}

#[test]
fn images_survive_writing_and_reading() {
    let folder = Folder::new();
    let ramp = |channels, top: f32| {
        let values = (0..6 * channels).map(|at| (at * 13) as f32 / top).collect();
        Picture { sixteen_bit: top > 255.0, ..Picture::new(Shape::new(2, 3, channels), values) }
    };
    let clear = Picture { alpha: Some(vec![0.2; 6]), ..ramp(3, 255.0) };
    let cases = [
        (ramp(1, 255.0), &["a.png", "a.PGM", "a.tiff"][..]),
        (ramp(3, 255.0), &["a.png", "a.ppm", "a.bmp", "a.tif"]),
        (ramp(1, 65535.0), &["a.png", "a.tiff", "a.pgm"]),
        (ramp(3, 65535.0), &["a.ppm", "a.tiff"]),
        (clear, &["a.png", "a.tiff"]),
    ];
    for (picture, names) in cases {
        for name in names {
            assert_eq!(read_image(write(&folder, name, &picture)).unwrap(), picture, "{name}");
        }
    }
    assert!(std::fs::read(folder.path().join("a.PGM")).unwrap().starts_with(b"P5"));
    assert_refused(write_image(folder.path().join("a.gif"), &ramp(1, 255.0)), &[".png"]);
}

#[test]
fn a_mixed_folder_is_read_at_one_shape() {
    let folder = Folder::new();
    write(&folder, "cat/a.PNG", &Picture { sixteen_bit: true, ..plain(9, 7, &[0.001]) });
    write(&folder, "cat/deeper/b.bmp", &plain(8, 6, &[1.0, 0.2, 0.0]));
    write(&folder, "dog/c.png", &Picture { alpha: Some(vec![0.4; 4]), ..plain(2, 2, &[0.0]) });
    for stray in ["cat/.hidden.png", "cat/Thumbs.db", "dog/d.heic", ".git/e.png", "notes.txt"] {
        folder.put(stray, "not an image");
    }
    let data = labelled(folder.path()).unwrap();
    assert_eq!(
        (data.shape(), class_of_each(&data)),
        (Shape::new(8, 6, 3), vec!["cat", "cat", "dog"])
    );
    let expected = [[0.001; 3], [1.0, 0.2, 0.0], [0.6; 3]].map(|pixel| pixel.repeat(48)).concat();
    assert!(values(&data).iter().zip(expected).all(|(found, value)| (found - value).abs() < 2e-5));
    let heic = folder.path().join("dog/d.heic").display().to_string();
    assert_eq!(passed_over(&data, Reason::UnreadableFormat), [heic]);
    let alone = like(&data, &folder.path().join("dog/c.png"), LabelUse::Ignored).unwrap();
    assert_eq!(values(&alone), data.matrix::<f32>().unwrap().row(2));
    folder.put("dog/broken.jpg", "not an image");
    assert_refused(labelled(folder.path()), &["broken.jpg"]);
}

#[test]
fn a_photo_is_turned_upright_and_must_be_whole() {
    let folder = Folder::new();
    let left_white = Picture::new(Shape::new(8, 16, 1), [[1.0; 8], [0.0; 8]].concat().repeat(8));
    let jpeg = std::fs::read(write(&folder, "a.jpg", &left_white)).unwrap();
    let turn_clockwise =
        b"\xff\xe1\0\x22Exif\0\0MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let file = folder.put("a.jpg", [&jpeg[..2], turn_clockwise, &jpeg[2..]].concat());
    let data = open(file, Part::Train).unwrap();
    assert_eq!(data.shape(), Shape::new(16, 8, 1));
    assert!(values(&data).iter().enumerate().all(|(at, &value)| (value > 0.5) == (at < 64)));
    assert_refused(read_image(folder.put("b.jpg", &jpeg[..jpeg.len() - 4])), &["truncated"]);
}

#[test]
fn only_a_model_of_image_files_resizes() {
    let folder = Folder::new();
    let fixed = open(folder.put("a.idx", idx(&[1, 2, 2], &[0; 4])), Part::Train).unwrap();
    let larger = folder.put("a.pgm", pgm(3, 3, 0));
    assert_refused(like(&fixed, &larger, LabelUse::Ignored), &["a.pgm", "3×3×1", "2×2×1"]);
}

#[test]
fn webp_and_gif_are_read_whatever_their_names() {
    use image::ImageFormat::{Gif, WebP};
    let folder = Folder::new();
    let encoded = |format, pixel: [u8; 3]| {
        let mut bytes = std::io::Cursor::new(Vec::new());
        image::RgbImage::from_pixel(2, 2, pixel.into()).write_to(&mut bytes, format).unwrap();
        bytes.into_inner()
    };
    let names = [("a/1.webp", WebP), ("a/2.jpg", WebP), ("b/3.GIF", Gif), ("b/4.happy", Gif)];
    for pixel in [&[51][..], &[255, 51, 0]] {
        let colour = [0, 1, 2].map(|at| pixel[at % pixel.len()]);
        for (name, format) in names.into_iter().chain([("b/3.gif.bak", Gif)]) {
            folder.put(name, encoded(format, colour));
        }
        let data = labelled(folder.path()).unwrap();
        assert_eq!(class_of_each(&data), ["a", "a", "b", "b"]);
        let expected: Vec<f32> = pixel.iter().map(|&level| f32::from(level) / 255.0).collect();
        assert_eq!(values(&data), expected.repeat(16));
    }
}

#[test]
fn a_deep_pgm_is_written_as_it_was_read() {
    let (folder, bytes) = (Folder::new(), b"P5\n2 1 65535\n\x07\xd1\xff\xfe");
    let picture = read_image(folder.put("a.pgm", bytes)).unwrap();
    assert_eq!(std::fs::read(write(&folder, "b.pgm", &picture)).unwrap(), bytes);
}

#[test]
fn images_conform_to_another_shape() {
    let folder = Folder::new();
    let small = open(folder.put("small.pgm", pgm(2, 2, 0)), Part::Train).unwrap();
    let large = open(folder.put("large.pgm", pgm(4, 4, 51)), Part::Train).unwrap();
    assert_eq!(values(&large.conformed(small.recipe()).unwrap()), [0.2; 4]);
}
