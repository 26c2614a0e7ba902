//! What a network keeps on the GPU.

use crate::kernels::{COEFFICIENTS, GROUP};
use crate::memory::{Buffer, Memory};
use crate::precision::{needs_precise_products, suits_tensor_cores};
use crate::tiles::{CorrelateTile, MOST_SLABS, OuterTile, groups, stride};
use deepdict_core::Shape;
use deepdict_core::optimise::Method;
use deepdict_network::backend::{LayerPlan, Purpose};
use deepdict_network::{Architecture, Kind, Network};

/// Words in the kernels' `Step`, `Status` and `ImageWarp`.
pub const STEP_WORDS: usize = 7;
pub const STATUS_WORDS: usize = 3;
pub const WARP_WORDS: usize = 10;
/// Words in a pair of `f64` sums.
const SUM_WORDS: usize = 4;

/// A batch of images, with one padded row for each position of each.
#[derive(Clone, Copy, Debug)]
pub struct Tensor {
    pub buffer: Buffer,
    pub shape: Shape,
    pub sites: usize,
    pub stride: usize,
}

impl Tensor {
    pub fn new(buffer: Buffer, shape: Shape, samples: usize) -> Self {
        Self { buffer, shape, sites: samples * shape.positions(), stride: stride(shape.channels) }
    }

    pub fn size(self) -> usize {
        self.sites * self.stride
    }

    pub fn groups(self) -> usize {
        self.stride / GROUP
    }
}

/// A table of [`Taps`](deepdict_network::backend::Taps), with its sizes.
#[derive(Clone, Copy, Debug)]
pub struct Table {
    pub entries: Buffer,
    pub taps: usize,
    pub targets: usize,
    pub sources: usize,
}

impl Table {
    fn new(memory: &mut Memory, taps: usize, targets: usize, sources: usize) -> Self {
        Self { entries: memory.take(taps * targets), taps, targets, sources }
    }
}

/// One direction of a layer's convolution.
#[derive(Clone, Copy, Debug)]
pub struct Convolution {
    pub table: Table,
    pub tile: CorrelateTile,
    pub filters: Buffer,
}

/// How a layer turns correlations into codes.
#[derive(Clone, Copy, Debug)]
pub enum Solver {
    None,
    TensorCores { coupling: Buffer, scales: Buffer },
    General,
}

/// What a layer's Newton–Schulz iterations need. All are empty without Muon.
#[derive(Clone, Copy, Debug, Default)]
pub struct MuonBuffers {
    /// As large as the atoms.
    pub spare: Buffer,
    /// Squares whose side is the shorter of the dictionary's.
    pub gram: Buffer,
    pub factor: Buffer,
}

impl MuonBuffers {
    fn new(memory: &mut Memory, plan: &LayerPlan, purpose: Purpose) -> Self {
        let Purpose::Training { muon: Some(_), .. } = purpose else { return Self::default() };
        let square = plan.layer.atoms.min(plan.features()).pow(2);
        let [spare, gram, factor] = [plan.atoms.len(), square, square].map(|it| memory.take(it));
        Self { spare, gram, factor }
    }
}

#[derive(Debug)]
pub struct LayerBuffers {
    pub forward: Convolution,
    pub backward: Convolution,
    pub solver: Solver,
    pub gram: Buffer,
    /// BᵀA.
    pub cross: Buffer,
    pub coefficients: Buffer,
    pub muon: MuonBuffers,
}

impl LayerBuffers {
    fn new(
        memory: &mut Memory,
        plan: &LayerPlan,
        architecture: &Architecture,
        purpose: Purpose,
    ) -> Self {
        let (layer, taps) = (plan.layer, plan.layer.sliding_window().taps());
        let precise = needs_precise_products(architecture);
        let mut convolution = |target: Shape, source: Shape| {
            let tile =
                CorrelateTile::new(groups(target.channels), groups(source.channels), precise);
            let table = Table::new(memory, taps, target.positions(), source.positions());
            let filters = memory.take(tile.filter_rows() * taps * stride(source.channels));
            Convolution { table, tile, filters }
        };
        let (forward, backward) =
            (convolution(plan.output, plan.input), convolution(plan.input, plan.output));
        let (padded, coding) = (stride(layer.atoms), layer.kind == Kind::Coding);
        let solver = if !coding {
            Solver::None
        } else if suits_tensor_cores(&layer, architecture.tolerance) {
            Solver::TensorCores {
                coupling: memory.take(padded * padded / 2),
                scales: memory.take(padded),
            }
        } else {
            Solver::General
        };
        let [gram, cross] = [coding, coding && purpose != Purpose::Evaluation]
            .map(|used| memory.take(usize::from(used) * layer.atoms.pow(2)));
        Self {
            forward,
            backward,
            solver,
            gram,
            cross,
            coefficients: memory.take(COEFFICIENTS * padded),
            muon: MuonBuffers::new(memory, plan, purpose),
        }
    }
}

