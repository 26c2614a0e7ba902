//! The papers' tables of accuracy and size.

pub mod digits;
pub mod faces;
pub mod greedy;
pub mod objects;
pub mod sizes;
pub mod transfer;
