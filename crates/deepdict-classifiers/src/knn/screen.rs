//! Rules rows out by products in bytes, where no index pays.
//!
//! The nearest row `y` has the highest score `q·y − ½‖y‖²`. If rounding moves `q` by `f` and `y` by `e`, it
//! moves the score by at most `f·(‖y‖ + e) + e·‖q‖`. Only the rows whose highest possible score reaches the
//! `k`-th of the lowest ones are measured.

use super::nearest::Nearest;
use super::points::Points;
use deepdict_coders::bytes::{ByteRows, MOST_FEATURES, Panels, Sink, WIDEST, ones};
use deepdict_core::Real;
use deepdict_core::simd::int8::{self, ByteKernel, ByteLanes};

/// With fewer, the bounds cost as much as bytes save.
const LEAST_FEATURES: usize = 96;

/// Training rows, weighted and rounded.
pub(super) struct Screen {
    bytes: ByteRows,
    lengths: Vec<f32>,
    /// A bound on the rounding of `f32` itself in a score, relative to the rows' squared lengths.
    slack: f32,
}

impl std::fmt::Debug for Screen {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Screen").finish_non_exhaustive()
    }
}

impl Screen {
    /// Whether bytes are faster for these rows, and their bounds hold.
    pub fn suits<T: Real>(points: &Points<T>) -> bool {
        int8::is_fast()
            && (LEAST_FEATURES..=MOST_FEATURES).contains(&points.features())
            && points.are_moderate()
            && !points.weights.contains(&0.0)
    }

    pub fn new<T: Real>(train: &Points<T>) -> Self {
        Self {
            bytes: ByteRows::new(train.rows.view(), &train.weights),
            lengths: (0..train.len()).map(|row| weighted_length(train, row)).collect(),
            slack: (train.features() + 32) as f32 * f32::EPSILON,
        }
    }

    /// The `k` nearest rows to each listed query, unless more than `budget` contend for one of them.
    pub fn search<T: Real>(
        &self,
        [train, queries]: [&Points<T>; 2],
        listed: &[usize],
        k: usize,
        budget: usize,
    ) -> Option<Vec<Nearest>> {
        let mut rows = ByteRows::zeros(listed.len(), queries.features());
        let [mut steps, mut errors, mut lengths, mut floors] = [0.0, 0.0, 0.0, f32::INFINITY]
            .map(|value| vec![value; listed.len().next_multiple_of(WIDEST)]);
        for (at, &query) in listed.iter().enumerate() {
            rows.set(at, queries.rows.row(query), queries.weights[query]);
            (steps[at], errors[at]) = (rows.units[at].step, rows.units[at].error);
            (lengths[at], floors[at]) = (weighted_length(queries, query), f32::NEG_INFINITY);
        }
        let (farthest, lists) =
            (vec![Nearest::new(k); listed.len()], vec![Vec::new(); listed.len()]);
        let mut bounds =
            Bounds { screen: self, steps, errors, lengths, floors, farthest, lists, budget };
        int8::dispatch(Call { bounds: &mut bounds, rows: &rows });

        let measure = |(at, mut list): (usize, Vec<(f32, usize)>)| {
            (list.len() <= budget).then_some(())?;
            list.retain(|&(highest, _)| highest >= bounds.floors[at]);
            list.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
            let mut nearest = Nearest::new(k);
            for (highest, row) in list {
                if distance(bounds.lengths[at], highest) > nearest.reach() {
                    break;
                }
                nearest.offer(train.distance(row, queries, listed[at]), row);
            }
            Some(nearest)
        };
        bounds.lists.into_iter().enumerate().map(measure).collect()
    }
}

fn weighted_length<T>(points: &Points<T>, row: usize) -> f32 {
    (points.lengths[row] * points.weights[row]) as f32
}

/// The distance at which a row has this score with a query of this length.
fn distance(length: f32, score: f32) -> f64 {
    (f64::from(length).powi(2) - 2.0 * f64::from(score)).max(0.0).sqrt()
}

/// Holds a value for each query, and pads those that are read as vectors.
struct Bounds<'a> {
    screen: &'a Screen,
    steps: Vec<f32>,
    errors: Vec<f32>,
    lengths: Vec<f32>,
    /// The score that `k` rows are sure to reach.
    floors: Vec<f32>,
    /// The rows whose greatest possible distances are least.
    farthest: Vec<Nearest>,
    /// The contenders, with their highest possible scores.
    lists: Vec<Vec<(f32, usize)>>,
    budget: usize,
}

impl Bounds<'_> {
    #[inline(never)]
    fn contend(&mut self, query: usize, row: usize, score: f32, doubt: f32) {
        let (length, farthest) = (self.lengths[query], &mut self.farthest[query]);
        self.lists[query].push((score + doubt, row));
        if self.lists[query].len() > self.budget {
            self.floors.fill(f32::INFINITY);
        } else if score - doubt > self.floors[query] {
            farthest.offer(distance(length, score - doubt), row);
            self.floors[query] =
                ((f64::from(length).powi(2) - farthest.reach().powi(2)) / 2.0) as f32;
        }
    }
}

impl<L: ByteLanes> Sink<L> for Bounds<'_> {
    #[inline(always)]
    fn take(&mut self, lanes: L, row: usize, vector: usize, products: L::Vector) {
        let Screen { bytes, lengths, slack } = self.screen;
        let (length, error) = (lengths[row], bytes.units[row].error);
        let own = L::vectors(&self.lengths)[vector];
        let half = lanes.splat(-0.5 * length * length);
        let scores = lanes.mul_add(products, L::vectors(&self.steps)[vector], half);
        let by_query = lanes.mul_add(own, lanes.splat(*slack), lanes.splat(error));
        let doubts = lanes.mul_add(own, by_query, lanes.splat(slack * length * length));
        let doubts =
            lanes.mul_add(L::vectors(&self.errors)[vector], lanes.splat(length + error), doubts);
        let out = lanes.greater(L::vectors(&self.floors)[vector], lanes.add(scores, doubts));
        for lane in ones(!lanes.bits(out) & ((1 << L::WIDTH) - 1)) {
            let both = [scores, doubts];
            let both = bytemuck::cast_slice::<_, f32>(&both);
            self.contend(vector * L::WIDTH + lane, row, both[lane], both[L::WIDTH + lane]);
        }
    }
}

struct Call<'a, 'b> {
    bounds: &'a mut Bounds<'b>,
    rows: &'a ByteRows,
}

impl ByteKernel for Call<'_, '_> {
    #[inline(always)]
    fn run<L: ByteLanes>(self, lanes: L) {
        let Self { bounds, rows } = self;
        let all = Vec::from_iter(0..rows.units.len());
        Panels::new(all.len(), rows.width).multiply(
            lanes,
            &bounds.screen.bytes,
            (rows, &all),
            bounds,
        );
    }
}
