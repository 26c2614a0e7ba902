//! Every coder across sizes and sparsities, in signals a second. Preparing the coder is included.

mod common;

use criterion::{BenchmarkId, Criterion, Throughput};
use deepdict_coders::{AnyCoder, Coder, ElasticNet, Fista, LeastSquares, Omp, Rule};
use deepdict_core::{Dictionary, Matrix, Real, random};

struct Workload<T> {
    name: String,
    dictionary: Dictionary<T>,
    signals: Matrix<T>,
    observed: Option<Vec<bool>>,
}

impl<T: Real> Workload<T> {
    fn new(count: usize, features: usize, atoms: usize) -> Self {
        let (name, dictionary, signals) = common::planted(count, features, atoms);
        Self { name, dictionary, signals, observed: None }
    }

    fn masked(self) -> Self {
        let order = random::permutation(self.signals.values().len(), &mut random::stream(2, 0));
        let observed = Some(order.iter().map(|place| place % 4 != 0).collect());
        Self { name: format!("{}, a quarter missing", self.name), observed, ..self }
    }

    fn time(&self, criterion: &mut Criterion, coders: &[(&str, String, AnyCoder)]) {
        let mut group = criterion.benchmark_group(&self.name);
        group.throughput(Throughput::Elements(self.signals.rows() as u64));
        for (name, setting, coder) in coders {
            let encode = || {
                let encoder = coder.prepare(&self.dictionary)?;
                match &self.observed {
                    Some(observed) => encoder.encode_masked(&self.signals, observed),
                    None => encoder.encode(&self.signals),
                }
            };
            group.bench_function(BenchmarkId::new(*name, setting), |bencher| {
                bencher.iter(|| encode().expect("the workload is valid"));
            });
        }
        group.finish();
    }
}

/// The sparse coders, at each number of nonzeros and its companion l1 penalty.
fn sparse_coders(sparsities: &[(usize, f64)]) -> Vec<(&'static str, String, AnyCoder)> {
    let at = |&(nonzeros, l1): &(usize, f64)| {
        let (omp, count, penalty) =
            (Omp::nonzeros(nonzeros), format!("{nonzeros} nonzeros"), format!("l1 {l1}"));
        let nonnegative = ElasticNet::new(l1).l2(0.01).nonnegative(true);
        [
            ("omp", count.clone(), omp.into()),
            ("ormp", count, omp.rule(Rule::ErrorReduction).into()),
            ("lasso", penalty.clone(), ElasticNet::new(l1).into()),
            ("non-negative elastic net", penalty.clone(), nonnegative.into()),
            ("fista", penalty, Fista::new(l1).into()),
        ]
    };
    sparsities.iter().flat_map(at).collect()
}

fn main() {
    let criterion = &mut common::criterion();
    let mut all = sparse_coders(&[(4, 0.2), (12, 0.06), (32, 0.01)]);
    all.push(("omp", "residual 0.3".into(), Omp::max_residual(0.3).into()));
    all.push(("least squares", "dense".into(), LeastSquares::new().into()));
    for (count, features, atoms) in [(10_000, 64, 256), (10_000, 270, 60), (1000, 784, 1024)] {
        Workload::<f32>::new(count, features, atoms).time(criterion, &all);
    }

    let typical = sparse_coders(&[(8, 0.1)]);
    for (count, features, atoms) in [(1, 64, 256), (256, 64, 256), (192, 256, 60_000)] {
        Workload::<f32>::new(count, features, atoms).time(criterion, &typical);
    }
    Workload::<f64>::new(10_000, 64, 256).time(criterion, &typical);
    Workload::<f32>::new(10_000, 64, 256).masked().time(criterion, &typical);
    criterion.final_summary();
}
