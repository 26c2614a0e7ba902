//! The `.amat` files of the MNIST variations: a line holds 784 pixels, then the label.

use crate::array::{Array, Elements};
use crate::error::{At, Result, invalid, require};
use crate::found::{Content, Found};
use crate::labels::Labels;
use crate::limits;
use crate::listing::lower_name;
use crate::recipe::Scale;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

const SIDE: usize = 28;
const PIXELS: usize = SIDE * SIDE;
const LONGEST_LINE: u64 = 1 << 16;

pub fn read(path: &Path) -> Result<Found> {
    let transposed = lower_name(path).starts_with("mnist_background_");
    let mut input = BufReader::with_capacity(1 << 16, std::fs::File::open(path).at(path)?);
    let (mut pixels, mut labels, mut text) = (Vec::new(), Vec::new(), String::new());
    for line in 1.. {
        text.clear();
        if (&mut input).take(LONGEST_LINE).read_line(&mut text).at(path)? == 0 {
            break;
        }
        let numbers: Result<Vec<f32>, _> = text.split_ascii_whitespace().map(str::parse).collect();
        let numbers = numbers.map_err(|error| invalid(path, format!("line {line}: {error}")))?;
        let Some((&label, image)) = numbers.split_last() else { continue };
        let found = numbers.len();
        require!(
            image.len() == PIXELS,
            path,
            "line {line} has {found} numbers, not {}",
            PIXELS + 1
        );
        limits::reserve(&mut pixels, PIXELS, path)?;
        let stored_at = |at| if transposed { at % SIDE * SIDE + at / SIDE } else { at };
        pixels.extend((0..PIXELS).map(|at| image[stored_at(at)]));
        labels.push(f64::from(label));
    }
    require!(!labels.is_empty(), path, "the file is empty");
    let array = Array::new(vec![labels.len(), SIDE, SIDE], Elements::Singles(pixels), path);
    let mut found = Found::new(Content::Array(array), Some(Labels::from_numbers(&labels, path)?));
    found.about.recipe.scale = Some(Scale::Pixels);
    Ok(found)
}
