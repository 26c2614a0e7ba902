//! Coordinate descent on a shared Gram matrix, with signals in the SIMD lanes.
//!
//! A *tile* is `P` rows of [`LaneSolver::padded_atoms`] vectors, one vector for each atom.

use deepdict_core::panels::{BLOCK, Panels, accumulate_as};
use deepdict_core::simd::{Lanes, bf16};
use deepdict_core::{Matrix, Real, View, linalg};
use std::ops::Range;

/// Sweeps after which a solve has failed to converge.
pub const MOST_SWEEPS: usize = 2000;
/// Early sweeps shrink the error faster than later ones, so their ratio is not trusted below this.
pub const LEAST_RATIO: f64 = 0.4;
/// The slowest shrinking of the error that the stop rule allows for.
pub const MOST_RATIO: f64 = 0.995;
/// A relative change of this many machine epsilons is a rounding error, and never shrinks.
pub const ROUNDING_EPSILONS: f64 = 16.0;

/// A solve enlarges rounding by about 1 / (1 − r), where each sweep shrinks the error by r. One
/// that reaches 1% within this many sweeps has r < 0.7; any other goes on in full precision.
const MOST_BF16_SWEEPS: usize = 12;
/// With fewer atoms, rounding the codes takes as long as the shorter products save.
const LEAST_BF16_ATOMS: usize = 20;

/// How far past its optimum a coordinate is moved. On trained layers this takes 4 sweeps to reach
/// 1% where plain sweeps take 5 or 6. It is exact in bf16.
const OVER_RELAXATION: f64 = 1.125;
/// [`LEAST_RATIO`] for over-relaxed sweeps, which on trained layers keep a ratio near 0.2.
const LEAST_RELAXED_RATIO: f64 = 0.3;
/// An atom's summed squared couplings, on average, for which sweeps are over-relaxed. Trained layers
/// have 0.05 to 0.5. One plain sweep solves orthogonal atoms, and also pairs of opposite ones (0.8
/// to 1), where an overshoot would leave both nonzero and be slow to undo.
const RELAXED_COHERENCE: Range<f64> = 0.01..0.75;

/// When to stop: once the estimated error, relative to the solution's norm, is below a tolerance.
#[derive(Clone, Copy, Debug)]
pub enum Stop {
    /// Over the tile as a whole, which takes the fewest sweeps.
    Together(f64),
    /// For each signal alone, so that its code does not depend on its neighbours.
    Each(f64),
}

impl Stop {
    /// The error allowed.
    pub fn tolerance(self) -> f64 {
        let (Self::Together(tolerance) | Self::Each(tolerance)) = self;
        tolerance
    }
}

/// The work done on some tiles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effort {
    /// Tiles solved.
    pub tiles: usize,
    /// Sweeps over all atoms.
    pub sweeps: usize,
    /// Tiles that ran out of sweeps before meeting the tolerance.
    pub unconverged: usize,
}

impl std::ops::AddAssign for Effort {
    fn add_assign(&mut self, other: Self) {
        self.tiles += other.tiles;
        self.sweeps += other.sweeps;
        self.unconverged += other.unconverged;
    }
}

/// Solves `min over a ≥ 0 of ½‖x − aD‖² + l1·Σa + l2·‖a‖²`, and the linear system of its gradient.
#[derive(Clone, Debug)]
pub struct LaneSolver<T> {
    /// `ω / Gⱼⱼ`, for the relaxation ω.
    inverse_diagonal: Vec<T>,
    /// `δⱼᵢ − ω·Gⱼᵢ / Gⱼⱼ`, but zero where atom `i` comes before `j` in its block.
    coupling: Panels<T>,
    /// Those left-out entries, which apply to values that are new in this sweep.
    within: Vec<[[T; BLOCK]; BLOCK]>,
    /// `coupling` in bf16. Each atom of an even block is paired with its like in the next.
    paired: Option<Panels<T>>,
    least_ratio: f64,
}

impl<T: Real> LaneSolver<T> {
    /// Prepares plain sweeps for these atoms (rows, at least one) and this `l2`.
    pub fn new(atoms: View<T>, l2: f64) -> Self {
        Self::relaxed(&ridged_gram(atoms, l2), 1.0, LEAST_RATIO)
    }

