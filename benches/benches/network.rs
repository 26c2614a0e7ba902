//! The paper's 15-layer hierarchies, untrained and on noise, in images a second.

#[expect(dead_code, reason = "these workloads need no planted dictionary")]
mod common;

use criterion::{Criterion, Throughput};
use deepdict_core::{Matrix, Shape, random};
use deepdict_network::{Architecture, Backprop, Cpu, Differentiable, Layer, Network, Probe};

const BATCH: usize = 64;

/// Table 1's four sections, of which the first starts with `width` atoms.
fn hierarchy(criterion: &mut Criterion, name: &str, input: Shape, width: usize) {
    let layer = |index: usize| Layer {
        stride: if index == 8 || index == 12 { 2 } else { 1 }.into(),
        ..Layer::coding(width * (index / 4 + 1) * [1, 2, 4, 1][index % 4], 3)
    };
    let architecture = Architecture::new(input, (0..15).map(layer).collect(), 10);
    let start = Network::<f32>::new(architecture.clone(), 0).expect("the architecture is valid");
    // An untrained classifier's weights are zero, and would send no gradient down.
    let values = start.values().iter().map(|value| value + 1e-3).collect();
    let network = Network::from_values(architecture, values).expect("the values are finite");
    let images: Matrix = random::gaussian(BATCH, input.size(), &mut random::stream(0, 0));

    let mut group = criterion.benchmark_group(name);
    let mut predictor = network.predictor();
    for count in [1, BATCH] {
        group.throughput(Throughput::Elements(count as u64));
        group.bench_function(format!("predict {count}"), |bencher| {
            bencher.iter(|| predictor.outputs(images.view().slice(0..count)).expect("it predicts"));
        });
    }
    let (mut backprop, labels) = (Backprop::new(network.clone()), [0, 1].repeat(BATCH / 2));
    group.bench_function(format!("gradient {BATCH}"), |bencher| {
        bencher.iter(|| backprop.run(images.view(), &labels, 0.0).expect("it differentiates"));
    });
    let mut probe = Probe::new(&Cpu, &network).expect("the CPU is there");
    group.bench_function(format!("input gradient {BATCH}"), |bencher| {
        bencher.iter(|| {
            let outputs = probe.outputs(images.view()).expect("it predicts");
            probe.gradient(outputs.view()).expect("it differentiates")
        });
    });
    group.finish();
}

fn main() {
    let criterion = &mut common::criterion();
    hierarchy(criterion, "mnist", Shape::new(28, 28, 1), 10);
    hierarchy(criterion, "cifar10", Shape::new(32, 32, 3), 15);
    criterion.final_summary();
}
