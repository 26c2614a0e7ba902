//! The coders against independent truth: plain reference solvers, optimality and known answers.

mod degenerate;
mod interface;
mod kinds;
mod least_squares;
mod nonnegative;
mod penalised;
mod pursuit;
mod screened;
mod simplex;
mod stream;
mod support;
