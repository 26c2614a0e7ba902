//! Finds columns that only number the rows. In a table sorted by class they give the class away.

use std::collections::HashSet;

/// Fewer rows than this rise evenly by chance.
const FEWEST_EVEN_ROWS: usize = 8;
/// This many draws from twice as many whole numbers all differ once in 7,000 times.
const FEWEST_UNEVEN_ROWS: usize = 30;

/// Whether whole numbers rise or fall in equal steps. A counter may also have lost up to half of
/// its rows, and in the first column it may have been shuffled.
pub fn counts_rows(values: impl ExactSizeIterator<Item = f64> + Clone, is_first: bool) -> bool {
    let rows = values.len();
    let mut seen = HashSet::new();
    let is_new_and_whole = |value: f64| value.fract() == 0.0 && seen.insert(value as i64);
    if rows < FEWEST_EVEN_ROWS || !values.clone().all(is_new_and_whole) {
        return false;
    }
    let steps = || values.clone().zip(values.clone().skip(1)).map(|(before, after)| after - before);
    if steps().zip(steps().skip(1)).all(|(before, after)| before == after) {
        return true;
    }
    let range = values.clone().fold(f64::MIN, f64::max) - values.clone().fold(f64::MAX, f64::min);
    let is_dense = rows >= FEWEST_UNEVEN_ROWS && range < 2.0 * rows as f64;
    is_dense && (is_first || values.is_sorted())
}
