//! The benchmarks are in `benches/`. This library only compiles the README's example as a test,
//! which a published crate cannot do, as the README lies outside its folder.

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;