    /// Prepares the fastest sweeps for a layer whose every [`Stop`] has this tolerance. They are
    /// over-relaxed where that helps, and in bf16 where a kernel from [`Real::dispatch_bf16`] may.
    pub fn for_layer(atoms: View<T>, l2: f64, tolerance: f64) -> Self {
        let gram = ridged_gram(atoms, l2);
        let rows = gram.view().iter().enumerate();
        let squares: T = rows.map(|(j, row)| linalg::dot(row, row) / (row[j] * row[j])).sum();
        let coherence = squares.wide() / gram.rows() as f64 - 1.0;
        let mut solver = match RELAXED_COHERENCE.contains(&coherence) {
            true => Self::relaxed(&gram, OVER_RELAXATION, LEAST_RELAXED_RATIO),
            false => Self::relaxed(&gram, 1.0, LEAST_RATIO),
        };
        let atoms = solver.padded_atoms();
        if tolerance >= bf16::LEAST_TOLERANCE && atoms >= LEAST_BF16_ATOMS && bf16::serves::<T>() {
            let panels = Vec::from_iter(solver.coupling.iter());
            let entry =
                |j: usize, i: usize| panels[j / BLOCK].get(i).map_or(T::zero(), |it| it[j % BLOCK]);
            solver.paired = Some(Panels::from_fn(atoms, solver.pairs(), |j, pair| {
                let even = pair + pair / BLOCK * BLOCK;
                bf16::pair(entry(j, even), entry(j, even + BLOCK))
            }));
        }
        solver
    }

    fn relaxed(gram: &Matrix<T>, relaxation: f64, least_ratio: f64) -> Self {
        let (size, padded) = (gram.rows(), gram.rows().next_multiple_of(BLOCK));
        let mut inverse_diagonal = vec![T::zero(); padded];
        for j in (0..size).filter(|&j| gram.row(j)[j] > T::zero()) {
            inverse_diagonal[j] = T::of(relaxation) / gram.row(j)[j];
        }
        let scaled = |j: usize, i: usize| -gram.row(j)[i] * inverse_diagonal[j];
        let coupling = Panels::from_fn(size, size, |j, i| match i {
            _ if i == j => T::of(1.0 - relaxation),
            _ if (j - j % BLOCK..j).contains(&i) => T::zero(),
            _ => scaled(j, i),
        });
        let mut within = vec![[[T::zero(); BLOCK]; BLOCK]; padded / BLOCK];
        for j in 0..size {
            for i in j - j % BLOCK..j {
                within[j / BLOCK][i % BLOCK][j % BLOCK] = scaled(j, i);
            }
        }
        Self { inverse_diagonal, coupling, within, paired: None, least_ratio }
    }

    /// The vectors that a solve needs for each row of its result, which then come first.
    pub fn result_room(&self) -> usize {
        self.padded_atoms() + self.paired.as_ref().map_or(0, |_| self.pairs())
    }

    fn pairs(&self) -> usize {
        self.padded_atoms().div_ceil(2 * BLOCK) * BLOCK
    }

    /// The length of a tile's rows.
    pub fn padded_atoms(&self) -> usize {
        self.inverse_diagonal.len()
    }

    /// Codes a tile, given its correlations with the atoms, which are overwritten.
    ///
    /// A signal with more than `cap` nonzeros keeps its `cap` largest, and is solved again on those
    /// atoms alone, so that the implicit gradient stays exact.
    #[inline(always)]
    pub fn encode<L: Lanes<T>, const P: usize>(
        &self,
        lanes: L,
        (l1, cap): (f64, Option<usize>),
        stop: Stop,
        correlations: &mut [L::Vector],
        codes: &mut [L::Vector],
    ) -> Effort {
        self.scale(lanes, l1, correlations);
        let mut live = [lanes.splat(T::one()); P];
        let mut effort = Effort::default();
        for cold in [true, false] {
            effort += self.solve::<L, P, false>(lanes, stop, cold, live, correlations, &[], codes);
            let Some(cap) = cap.filter(|_| cold) else { break };
            let (drive, values) =
                (bytemuck::cast_slice_mut(correlations), bytemuck::cast_slice_mut(codes));
            if !self.drop_smallest(
                cap,
                L::WIDTH,
                drive,
                values,
                bytemuck::cast_slice_mut(&mut live),
            ) {
                break;
            }
        }
        Effort { tiles: 1, ..effort }
    }

    /// Solves `G[Λ,Λ]·β = u[Λ]` on the nonzeros Λ of `codes`. `upstream` is overwritten.
    #[inline(always)]
    pub fn adjoint<L: Lanes<T>, const P: usize>(
        &self,
        lanes: L,
        stop: Stop,
        codes: &[L::Vector],
        upstream: &mut [L::Vector],
        beta: &mut [L::Vector],
    ) -> Effort {
        self.scale(lanes, 0.0, upstream);
        let live = [lanes.splat(T::one()); P];
        self.solve::<L, P, true>(lanes, stop, true, live, upstream, codes, beta)
    }

