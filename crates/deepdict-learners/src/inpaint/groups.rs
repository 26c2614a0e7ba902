//! Estimates each lost pixel again, from the patches nearby that resemble its own.

use super::gaussian::Gaussian;
use crate::image::Patches;
use deepdict_core::{Result, Shape, linalg};
use rayon::prelude::*;

const SIDE: usize = 7;
/// Pixels between the patches that lead a group, and from a leader to its furthest candidate.
const STRIDE: usize = 4;
const REACH: usize = 10;
/// Patches in a group, and how many of the closest are estimated from it.
const GROUP: usize = 64;
const ESTIMATED: usize = 2;
/// Leaders along the side of a parallel task, whose candidates then fit in the cache.
const TILE: usize = 8;

/// Weighted guesses at lost pixels.
#[derive(Default)]
struct Guesses {
    pixels: Vec<(usize, f32)>,
    /// Each guess's channels.
    values: Vec<f32>,
}

/// The `image` with new values for its `lost` pixels. `report` hears of the rows of tiles done.
pub(super) fn refine(
    image: &[f32],
    shape: Shape,
    lost: &[bool],
    report: &mut dyn FnMut(usize, usize) -> Result<()>,
) -> Result<Vec<f32>> {
    let patches = Patches::new(image, shape, SIDE);
    let leaders = |side: usize| {
        let last = side - patches.size;
        Vec::from_iter((0..last).step_by(STRIDE.min(patches.size)).chain([last]))
    };
    let (rows, columns) = (leaders(shape.height), leaders(shape.width));
    let (mut sums, mut weights) = (vec![0.0; shape.size()], vec![0.0; shape.positions()]);
    for (done, band) in (1..).zip(rows.chunks(TILE)) {
        let tiles = columns.par_chunks(TILE).map(|columns| guess(patches, lost, band, columns));
        for Guesses { pixels, values } in tiles.collect::<Vec<_>>() {
            for (&(pixel, weight), values) in pixels.iter().zip(values.chunks_exact(shape.channels))
            {
                linalg::add_scaled(&mut sums[pixel * shape.channels..], weight, values);
                weights[pixel] += weight;
            }
        }
        report(done, rows.len().div_ceil(TILE))?;
    }
    for (at, (sum, &old)) in sums.iter_mut().zip(image).enumerate() {
        let weight = weights[at / shape.channels];
        *sum = if weight > 0.0 { *sum / weight } else { old };
    }
    Ok(sums)
}

/// The guesses of the groups whose leaders' corners are in these rows and columns.
fn guess(patches: Patches<f32>, lost: &[bool], rows: &[usize], columns: &[usize]) -> Guesses {
    let Patches { shape, size, .. } = patches;
    let pixel =
        |(y, x): (usize, usize), tap: usize| (y + tap / size) * shape.width + x + tap % size;
    let has_gap = |&corner: &(usize, usize)| (0..size * size).any(|tap| lost[pixel(corner, tap)]);
    let corners = rows.iter().flat_map(|&y| columns.iter().map(move |&x| (y, x)));
    let (leaders, mut guesses) = (Vec::from_iter(corners.filter(has_gap)), Guesses::default());
    if leaders.is_empty() {
        return guesses;
    }
    let around = |first: usize, last: usize, side: usize| {
        first.saturating_sub(REACH)..(last + REACH).min(side - size) + 1
    };
    let down = around(rows[0], rows[rows.len() - 1], shape.height);
    let across = around(columns[0], columns[columns.len() - 1], shape.width);
    let listed = down.clone().flat_map(|y| across.clone().map(move |x| y * patches.across() + x));
    let candidates = patches.gather(&Vec::from_iter(listed), 0.0);
    let details = candidates.details();
    let squares: Vec<f32> = details.iter().map(|detail| linalg::dot(detail, detail)).collect();
    let place = |y: usize, x: usize| (y - down.start) * across.len() + x - across.start;

    let (mut gaussian, mut ranked) = (Gaussian::new(size, shape.channels), Vec::new());
    for (y, x) in leaders {
        let leader = place(y, x);
        ranked.clear();
        for row in around(y, y, shape.height) {
            for other in around(x, x, shape.width).map(|column| place(row, column)) {
                let product = linalg::dot(details.row(leader), details.row(other));
                let distance = (squares[leader] + squares[other] - 2.0 * product).abs();
                // The bits of non-negative floats sort as the floats do. The leader comes first.
                ranked.push((if other == leader { 0 } else { distance.to_bits() + 1 }, other));
            }
        }
        if ranked.len() > GROUP {
            ranked.select_nth_unstable(GROUP);
            ranked.truncate(GROUP);
        }
        ranked.sort_unstable();
        // Calm groups guess better than busy ones.
        let weight = gaussian.fit(ranked.iter().map(|&(_, member)| details.row(member))).recip();
        for &(_, member) in ranked.iter().take(ESTIMATED) {
            let corner = (down.start + member / across.len(), across.start + member % across.len());
            let is_lost = |tap| lost[pixel(corner, tap)];
            gaussian.condition(details.row(member), is_lost, |tap, detail| {
                guesses.pixels.push((pixel(corner, tap), weight));
                guesses
                    .values
                    .extend(detail.iter().zip(candidates.means.row(member)).map(|(a, b)| a + b));
            });
        }
    }
    guesses
}
