//! The kernels in `kernels/`, and the constants that they take from Rust.

use deepdict_coders::layer::{LEAST_RATIO, MOST_RATIO, MOST_SWEEPS, ROUNDING_EPSILONS};
use deepdict_core::optimise::{ADAM_EPSILON, ADAM_SQUARE_DECAY, LEAST_MOMENT};
use deepdict_network::Loss;
use deepdict_network::backend::{Taps, VARIANCE_EPSILON};
use std::fmt;

/// Threads in every block.
pub const THREADS: usize = 128;
/// Channels in a group. A tensor's rows hold whole groups.
pub const GROUP: usize = 16;
/// Rows of a layer's batch norm coefficients.
pub const COEFFICIENTS: usize = 7;
/// The side of a block's share of a small product.
pub const PRODUCT_TILE: usize = 32;
/// Pairs of groups up to which a tile of outer products leaves room for more warps.
pub const SMALL_TILE: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct File {
    name: &'static str,
    text: &'static str,
}

macro_rules! source {
    ($name:literal) => {
        File { name: $name, text: include_str!(concat!("../kernels/", $name)) }
    };
}

const HEADERS: [File; 2] = [source!("ptx.cuh"), source!("common.cuh")];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kernel {
    pub file: File,
    pub name: &'static str,
}

macro_rules! kernels {
    ($($file:literal: $($constant:ident = $name:literal),+;)+) => {
        $($(pub const $constant: Kernel = Kernel { file: source!($file), name: $name };)+)+
        #[cfg(test)]
        pub const ALL: &[Kernel] = &[$($($constant),+),+];
    };
}

kernels! {
    "correlate.cu": CORRELATE = "correlate";
    "descend.cu": DESCEND_ATOMS = "descend_atoms", DESCEND_PLAIN = "descend_plain",
        MUON_MOMENTUM = "muon_momentum", MUON_NORMALISE = "muon_normalise",
        MUON_FACTOR = "muon_factor", MUON_DESCEND = "muon_descend", CHECK_FINITE = "check_finite";
    "head.cu": CLASSIFY = "classify", DIFFERENTIATE_LOSS = "differentiate_loss",
        TOTAL_LOSS = "total_loss", START_HEAD_GRADIENT = "start_head_gradient";
    "norm.cu": CHANNEL_SUMS = "channel_sums", NORM_COEFFICIENTS = "norm_coefficients",
        NORM_GRADIENT = "norm_gradient", NORMALISE = "normalise",
        NORMALISE_BACKWARD = "normalise_backward";
    "outer.cu": OUTER_PRODUCTS = "outer_products";
    "pack.cu": PACK_FILTERS = "pack_filters", PACK_COUPLING = "pack_coupling";
    "product.cu": PRODUCT = "product", SUM_SLABS = "sum_slabs";
    "solve.cu": SOLVE = "solve";
    "solve_general.cu": SOLVE_GENERAL = "solve_general";
    "tensor.cu": LOAD_SAMPLES = "load_samples", POOL = "pool", UNPOOL = "unpool",
        SUBTRACT_CODES = "subtract_codes";
}

/// Values of the macros that choose a variant of a file.
pub type Settings = Vec<(&'static str, usize)>;

/// A variant of a file, which is compiled as one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unit {
    pub file: File,
    settings: Settings,
}

impl Kernel {
    pub fn unit(self, precise: bool, settings: &Settings) -> Unit {
        Unit { file: self.file, settings: [&[("PRECISE", precise.into())], &settings[..]].concat() }
    }
}

impl Unit {
    pub fn source(&self) -> String {
        let files = HEADERS.iter().chain([&self.file]);
        files.map(|File { name, text }| format!("#line 1 \"{name}\"\n{text}")).collect()
    }

    /// The compiler's options that define macros.
    pub fn definitions(&self) -> Vec<String> {
        let integers = [
            ("THREADS", THREADS),
            ("GROUP", GROUP),
            ("COEFFICIENTS", COEFFICIENTS),
            ("PRODUCT_TILE", PRODUCT_TILE),
            ("SMALL_TILE", SMALL_TILE),
            ("ABSENT", Taps::ABSENT as usize),
            ("MOST_SWEEPS", MOST_SWEEPS),
            ("STRICT_RELU", Loss::StrictRelu as usize),
            ("CROSS_ENTROPY", Loss::CrossEntropy as usize),
        ];
        let floats = [
            ("LEAST_FLOAT", f32::MIN_POSITIVE.into()),
            ("LEAST_RATIO", LEAST_RATIO),
            ("MOST_RATIO", MOST_RATIO),
            ("ROUNDING_ERROR", ROUNDING_EPSILONS * f64::from(f32::EPSILON)),
            ("VARIANCE_EPSILON", VARIANCE_EPSILON),
            ("LABEL_SMOOTHING", Loss::LABEL_SMOOTHING),
            ("ADAM_SQUARE_DECAY", ADAM_SQUARE_DECAY),
            ("ADAM_EPSILON", ADAM_EPSILON),
            ("LEAST_MOMENT", LEAST_MOMENT),
        ];
        let integers = integers.iter().chain(&self.settings);
        let integers = integers.map(|(name, value)| format!("-D{name}={value}"));
        integers.chain(floats.map(|(name, value)| format!("-D{name}={value:e}f"))).collect()
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}", self.file.name)?;
        self.settings.iter().try_for_each(|(name, value)| write!(formatter, " {name}={value}"))
    }
}