    #[inline(always)]
    fn scale<L: Lanes<T>>(&self, lanes: L, l1: f64, tile: &mut [L::Vector]) {
        let l1 = lanes.splat(T::of(l1));
        for row in tile.chunks_exact_mut(self.padded_atoms()) {
            for (value, &inverse) in row.iter_mut().zip(&self.inverse_diagonal) {
                *value = lanes.mul(lanes.sub(*value, l1), lanes.splat(inverse));
            }
        }
    }

    /// Bars all but the `cap` largest codes of each signal, and marks in `live` those it changed.
    fn drop_smallest(
        &self,
        cap: usize,
        width: usize,
        drive: &mut [T],
        codes: &mut [T],
        live: &mut [T],
    ) -> bool {
        let atoms = self.padded_atoms();
        let mut places = Vec::with_capacity(atoms);
        for (signal, live) in live.iter_mut().enumerate() {
            let first = signal / width * atoms * width + signal % width;
            places.clear();
            places.extend((0..atoms).map(|atom| first + atom * width));
            let over = places.iter().filter(|&&at| codes[at] > T::zero()).count() > cap;
            *live = if over { T::one() } else { T::zero() };
            if over {
                places.select_nth_unstable_by(cap, |&a, &b| {
                    codes[b].wide().total_cmp(&codes[a].wide())
                });
                for &at in &places[cap..] {
                    (drive[at], codes[at]) = (T::neg_infinity(), T::zero());
                }
            }
        }
        live.iter().any(|live| !live.is_zero())
    }

    /// Sweeps until `stop`. Values are held at zero off `support` if `MASKED`, else kept positive.
    #[inline(always)]
    #[allow(clippy::too_many_arguments)]
    fn solve<L: Lanes<T>, const P: usize, const MASKED: bool>(
        &self,
        lanes: L,
        stop: Stop,
        cold: bool,
        mut live: [L::Vector; P],
        drive: &[L::Vector],
        support: &[L::Vector],
        values: &mut [L::Vector],
    ) -> Effort {
        let zero = lanes.zero();
        if cold {
            values[..P * self.padded_atoms()].fill(zero);
        }
        let mut previous = [zero; P];
        for sweeps in 1..=MOST_SWEEPS {
            let first = cold && sweeps == 1;
            // Only a cold start knows that the pairs match the values.
            let rounded = self.paired.as_ref().filter(|_| cold && sweeps <= MOST_BF16_SWEEPS);
            let sweep = Sweep { first, live: &live, drive, support };
            let (mut change, mut size) = match rounded {
                Some(paired) if L::BF16 => {
                    self.sweep::<L, P, MASKED, true>(lanes, paired, sweep, values)
                }
                _ => self.sweep::<L, P, MASKED, false>(lanes, &self.coupling, sweep, values),
            };
            if let Stop::Together(_) = stop {
                (change, size) = (pooled(lanes, change), pooled(lanes, size));
            }
            let mut any = zero;
            for p in 0..P {
                let far = still_far(
                    lanes,
                    (stop.tolerance(), self.least_ratio),
                    change[p],
                    previous[p],
                    size[p],
                );
                live[p] = lanes.select(far, live[p], zero);
                any = lanes.max(any, live[p]);
            }
            if lanes.first_true(lanes.greater(any, zero)) == L::WIDTH {
                return Effort { tiles: 1, sweeps, unconverged: 0 };
            }
            previous = change;
        }
        Effort { tiles: 1, sweeps: MOST_SWEEPS, unconverged: 1 }
    }