/// All that does not depend on the batch.
#[derive(Debug)]
pub struct NetworkBuffers {
    pub values: Buffer,
    pub gradient: Buffer,
    pub moments: Buffer,
    pub layers: Vec<LayerBuffers>,
    pub identity: Table,
    /// Each slab's share of a sum over sites.
    pub partials: Buffer,
    pub step: Buffer,
    pub status: Buffer,
}

impl NetworkBuffers {
    pub fn new(
        memory: &mut Memory,
        network: &Network,
        purpose: Purpose,
        multiprocessors: usize,
    ) -> Self {
        let plan = network.plan();
        let moments = match purpose {
            Purpose::Evaluation => 0,
            Purpose::Training { optimiser: Method::Sgd, .. } => 1,
            Purpose::Training { optimiser: Method::Adam, .. } => 2,
        };
        let training = moments > 0;
        let partials = |plan: &LayerPlan| {
            let atoms = groups(plan.layer.atoms);
            let window = plan.layer.sliding_window().taps() * groups(plan.input.channels);
            let tiles = [window, atoms].map(|columns| OuterTile::new(atoms, columns));
            let [window, cross] =
                tiles.map(|tile| tile.slab_size * tile.most_slabs(multiprocessors));
            window.max(cross).max(atoms * GROUP * MOST_SLABS * SUM_WORDS)
        };
        let partials = plan.layers.iter().filter(|_| training).map(partials).max();
        let layer = |plan| LayerBuffers::new(memory, plan, network.architecture(), purpose);
        Self {
            layers: plan.layers.iter().map(layer).collect(),
            values: memory.take(plan.values),
            gradient: memory.take(usize::from(training) * plan.classifier.end),
            moments: memory.take(moments * plan.classifier.end),
            identity: Table::new(memory, 1, 1, 1),
            partials: memory.take(partials.unwrap_or(0)),
            step: memory.take(STEP_WORDS),
            status: memory.take(STATUS_WORDS),
        }
    }
}

/// Room for a batch of up to `capacity` samples.
#[derive(Debug, Default)]
pub struct BatchBuffers {
    pub capacity: usize,
    /// Unpadded rows on their way from or to the host.
    pub rows: Buffer,
    pub warps: Buffer,
    pub offsets: Buffer,
    pub labels: Buffer,
    pub loss_weights: Buffer,
    /// Each layer's input, then the last layer's output.
    pub activations: Vec<Buffer>,
    pub codes: Vec<Buffer>,
    /// The gradient of `activations[i]` is at `i % 2`.
    pub slopes: [Buffer; 2],
    /// The general solver's scratch.
    pub pulls: Buffer,
    pub features: Buffer,
    pub feature_slopes: Buffer,
    pub outputs: Buffer,
    pub output_slopes: Buffer,
    pub losses: Buffer,
}

impl BatchBuffers {
    pub fn new(
        memory: &mut Memory,
        network: &Network,
        layers: &[LayerBuffers],
        capacity: usize,
    ) -> Self {
        let (plan, input) = (network.plan(), network.architecture().input);
        let shapes =
            Vec::from_iter([input].into_iter().chain(plan.layers.iter().map(|plan| plan.output)));
        let sizes =
            Vec::from_iter(shapes.iter().map(|shape| shape.positions() * stride(shape.channels)));
        let general = layers
            .iter()
            .zip(&sizes[1..])
            .filter(|(layer, _)| matches!(layer.solver, Solver::General));
        let mut each = |words: usize| memory.take(capacity * words);
        Self {
            capacity,
            rows: each(shapes.iter().map(|shape| shape.size()).fold(0, usize::max)),
            warps: each(WARP_WORDS),
            offsets: each(input.size()),
            labels: each(1),
            loss_weights: each(1),
            activations: sizes.iter().map(|&size| each(size)).collect(),
            codes: sizes[1..].iter().map(|&size| each(size)).collect(),
            slopes: [0, 1]
                .map(|first| each(sizes[first..].iter().copied().step_by(2).fold(0, usize::max))),
            pulls: each(general.map(|(_, &size)| size).fold(0, usize::max)),
            features: each(plan.head.features),
            feature_slopes: each(plan.head.features),
            outputs: each(plan.head.classes),
            output_slopes: each(plan.head.classes),
            losses: each(1),
        }
    }
}
