//! Every learner across sizes and sparsities, in signals coded a second, and denoising in pixels.

mod common;

use criterion::{BenchmarkId, Criterion, Throughput};
use deepdict_coders::{AnyCoder, ElasticNet, LeastSquares, Omp};
use deepdict_core::{Real, Shape, random};
use deepdict_learners::{Denoiser, Learner, Method};

const PASSES: usize = 3;
const BATCH: usize = 500;

fn learners<T: Real>(criterion: &mut Criterion, count: usize, features: usize, atoms: usize) {
    let (name, _, signals) = common::planted::<T>(count, features, atoms);
    let coders: [(&str, AnyCoder); 4] = [
        ("4 nonzeros", Omp::nonzeros(4).into()),
        ("16 nonzeros", Omp::nonzeros(16).into()),
        ("l1 0.1", ElasticNet::new(0.1).into()),
        ("dense", LeastSquares::new().into()),
    ];
    let mut group = criterion.benchmark_group(format!("learn {name}"));
    group.throughput(Throughput::Elements((PASSES * count) as u64));
    for method in [Method::Mod, Method::Ksvd, Method::ExactKsvd, Method::Online] {
        let steps = if method == Method::Online { PASSES * count / BATCH } else { PASSES };
        // Dense codes are MOD's case.
        for (setting, coder) in &coders[..if method == Method::Mod { 4 } else { 3 }] {
            let learner = Learner::with_method(method, atoms, *coder);
            let learner = learner.iterations(steps).batch(BATCH).tolerance(0.0);
            group.bench_function(BenchmarkId::new(format!("{method:?}"), setting), |bencher| {
                bencher.iter(|| learner.fit(&signals).expect("the workload is valid"));
            });
        }
    }
    group.finish();
}

fn denoising(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("denoise");
    for shape in [Shape::new(512, 512, 1), Shape::new(256, 256, 3)] {
        let generator = &mut random::stream(0, 0);
        let rings =
            |pixel: usize| ((pixel / shape.width) as f64).hypot((pixel % shape.width) as f64);
        let value =
            |at| 60.0 * (rings(at / shape.channels) / 4.0).sin() + 25.0 * random::normal(generator);
        let pixels: Vec<f32> = (0..shape.size()).map(value).map(|x| x as f32).collect();
        group.throughput(Throughput::Elements(shape.positions() as u64));
        group.bench_function(shape.to_string(), |bencher| {
            bencher.iter(|| Denoiser::new().denoise(&pixels, shape).expect("the image is valid"));
        });
    }
    group.finish();
}

fn main() {
    let criterion = &mut common::criterion();
    for (count, features, atoms) in [(1500, 20, 50), (10_000, 64, 256), (2000, 784, 300)] {
        learners::<f32>(criterion, count, features, atoms);
    }
    learners::<f64>(criterion, 10_000, 64, 256);
    denoising(criterion);
    criterion.final_summary();
}