    /// One Gauss-Seidel pass. Returns each signal's squared change and squared norm.
    #[inline(always)]
    fn sweep<L: Lanes<T>, const P: usize, const MASKED: bool, const PAIRS: bool>(
        &self,
        lanes: L,
        coupling: &Panels<T>,
        Sweep { first, live, drive, support }: Sweep<L::Vector, P>,
        values: &mut [L::Vector],
    ) -> ([L::Vector; P], [L::Vector; P]) {
        let (zero, atoms, pairs) = (lanes.zero(), self.padded_atoms(), self.pairs());
        let blocks = self.within.len();
        let (values, rounded) = values.split_at_mut(P * atoms);
        let (drive, support) = (drive.as_chunks::<BLOCK>().0, support.as_chunks::<BLOCK>().0);
        let (mut change, mut size) = ([zero; P], [zero; P]);
        for (block, (panel, within)) in coupling.iter().zip(&self.within).enumerate() {
            let mut sums = [[zero; BLOCK]; P];
            let mut rows = [&values[..0]; P];
            for p in 0..P {
                sums[p] = drive[p * blocks + block];
                rows[p] = if PAIRS { &rounded[p * pairs..] } else { &values[p * atoms..] };
            }
            // In the first sweep, the values from this block on are still zero.
            let reached = if PAIRS { block.div_ceil(2) } else { block } * BLOCK;
            let panel = if first { &panel[..reached] } else { panel };
            accumulate_as::<T, L, P, PAIRS>(lanes, &mut sums, rows, panel);

            let values = values.as_chunks_mut::<BLOCK>().0;
            for p in 0..P {
                let (at, mut new) = (p * blocks + block, sums[p]);
                let (old, support) = (values[at], if MASKED { support[at] } else { new });
                for i in 0..BLOCK {
                    new[i] = match MASKED {
                        true => lanes.select(lanes.greater(support[i], zero), new[i], zero),
                        false => lanes.max(zero, new[i]),
                    };
                    for j in 0..BLOCK {
                        if j > i {
                            new[j] = lanes.mul_add(new[i], lanes.splat(within[i][j]), new[j]);
                        }
                    }
                }
                for i in 0..BLOCK {
                    // A select here would become a masked store, which stalls the next load.
                    let step = lanes.mul(lanes.sub(new[i], old[i]), live[p]);
                    new[i] = lanes.add(old[i], step);
                    change[p] = lanes.mul_add(step, step, change[p]);
                    size[p] = lanes.mul_add(new[i], new[i], size[p]);
                }
                values[at] = new;
                if PAIRS {
                    let [even, odd] = match block % 2 {
                        1 => [values[at - 1], new],
                        _ if block + 1 < blocks => [new, values[at + 1]],
                        _ => [new, [zero; BLOCK]],
                    };
                    let pairs = &mut rounded[p * pairs + block / 2 * BLOCK..][..BLOCK];
                    for i in 0..BLOCK {
                        pairs[i] = lanes.pair(even[i], odd[i]);
                    }
                }
            }
        }
        (change, size)
    }
}

/// G = DDᵀ + 2·l2·I.
fn ridged_gram<T: Real>(atoms: View<T>, l2: f64) -> Matrix<T> {
    let mut gram = linalg::product(atoms, atoms.t());
    (0..gram.rows()).for_each(|j| gram.row_mut(j)[j] += T::of(2.0 * l2));
    gram
}

/// What a sweep only reads.
#[derive(Clone, Copy)]
struct Sweep<'a, V, const P: usize> {
    /// Whether all values are still zero.
    first: bool,
    /// One for the signals that have not yet converged, and else zero.
    live: &'a [V; P],
    drive: &'a [V],
    support: &'a [V],
}

/// The sum over a whole tile, in every lane.
#[inline(always)]
fn pooled<T: Real, L: Lanes<T>, const P: usize>(lanes: L, rows: [L::Vector; P]) -> [L::Vector; P] {
    let mut sum = lanes.zero();
    for row in rows {
        sum = lanes.add(sum, row);
    }
    [lanes.splat(lanes.reduce_sum(sum)); P]
}

/// Whether the remaining error exceeds the tolerance, from the squares of the last two changes.
///
/// Changes that shrink by a ratio r leave `change · r / (1 − r)` to go.
#[inline(always)]
fn still_far<T: Real, L: Lanes<T>>(
    lanes: L,
    (tolerance, least_ratio): (f64, f64),
    change: L::Vector,
    previous: L::Vector,
    size: L::Vector,
) -> L::Mask {
    let previous = lanes.max(previous, lanes.splat(T::min_positive_value()));
    let ratio = lanes.max(lanes.sqrt(lanes.div(change, previous)), lanes.splat(T::of(least_ratio)));
    let ratio = lanes.min(ratio, lanes.splat(T::of(MOST_RATIO)));
    let allowed = lanes.div(lanes.sub(lanes.splat(T::one()), ratio), ratio);
    let allowed = lanes.mul(allowed, lanes.splat(T::of(tolerance)));
    let allowed = lanes.max(allowed, lanes.splat(T::of(ROUNDING_EPSILONS) * T::epsilon()));
    lanes.greater(change, lanes.mul(lanes.mul(allowed, allowed), size))
}
