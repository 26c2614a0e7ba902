//! Tests of the classifiers, in one binary.

mod knn;
mod representation;
