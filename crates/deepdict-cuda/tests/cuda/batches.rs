//! Graphs and memory, as batches change.

use crate::{gpu, noise};
use deepdict_core::{Error, Matrix, Shape};
use deepdict_network::backend::{Purpose, Reading};
use deepdict_network::conformance::{architectures, shaken};
use deepdict_network::{Architecture, Backprop, Device, Layer, Network};

#[test]
#[ignore = "needs a GPU"]
fn a_replayed_graph_gives_the_bits_of_a_fresh_one() {
    let network = shaken(&architectures()[0], 0).with_tolerance(0.01).unwrap();
    let images = noise(20, network.architecture().input);
    let open = || Backprop::on(&gpu(), network.clone()).unwrap();
    let mut reused = open();
    // Sizes return after others, and after the buffers have grown.
    let steps = [(0..5, 0.0), (4..8, 0.0), (5..10, 0.0), (3..8, 0.5), (2..20, 0.0), (1..6, 0.2)];
    for (rows, weight) in steps {
        let labels = Vec::from_iter(rows.clone().map(|row| row as u32 % 3));
        let (batch, penalty) = (images.view().slice(rows.clone()), rows.start as f64);
        let mut fresh = open().reconstruction(weight);
        reused = reused.reconstruction(weight);
        let losses = [&mut reused, &mut fresh].map(|it| it.run(batch, &labels, penalty).unwrap());
        assert_eq!((losses[0], reused.gradient()), (losses[1], fresh.gradient()));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn too_little_memory_is_a_clear_error_that_a_smaller_batch_mends() {
    let shape = Shape::new(64, 64, 1);
    let architecture = Architecture::new(shape, vec![Layer::coding(1024, 1)], 2);
    let network = Network::new(architecture, 0).unwrap();
    let mut backend = gpu().open(network, Purpose::Evaluation).unwrap();

    // Each tensor of codes alone would take 512 GiB.
    let huge = Matrix::zeros(32_768, shape.size());
    let Err(Error::Device(message)) = backend.load(huge.view().into()) else { panic!("it fitted") };
    for part in ["too little memory", "a batch of 32768 needs", "MiB", "smaller batch"] {
        assert!(message.contains(part), "{message}");
    }

    let small = Matrix::from_fn(1, shape.size(), |_, at| (at % 100) as f32);
    backend.load(small.view().into()).unwrap();
    assert_eq!(backend.read(Reading::Input(0)).unwrap().values(), small.values());
}
