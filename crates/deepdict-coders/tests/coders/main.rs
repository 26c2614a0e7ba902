//! The coders against independent truth: plain reference solvers, optimality and known answers.

mod degenerate;
mod interface;
mod least_squares;
mod penalised;
mod pursuit;
mod stream;
mod support;
