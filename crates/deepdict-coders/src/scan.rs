//! Pieces of the passes over all atoms, which go a block of four vectors at a time.

use deepdict_core::Real;
use deepdict_core::simd::Lanes;

/// The most values in a vector.
pub const WIDEST: usize = 16;

/// Rounds a number of atoms up to whole blocks of four of the widest vectors.
#[inline(always)]
pub(crate) fn padded<T>(atoms: usize) -> usize {
    atoms.next_multiple_of(256 / size_of::<T>())
}

/// Four vectors: enough independent sums to hide the latency of a multiply-add.
pub(crate) type Block<T, L> = [<L as Lanes<T>>::Vector; 4];

#[inline(always)]
pub(crate) fn blocks<T, L: Lanes<T>>(values: &[T]) -> &[Block<T, L>] {
    L::vectors(values).as_chunks().0
}

#[inline(always)]
pub(crate) fn blocks_mut<T, L: Lanes<T>>(values: &mut [T]) -> &mut [Block<T, L>] {
    L::vectors_mut(values).as_chunks_mut().0
}

/// `block −= scale · other`.
#[inline(always)]
pub(crate) fn subtract<T, L: Lanes<T>>(
    lanes: L,
    block: &mut Block<T, L>,
    scale: T,
    other: &Block<T, L>,
) {
    let scale = lanes.splat(scale);
    for i in 0..4 {
        block[i] = lanes.neg_mul_add(scale, other[i], block[i]);
    }
}

/// Finds the first of the highest positive scores in a run of vectors.
#[derive(Clone, Copy)]
pub(crate) struct Best<T, L: Lanes<T>> {
    lanes: L,
    scores: L::Vector,
    atoms: L::Vector,
    next: L::Vector,
}

impl<T: Real, L: Lanes<T>> Best<T, L> {
    #[inline(always)]
    pub fn new(lanes: L) -> Self {
        let counting = [0., 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 11., 12., 13., 14., 15.];
        let next = L::vectors(&counting.map(T::of))[0];
        Self { lanes, scores: lanes.zero(), atoms: lanes.zero(), next }
    }

    /// Takes the scores of the next atoms.
    #[inline(always)]
    pub fn offer(&mut self, scores: L::Vector) {
        let lanes = self.lanes;
        self.atoms = lanes.select(lanes.greater(scores, self.scores), self.next, self.atoms);
        self.scores = lanes.max(scores, self.scores);
        self.next = lanes.add(self.next, lanes.splat(T::of(L::WIDTH as f64)));
    }

    /// The best atom that each lane has seen; the first of all where it has seen none.
    #[inline(always)]
    pub fn by_lane(&self) -> [usize; WIDEST] {
        let atoms: &[T] = bytemuck::cast_slice(std::slice::from_ref(&self.atoms));
        std::array::from_fn(|lane| atoms.get(lane).map_or(0, |atom| atom.wide() as u32 as usize))
    }

    /// The winner and its score.
    #[inline(always)]
    pub fn finish(self) -> Option<(usize, T)> {
        let lanes = self.lanes;
        let score = lanes.reduce_max(self.scores);
        let winners = lanes.equal(self.scores, lanes.splat(score));
        let atom = lanes.reduce_min(lanes.select(winners, self.atoms, self.next));
        (score > T::zero()).then_some((atom.wide() as u32 as usize, score))
    }
}

/// `out = Σ weights[i] · rows[i]`, over whole vectors. Rows start `stride` values apart.
#[inline(always)]
pub(crate) fn combine<T: Real, L: Lanes<T>>(
    lanes: L,
    out: &mut [T],
    weights: &[T],
    rows: &[T],
    stride: usize,
) {
    let (rows, stride) = (L::vectors(rows), stride / L::WIDTH);
    let (fours, rest) = L::vectors_mut(out).as_chunks_mut::<4>();
    for (at, out) in fours.iter_mut().enumerate() {
        combine_strip::<T, L, 4>(lanes, out, weights, &rows[4 * at..], stride);
    }
    let rows = &rows[4 * fours.len()..];
    match rest.len() {
        1 => combine_strip::<T, L, 1>(lanes, rest, weights, rows, stride),
        2 => combine_strip::<T, L, 2>(lanes, rest, weights, rows, stride),
        3 => combine_strip::<T, L, 3>(lanes, rest, weights, rows, stride),
        _ => {}
    }
}

#[inline(always)]
fn combine_strip<T: Real, L: Lanes<T>, const N: usize>(
    lanes: L,
    out: &mut [L::Vector],
    weights: &[T],
    rows: &[L::Vector],
    stride: usize,
) {
    // Even and odd rows have their own sums, which halves the chain of dependent additions.
    let (mut even, mut odd) = ([lanes.zero(); N], [lanes.zero(); N]);
    let (pairs, last) = weights.as_chunks::<2>();
    for (at, pair) in pairs.iter().enumerate() {
        let both = &rows[2 * at * stride..][..stride + N];
        for i in 0..N {
            even[i] = lanes.mul_add(lanes.splat(pair[0]), both[i], even[i]);
            odd[i] = lanes.mul_add(lanes.splat(pair[1]), both[stride + i], odd[i]);
        }
    }
    if let [weight] = *last {
        let row = &rows[2 * pairs.len() * stride..][..N];
        for i in 0..N {
            even[i] = lanes.mul_add(lanes.splat(weight), row[i], even[i]);
        }
    }
    for i in 0..N {
        out[i] = lanes.add(even[i], odd[i]);
    }
}

/// The inner product of two rows of whole vectors.
#[inline(always)]
pub(crate) fn inner<T: Real, L: Lanes<T>>(lanes: L, a: &[T], b: &[T]) -> T {
    let mut sum = lanes.zero();
    for (&a, &b) in L::vectors(a).iter().zip(L::vectors(b)) {
        sum = lanes.mul_add(a, b, sum);
    }
    lanes.reduce_sum(sum)
}

/// The positions of the set bits, lowest first.
#[inline(always)]
pub fn ones(bits: u32) -> impl Iterator<Item = usize> {
    let rest = |&bits: &u32| Some(bits & (bits - 1)).filter(|&rest| rest != 0);
    std::iter::successors(Some(bits).filter(|&bits| bits != 0), rest)
        .map(|bits| bits.trailing_zeros() as usize)
}
