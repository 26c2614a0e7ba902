//! `denoise` and `inpaint` on deep pictures, stacks and masks.

use crate::workbench::Workbench;
use deepdict::base::random;
use deepdict::data::{read_image, read_matrix, read_pages, write_image, write_npy, write_pages};
use deepdict::{Picture, Shape};

const SHAPE: Shape = Shape::new(40, 50, 1);

/// Two flat halves, with noise.
fn halves(sigma: f64, seed: u64) -> Vec<f32> {
    let generator = &mut random::stream(seed, 0);
    let value = |at: usize| [0.3, 0.7][at % 50 / 25] + (sigma * random::normal(generator)) as f32;
    (0..SHAPE.size()).map(value).collect()
}

fn error(values: &[f32]) -> f64 {
    let squares = values.iter().zip(halves(0.0, 0)).map(|(a, b)| f64::from(a - b).powi(2));
    (squares.sum::<f64>() / SHAPE.size() as f64).sqrt()
}

#[test]
fn every_page_of_a_stack_is_cleaned_of_its_own_noise() {
    let (bench, sigmas) = (Workbench::new(), [0.02, 0.06]);
    let pages = sigmas.map(|sigma| Picture::new(SHAPE, halves(sigma, 1)));
    write_pages(bench.path("n.tif"), &pages).unwrap();
    bench.fails("denoise n.tif -o c.png", &["c.png"]);
    let report = bench.json("denoise n.tif -o c.tif");
    let clean = read_pages(bench.path("c.tif")).unwrap();
    assert_eq!(clean.len(), 2);
    for (at, sigma) in sigmas.into_iter().enumerate() {
        assert!((report["sigmas"][at].as_f64().unwrap() / (255.0 * sigma) - 1.0).abs() < 0.1);
        assert!(error(&clean[at].values) < 0.5 * sigma);
    }
}

#[test]
fn a_sigma_that_may_be_in_counts_needs_its_white() {
    let bench = Workbench::new();
    let deep = Picture { sixteen_bit: true, ..Picture::new(SHAPE, halves(100.0 / 65535.0, 1)) };
    write_image(bench.path("n.png"), &deep).unwrap();
    for sigma in [100, 1000] {
        bench.fails(
            &format!("denoise n.png --sigma {sigma} -o c.png"),
            &["--white 65535", "counts"],
        );
    }
    for flags in ["--sigma 100 --white 65535", "--sigma 0.39"] {
        bench.json(&format!("denoise n.png {flags} -o c.png"));
        assert!(
            error(&read_image(bench.path("c.png")).unwrap().values) < 50.0 / 65535.0,
            "{flags}"
        );
    }
    assert_eq!(bench.json("denoise n.png --sigma 100 --white 255 -o c.png")["sigma"], 100.0);
}

#[test]
fn inpaint_takes_a_mask_or_nan() {
    let (bench, clean) = (Workbench::new(), halves(0.0, 0));
    let is_lost = |at: usize| at / 50 == 20 || at.is_multiple_of(3);
    let with = |lost: f32, kept: &[f32]| {
        Vec::from_iter((0..SHAPE.size()).map(|at| if is_lost(at) { lost } else { kept[at] }))
    };
    write_image(bench.path("h.png"), &Picture::new(SHAPE, with(1.0, &clean))).unwrap();
    let marks = with(1.0 / 255.0, &[0.0; SHAPE.size()]);
    write_image(bench.path("m.png"), &Picture::new(SHAPE, marks)).unwrap();
    let report = bench.json("inpaint h.png --mask m.png -o w.png");
    assert_eq!(report["filled"], (0..SHAPE.size()).filter(|&at| is_lost(at)).count());
    assert!(error(&read_image(bench.path("w.png")).unwrap().values) < 0.005);

    write_npy(bench.path("h.npy"), &[40, 50], &with(f32::NAN, &clean)).unwrap();
    bench.json("inpaint h.npy -o w.npy");
    assert!(error(read_matrix(bench.path("w.npy")).unwrap().values()) < 0.005);

    write_npy(bench.path("t.npy"), &[50, 40], &clean).unwrap();
    bench.fails("inpaint h.png -o x.png", &["--mask"]);
    bench.fails("inpaint h.png --mask t.npy -o x.png", &["t.npy is 50×40", "40×50"]);
    bench.fails("inpaint h.png --mask h.png -o x.png", &["h.png", "known pixels"]);
    bench.fails("inpaint h.png --mask m.png -o m.png", &["an input"]);
}
