//! The benchmarks are in `benches/`. This library only compiles the manual's examples as tests,
//! which a published crate cannot do, as the manual lies outside its folder.

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../../docs/robustness.md")]
struct Robustness;
