//! The network against finite differences, optimality conditions and planted problems.

mod attacks;
mod gradients;
mod reconstruction;
mod teams;
mod training;
mod width;
mod winograd;

mod conformance {
    deepdict_network::conformance_tests!(deepdict_network::Cpu);
}
