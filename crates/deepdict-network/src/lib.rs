//! Networks of sparse-coding layers, trained end to end through their codes.
//!
//! A coding layer slides a window over its input and solves, at every position,
//!
//! ```text
//! a = argmin over a ≥ 0 of  ½‖x − aD‖² + l1·Σa + l2·‖a‖²
//! ```
//!
//! as in Mahdizadehaghdam, Panahi, Krim and Dai, "Deep Dictionary Learning: A PARametric NETwork
//! Approach". Gradients come from the optimality conditions, not from unrolling the solver.
//!
//! ```
//! use deepdict_core::{Images, Matrix, Shape, Silent};
//! use deepdict_network::{Architecture, Layer, Network, Recipe, Trainer};
//!
//! // Upright stripes against level ones.
//! let pixels = Matrix::<f32>::from_fn(32, 36, |image, at| {
//!     ([at, at / 6][image % 2] + image / 2) as f32 % 2.0 - 0.5
//! });
//! let labels: Vec<u32> = (0..32).map(|image| image % 2).collect();
//! let shape = Shape::new(6, 6, 1);
//! let images = Images::new(&pixels, shape)?;
//!
//! let architecture = Architecture::new(shape, vec![Layer::coding(8, 3)], 2);
//! let recipe = Recipe { epochs: 50, rate: 0.02, ..Recipe::default() };
//! let mut trainer = Trainer::new(Network::<f32>::new(architecture, 0)?, recipe, 32, 0)?;
//! trainer.run(&images, &labels, &mut Silent)?;
//!
//! let outputs = trainer.network().predictor().outputs(&pixels)?;
//! assert!(outputs.row(0)[0] > outputs.row(0)[1] && outputs.row(1)[1] > outputs.row(1)[0]);
//! # Ok::<(), deepdict_core::Error>(())
//! ```

mod adversary;
mod architecture;
pub mod attack;
mod augment;
pub mod backend;
mod backprop;
mod batches;
#[cfg(feature = "conformance")]
pub mod conformance;
mod cpu;
mod muon;
mod network;
mod norm;
mod plan;
mod predictor;
mod probe;
mod recipe;
mod reconstruct;
mod shrink;
mod taps;
mod trainer;
pub mod width;
mod window_coder;

pub use adversary::Threat;
pub use architecture::{Architecture, Kind, Layer, Pooling};
pub use augment::Augment;
pub use backend::Device;
pub use backprop::Backprop;
pub use cpu::Cpu;
pub use deepdict_classifiers::Loss;
pub use deepdict_core::Sides;
pub use muon::Muon;
pub use network::Network;
pub use plan::Part;
pub use predictor::Predictor;
pub use probe::{Differentiable, Probe};
pub use recipe::Recipe;
pub use shrink::Shrink;
pub use trainer::{TrainState, Trainer};
pub use window_coder::WindowCoder;
