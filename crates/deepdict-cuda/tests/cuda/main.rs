//! All but `absence` need a GPU: `cargo test --release -p deepdict-cuda -- --include-ignored`.

mod absence;
mod batches;
mod fast;

use deepdict_core::{Matrix, Shape, random};
use deepdict_cuda::Cuda;
use std::sync::OnceLock;

/// Shared, so that each kernel is compiled once.
fn gpu() -> Cuda {
    static GPU: OnceLock<Cuda> = OnceLock::new();
    GPU.get_or_init(|| Cuda::new().unwrap()).clone()
}

fn noise(count: usize, shape: Shape) -> Matrix {
    random::gaussian(count, shape.size(), &mut random::stream(5, 0))
}

mod conformance {
    deepdict_network::conformance_tests!(
        #[ignore = "needs a GPU"]
        super::gpu()
    );
}
