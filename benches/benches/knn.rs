//! Exact nearest neighbours across sizes, in queries a second. Building the index is included.

#[expect(dead_code, reason = "these workloads need no dictionary")]
mod common;

use criterion::{BenchmarkId, Criterion, Throughput};
use deepdict_classifiers::{Metric, NeighbourSearch};
use deepdict_core::{Matrix, Real, random};

const TRAIN: usize = 20_000;

fn search<T: Real>(criterion: &mut Criterion, queries: usize, features: usize) {
    let name = format!("knn {queries}x{features} on {TRAIN} rows, {}", std::any::type_name::<T>());
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(queries as u64));
    // Images' spread falls off about as the first does. Nothing can be pruned in the second.
    for (spectrum, decay) in [("falling", 0.75), ("isotropic", 0.0)] {
        let generator = &mut random::stream(0, 0);
        let mut value =
            |_, axis| T::of(random::normal(generator) / (1.0 + axis as f64).powf(decay));
        let [train, queries] =
            [TRAIN, queries].map(|rows| Matrix::from_fn(rows, features, &mut value));
        for (metric, k) in [(Metric::Euclidean, 1), (Metric::Euclidean, 20), (Metric::Cosine, 1)] {
            let search = || NeighbourSearch::new(&train, metric)?.search(&queries, k);
            group.bench_function(
                BenchmarkId::new(spectrum, format!("{metric:?}, k {k}")),
                |bencher| {
                    bencher.iter(|| search().expect("the workload is valid"));
                },
            );
        }
    }
    group.finish();
}

fn main() {
    let criterion = &mut common::criterion();
    for (queries, features) in [(2000, 3), (2000, 50), (2000, 784), (100, 784), (1, 784)] {
        search::<f32>(criterion, queries, features);
    }
    search::<f64>(criterion, 2000, 50);
    criterion.final_summary();
}
