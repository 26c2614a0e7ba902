//! Atoms drawn in a terminal.

use deepdict::{AtomTiles, Curves, Model, Picture, Result};
use std::io::IsTerminal;

const TERMINAL_COLUMNS: usize = 80;
const TERMINAL_PIXEL_ROWS: usize = 32;
const MOST_BARS: usize = 38;
const CURVE_LINES: usize = 12;

/// A heading and a model's first atoms as text; none if they are neither series nor small images.
pub fn draw(model: &Model) -> Result<Option<String>> {
    let atoms = model.atom_tiles()?;
    let owner = if model.hierarchy().depth() == 0 { "classifier" } else { "first layer" };
    let drawing = atoms.curves().map(bar_charts).or_else(|| tiles(atoms));
    Ok(drawing.map(|drawing| format!("The {owner}'s atoms:\n\n{drawing}")))
}

/// Atoms side by side, with a line of bars for each of their first channels.
fn bar_charts(curves: Curves) -> String {
    let (bars, channels) = (curves.steps().min(MOST_BARS), curves.channels().min(CURVE_LINES - 1));
    let across = TERMINAL_COLUMNS / (bars + 2);
    let count = curves.count().min(across * (CURVE_LINES / (channels + 1)));
    let chart = |atom: usize, channel: usize| -> String {
        let curve = curves.curve(atom, channel);
        let level = |bar: usize| ((curve[bar * curve.len() / bars] + 1.0) * 3.5).round() as usize;
        (0..bars).map(|bar| ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][level(bar)]).collect()
    };
    let rows = (0..count).step_by(across).map(|first| -> String {
        let line = |channel| {
            let charts = (first..count).take(across).map(|atom| chart(atom, channel));
            Vec::from_iter(charts).join("  ") + "\n"
        };
        (0..channels).map(line).collect()
    });
    Vec::from_iter(rows).join("\n")
}

fn tiles(atoms: AtomTiles) -> Option<String> {
    let colour = std::io::stdout().is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    // In colour a character holds two pixels, one above the other; else a pixel takes two.
    let columns = if colour { TERMINAL_COLUMNS } else { TERMINAL_COLUMNS / 2 };
    let across = columns / (atoms.tile().width + 1);
    let count = across * (TERMINAL_PIXEL_ROWS / (atoms.tile().height + 1));
    if count == 0 || atoms.tile().height == 1 {
        return None;
    }
    let Picture { shape, values, .. } = atoms.sheet(count, across);
    let pixels: Vec<&[f32]> = values.chunks(shape.channels).collect();
    let rows: Vec<&[&[f32]]> = pixels.chunks(shape.width).collect();
    let lines: Vec<String> = if colour {
        let cell =
            |pair: &[&[&[f32]]], x: usize| half_blocks(pair[0][x], pair.get(1).map(|row| row[x]));
        rows.chunks(2).map(|pair| (0..shape.width).map(|x| cell(pair, x)).collect()).collect()
    } else {
        rows.iter().map(|row| row.iter().map(|pixel| shade(pixel)).collect()).collect()
    };
    Some(lines.iter().map(|line| format!("{}\n", line.trim_end())).collect())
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
