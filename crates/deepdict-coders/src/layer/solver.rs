//! Coordinate descent on a shared Gram matrix, with signals in the SIMD lanes.
//!
//! A *tile* is `P` rows of [`LaneSolver::padded_atoms`] vectors, one vector for each atom.

use deepdict_core::panels::{BLOCK, Panels, accumulate};
use deepdict_core::simd::Lanes;
use deepdict_core::{Real, View, linalg};

/// Sweeps after which a solve has failed to converge.
pub const MOST_SWEEPS: usize = 2000;
/// Early sweeps shrink the error faster than later ones, so their ratio is not trusted below this.
pub const LEAST_RATIO: f64 = 0.4;
/// The slowest shrinking of the error that the stop rule allows for.
pub const MOST_RATIO: f64 = 0.995;
/// A relative change of this many machine epsilons is a rounding error, and never shrinks.
pub const ROUNDING_EPSILONS: f64 = 16.0;

/// When to stop: once the estimated error, relative to the solution's norm, is below a tolerance.
#[derive(Clone, Copy, Debug)]
pub enum Stop {
    /// Over the tile as a whole, which takes the fewest sweeps.
    Together(f64),
    /// For each signal alone, so that its code does not depend on its neighbours.
    Each(f64),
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
    inverse_diagonal: Vec<T>,
    /// `−Gⱼᵢ / Gⱼⱼ`, but zero where atom `i` is in `j`'s block and does not follow it.
    coupling: Panels<T>,
    /// Those left-out entries, which apply to values that are new in this sweep.
    within: Vec<[[T; BLOCK]; BLOCK]>,
}

impl<T: Real> LaneSolver<T> {
    /// Prepares for these atoms (rows, at least one) and this `l2`.
    pub fn new(atoms: View<T>, l2: f64) -> Self {
        let gram = linalg::product(atoms, atoms.t());
        let (size, padded) = (atoms.rows(), atoms.rows().next_multiple_of(BLOCK));
        let mut inverse_diagonal = vec![T::zero(); padded];
        for j in 0..size {
            let diagonal = gram.row(j)[j] + T::of(2.0 * l2);
            inverse_diagonal[j] = if diagonal > T::zero() { diagonal.recip() } else { T::zero() };
        }
        let scaled = |j: usize, i: usize| -gram.row(j)[i] * inverse_diagonal[j];
        let inside = |j: usize, i: usize| (j - j % BLOCK..=j).contains(&i);
        let coupling =
            Panels::from_fn(size, size, |j, i| if inside(j, i) { T::zero() } else { scaled(j, i) });
        let mut within = vec![[[T::zero(); BLOCK]; BLOCK]; padded / BLOCK];
        for j in 0..size {
            for i in j - j % BLOCK..j {
                within[j / BLOCK][i % BLOCK][j % BLOCK] = scaled(j, i);
            }
        }
        Self { inverse_diagonal, coupling, within }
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
            values.fill(zero);
        }
        let mut previous = [zero; P];
        for sweeps in 1..=MOST_SWEEPS {
            let first = cold && sweeps == 1;
            let (mut change, mut size) =
                self.sweep::<L, P, MASKED>(lanes, first, &live, drive, support, values);
            let (Stop::Together(tolerance) | Stop::Each(tolerance)) = stop;
            if let Stop::Together(_) = stop {
                (change, size) = (pooled(lanes, change), pooled(lanes, size));
            }
            let mut any = zero;
            for p in 0..P {
                let far = still_far(lanes, tolerance, change[p], previous[p], size[p]);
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
    fn sweep<L: Lanes<T>, const P: usize, const MASKED: bool>(
        &self,
        lanes: L,
        first: bool,
        live: &[L::Vector; P],
        drive: &[L::Vector],
        support: &[L::Vector],
        values: &mut [L::Vector],
    ) -> ([L::Vector; P], [L::Vector; P]) {
        let (zero, atoms) = (lanes.zero(), self.padded_atoms());
        let (mut change, mut size) = ([zero; P], [zero; P]);
        for (block, (panel, within)) in self.coupling.iter().zip(&self.within).enumerate() {
            let start = block * BLOCK;
            let mut sums = [[zero; BLOCK]; P];
            let mut rows = [&values[..0]; P];
            for p in 0..P {
                sums[p].copy_from_slice(&drive[p * atoms + start..][..BLOCK]);
                rows[p] = &values[p * atoms..];
            }
            // In the first sweep, the values from this block on are still zero.
            accumulate(lanes, &mut sums, rows, if first { &panel[..start] } else { panel });
            for p in 0..P {
                let at = p * atoms + start;
                let support = if MASKED { &support[at..][..BLOCK] } else { support };
                let (values, moving) = (&mut values[at..][..BLOCK], lanes.greater(live[p], zero));
                for i in 0..BLOCK {
                    let best = match MASKED {
                        true => lanes.select(lanes.greater(support[i], zero), sums[p][i], zero),
                        false => lanes.max(zero, sums[p][i]),
                    };
                    for j in 0..BLOCK {
                        if j > i {
                            sums[p][j] = lanes.mul_add(best, lanes.splat(within[i][j]), sums[p][j]);
                        }
                    }
                    let new = lanes.select(moving, best, values[i]);
                    let step = lanes.sub(new, values[i]);
                    change[p] = lanes.mul_add(step, step, change[p]);
                    size[p] = lanes.mul_add(new, new, size[p]);
                    values[i] = new;
                }
            }
        }
        (change, size)
    }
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
    tolerance: f64,
    change: L::Vector,
    previous: L::Vector,
    size: L::Vector,
) -> L::Mask {
    let previous = lanes.max(previous, lanes.splat(T::min_positive_value()));
    let ratio = lanes.max(lanes.sqrt(lanes.div(change, previous)), lanes.splat(T::of(LEAST_RATIO)));
    let ratio = lanes.min(ratio, lanes.splat(T::of(MOST_RATIO)));
    let allowed = lanes.div(lanes.sub(lanes.splat(T::one()), ratio), ratio);
    let allowed = lanes.mul(allowed, lanes.splat(T::of(tolerance)));
    let allowed = lanes.max(allowed, lanes.splat(T::of(ROUNDING_EPSILONS) * T::epsilon()));
    lanes.greater(change, lanes.mul(lanes.mul(allowed, allowed), size))
}
