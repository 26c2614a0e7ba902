//! The linear classifier, alone or as the head of a network.

mod fit;
mod head;
mod loss;

pub use fit::{Linear, LinearModel};
pub use head::Head;
pub use loss::{Loss, best_class};
