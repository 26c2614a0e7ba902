//! Pictures of atoms, for a file and for the terminal.

use anyhow::Result;
use deepdict_core::{Shape, View};
use deepdict_data::{Picture, write_image};
use deepdict_hierarchy::Model;
use std::io::IsTerminal;
use std::path::Path;

const MOST_ATOMS: usize = 1024;
const FILE_SIDE: usize = 640;
const TERMINAL_COLUMNS: usize = 80;
const TERMINAL_PIXEL_ROWS: usize = 32;

/// Atoms as tiles: mid-grey is zero, and each atom's largest value is black or white.
pub struct Atoms<'a> {
    atoms: View<'a>,
    tile: Shape,
}

impl<'a> Atoms<'a> {
    pub fn of_first_layer(model: &'a Model) -> Result<Self> {
        let atoms = model.atoms(0)?.slice(0..MOST_ATOMS);
        let channels = model.input().channels;
        let side = (atoms.columns() / channels).isqrt();
        let atom = model.greedy().map(|greedy| greedy.atom_shape(0)).transpose()?;
        let atom = atom.unwrap_or(Shape::new(side, side, channels));
        Ok(Self::new(atoms, atom))
    }

    /// Takes one image of the shape `atom` in each row.
    pub fn new(atoms: View<'a>, atom: Shape) -> Self {
        let channels = atom.channels;
        let tile = match (atom.height, channels) {
            (2.., 1 | 3) => atom,
            _ => Shape::new(atom.height, atom.width * channels, 1),
        };
        Self { atoms, tile }
    }

    /// The first `count` tiles, `across` in a row, with a pixel of NaN between them.
    fn sheet(&self, count: usize, across: usize) -> Picture {
        let Shape { height, width, channels } = self.tile;
        let rows = count.div_ceil(across);
        let shape = Shape::new(rows * (height + 1) - 1, across * (width + 1) - 1, channels);
        let mut values = vec![f32::NAN; shape.size()];
        for (index, atom) in self.atoms.iter().take(count).enumerate() {
            let largest = atom.iter().fold(f32::MIN_POSITIVE, |most, x| most.max(x.abs()));
            let (top, left) = (index / across * (height + 1), index % across * (width + 1));
            for (y, row) in atom.chunks(width * channels).enumerate() {
                let out = &mut values[((top + y) * shape.width + left) * channels..];
                out.iter_mut().zip(row).for_each(|(to, x)| *to = 0.5 + 0.5 * x / largest);
            }
        }
        Picture::new(shape, values)
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let count = self.atoms.rows();
        let across = (count * (self.tile.height + 1) / (self.tile.width + 1)).isqrt() + 1;
        let Picture { shape: small, values, .. } = self.sheet(count, across.min(count));
        let zoom = (FILE_SIDE / small.height.max(small.width)).max(1);
        let shape = Shape::new(small.height * zoom, small.width * zoom, small.channels);
        let pixel = |at: usize| {
            let from = at / shape.width / zoom * small.width + at % shape.width / zoom;
            &values[from * small.channels..][..small.channels]
        };
        let zoomed =
            (0..shape.positions()).flat_map(pixel).map(|&x| if x.is_nan() { 1.0 } else { x });
        Ok(write_image(path, &Picture::new(shape, zoomed.collect()))?)
    }

    /// The first atoms as text; none if they are not small images.
    pub fn draw(&self) -> Option<String> {
        let colour = std::io::stdout().is_terminal()
            && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        // In colour a character holds two pixels, one above the other; else a pixel takes two.
        let columns = if colour { TERMINAL_COLUMNS } else { TERMINAL_COLUMNS / 2 };
        let across = columns / (self.tile.width + 1);
        let count = self.atoms.rows().min(across * (TERMINAL_PIXEL_ROWS / (self.tile.height + 1)));
        if count == 0 || self.tile.height == 1 {
            return None;
        }
        let Picture { shape, values, .. } = self.sheet(count, across);
        let pixels: Vec<&[f32]> = values.chunks(shape.channels).collect();
        let rows: Vec<&[&[f32]]> = pixels.chunks(shape.width).collect();
        let lines: Vec<String> = if colour {
            let cell = |pair: &[&[&[f32]]], x: usize| {
                half_blocks(pair[0][x], pair.get(1).map(|row| row[x]))
            };
            rows.chunks(2).map(|pair| (0..shape.width).map(|x| cell(pair, x)).collect()).collect()
        } else {
            rows.iter().map(|row| row.iter().map(|pixel| shade(pixel)).collect()).collect()
        };
        Some(lines.iter().map(|line| format!("{}\n", line.trim_end())).collect())
    }
}

fn shade(pixel: &[f32]) -> &'static str {
    let grey = pixel.iter().sum::<f32>() / pixel.len() as f32;
    if grey.is_nan() {
        "  "
    } else {
        ["··", "░░", "▒▒", "▓▓", "██"][(grey * 4.0).round() as usize]
    }
}

fn half_blocks(upper: &[f32], lower: Option<&[f32]>) -> String {
    // The 256-colour palette has 24 greys, and a cube of 6 levels.
    let level = |value: f32, levels: f32| (value * (levels - 1.0)).round() as u8;
    let code = |pixel: &[f32]| match *pixel {
        [first, ..] if first.is_nan() => None,
        [r, g, b] => Some(16 + 36 * level(r, 6.0) + 6 * level(g, 6.0) + level(b, 6.0)),
        _ => Some(232 + level(pixel[0], 24.0)),
    };
    match (code(upper), lower.and_then(code)) {
        (Some(upper), Some(lower)) => format!("\x1b[38;5;{upper};48;5;{lower}m▀\x1b[0m"),
        (Some(upper), None) => format!("\x1b[38;5;{upper}m▀\x1b[0m"),
        (None, Some(lower)) => format!("\x1b[38;5;{lower}m▄\x1b[0m"),
        (None, None) => " ".into(),
    }
}
