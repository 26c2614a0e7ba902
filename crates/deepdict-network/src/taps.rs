//! Which sites a window reads.

use deepdict_core::{Shape, Window};

/// For each position of a target and each tap of the window, the position of the source it reads.
#[derive(Clone, Debug)]
pub struct Taps {
    /// Pixels in the window.
    pub taps: usize,
    targets: usize,
    sources: usize,
    table: Vec<u32>,
}

impl Taps {
    /// Marks a tap that reads no position.
    pub const ABSENT: u32 = u32::MAX;

    /// Outputs reading the inputs under their windows.
    pub(crate) fn new(window: Window, input: Shape, output: Shape) -> Self {
        let (taps, targets) = (window.taps(), output.positions());
        let mut table = Vec::with_capacity(targets * taps);
        for at in 0..targets {
            let source = |tap| window.source(input, at / output.width, at % output.width, tap);
            table.extend((0..taps).map(|tap| source(tap).map_or(Self::ABSENT, |at| at as u32)));
        }
        Self { taps, targets, sources: input.positions(), table }
    }

    /// Every site reading itself.
    pub fn identity() -> Self {
        Self { taps: 1, targets: 1, sources: 1, table: vec![0] }
    }

    /// Inputs reading the outputs whose windows cover them.
    pub fn transposed(&self) -> Self {
        let mut table = vec![Self::ABSENT; self.sources * self.taps];
        for (entry, &source) in
            self.table.iter().enumerate().filter(|entry| *entry.1 != Self::ABSENT)
        {
            table[source as usize * self.taps + entry % self.taps] = (entry / self.taps) as u32;
        }
        Self { taps: self.taps, targets: self.sources, sources: self.targets, table }
    }

    /// The targets × taps table of source positions.
    pub fn table(&self) -> &[u32] {
        &self.table
    }

    /// The source site under each tap of a target site.
    #[inline(always)]
    pub(crate) fn of(&self, site: usize) -> impl Iterator<Item = Option<usize>> {
        let first = site / self.targets * self.sources;
        let entries = &self.table[site % self.targets * self.taps..][..self.taps];
        entries.iter().map(move |&at| (at != Self::ABSENT).then(|| first + at as usize))
    }
}
