//! The part of the `deepdict` command that the project's other programs share.

mod device;
pub mod progress;

pub use device::Device;
