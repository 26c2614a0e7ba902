//! Lists the atoms that are best correlated with each of a tile's residuals.
//!
//! Atom `i` competes only within group `i % GROUPS`, and a list is drawn from the groups' winners.
//! That keeps nearly all of the best, with no branch in the product.

use crate::bytes::{ByteRows, Panels, Sink};
use crate::scan::{WIDEST, ones};
use deepdict_core::simd::int8::{self, ByteKernel, ByteLanes};
use deepdict_core::simd::{self, Aligned};

const GROUPS: usize = 1024;
/// Beyond this, too many of the best would have lost within their groups.
const LONGEST_LIST: usize = GROUPS / 2;
/// Halvings of the range in which a list's least score lies.
const BISECTIONS: usize = 9;

/// The bits of an atom's score, which sort as it does, and the atom.
pub(super) type Listed = (u32, u32);

pub(super) struct Likely {
    panels: Panels,
    groups: Groups,
    lists: Vec<Vec<Listed>>,
}

/// Vectors of residuals × groups × lanes: each group's best score, and which atom has it.
struct Groups {
    scores: Aligned<f32>,
    winners: Aligned<f32>,
    nonnegative: bool,
}

impl Likely {
    pub fn new(rows: usize, atoms: &ByteRows, nonnegative: bool) -> Self {
        let [scores, winners] = [rows.next_multiple_of(WIDEST) * GROUPS; 2].map(simd::zeros);
        let groups = Groups { scores, winners, nonnegative };
        Self { panels: Panels::new(rows, atoms.width), groups, lists: vec![Vec::new(); rows] }
    }

    /// A list of about this `length` for each of the listed residuals.
    pub fn list(
        &mut self,
        atoms: &ByteRows,
        residuals: (&ByteRows, &[usize]),
        length: usize,
    ) -> &[Vec<Listed>] {
        let (count, length) =
            (residuals.1.len(), length.next_multiple_of(WIDEST).min(LONGEST_LIST));
        self.groups.scores[..count.next_multiple_of(WIDEST) * GROUPS].fill(0.0);
        int8::dispatch(Call { likely: self, atoms, residuals, length });
        &self.lists[..count]
    }
}

struct Call<'a> {
    likely: &'a mut Likely,
    atoms: &'a ByteRows,
    residuals: (&'a ByteRows, &'a [usize]),
    length: usize,
}

impl ByteKernel for Call<'_> {
    #[inline(always)]
    fn run<L: ByteLanes>(self, lanes: L) {
        let Likely { panels, groups, lists } = self.likely;
        panels.multiply(lanes, self.atoms, self.residuals, groups);
        for (vector, lists) in lists[..self.residuals.1.len()].chunks_mut(L::WIDTH).enumerate() {
            groups.draw(lanes, vector, self.length, lists);
        }
    }
}

impl<L: ByteLanes> Sink<L> for Groups {
    #[inline(always)]
    fn take(&mut self, lanes: L, atom: usize, vector: usize, products: L::Vector) {
        let at = vector * GROUPS + atom % GROUPS;
        let best = &mut L::vectors_mut(&mut self.scores)[at];
        let winner = &mut L::vectors_mut(&mut self.winners)[at];
        let score = if self.nonnegative { products } else { lanes.abs(products) };
        *winner = lanes.select(lanes.greater(score, *best), lanes.splat(atom as f32), *winner);
        *best = lanes.max(score, *best);
    }
}

impl Groups {
    /// Draws the lists of one vector of residuals.
    #[inline(always)]
    fn draw<L: ByteLanes>(
        &self,
        lanes: L,
        vector: usize,
        length: usize,
        lists: &mut [Vec<Listed>],
    ) {
        let [scores, winners] = [&self.scores, &self.winners]
            .map(|all| &all[vector * GROUPS * L::WIDTH..][..GROUPS * L::WIDTH]);
        lists.iter_mut().for_each(Vec::clear);
        let floors = floors(lanes, L::vectors(scores), length);
        for (group, &some) in L::vectors(scores).iter().enumerate() {
            for lane in ones(lanes.bits(lanes.greater(some, floors)) & ((1 << lists.len()) - 1)) {
                let at = group * L::WIDTH + lane;
                lists[lane].push((scores[at].to_bits(), winners[at] as u32));
            }
        }
        for list in lists.iter_mut().filter(|list| list.len() > length) {
            list.select_nth_unstable_by_key(length, |&(score, atom)| (!score, atom));
            list.truncate(length);
        }
    }
}

/// In each lane, a level that about `length` of the scores pass, and not many fewer.
#[inline(always)]
fn floors<L: ByteLanes>(lanes: L, scores: &[L::Vector], length: usize) -> L::Vector {
    // Aiming a little short spares most lists a selection.
    let enough = lanes.splat(0.9 * length as f32);
    let (mut low, mut high, one) = (lanes.zero(), lanes.zero(), lanes.splat(1.0));
    for &some in scores {
        high = lanes.max(high, some);
    }
    for _ in 0..BISECTIONS {
        let middle = lanes.mul(lanes.add(low, high), lanes.splat(0.5));
        let mut counts = [lanes.zero(); 4];
        for four in scores.as_chunks::<4>().0 {
            for i in 0..4 {
                let passed = lanes.select(lanes.greater(four[i], middle), one, lanes.zero());
                counts[i] = lanes.add(counts[i], passed);
            }
        }
        let count = lanes.add(lanes.add(counts[0], counts[1]), lanes.add(counts[2], counts[3]));
        let too_few = lanes.greater(enough, count);
        (low, high) = (lanes.select(too_few, low, middle), lanes.select(too_few, middle, high));
    }
    low
}
