//! Restores a sum of three cosines from a third of its samples, with each coder.
//!
//! Run with `cargo run --release -p deepdict-coders --example inpaint`.

use deepdict_coders::{AnyCoder, Coder, ElasticNet, Fista, LeastSquares, Omp};
use deepdict_core::{Dictionary, Matrix, Result, linalg, random};
use std::f64::consts::PI;

const SAMPLES: usize = 128;

fn main() -> Result<()> {
    let cosine = |frequency: usize, time: usize| {
        (PI * frequency as f64 * (time as f64 + 0.5) / SAMPLES as f64).cos()
    };
    let dictionary = Dictionary::new(Matrix::from_fn(SAMPLES, SAMPLES, cosine))?.normalised();
    let truth = |time| cosine(3, time) - 0.7 * cosine(17, time) + 0.4 * cosine(40, time);

    let order = random::permutation(SAMPLES, &mut random::stream(0, 0));
    let observed: Vec<bool> = order.iter().map(|place| place % 3 == 0).collect();
    let signal =
        Matrix::from_fn(1, SAMPLES, |_, time| if observed[time] { truth(time) } else { f64::NAN });

    let coders: [(&str, AnyCoder); 4] = [
        ("OMP", Omp::max_residual(1e-3).into()),
        ("lasso", ElasticNet::new(0.01).into()),
        ("FISTA", Fista::new(0.01).into()),
        ("least squares", LeastSquares::new().into()),
    ];
    for (name, coder) in coders {
        let codes = coder.prepare(&dictionary)?.encode_masked(&signal, &observed)?;
        let restored = linalg::product(&codes.to_dense(), dictionary.atoms());
        let error = (0..SAMPLES).map(|time| (restored.row(0)[time] - truth(time)).abs());
        let (nonzeros, error) = (codes.values().len(), error.fold(0.0, f64::max));
        println!("{name:<14}{nonzeros:>4} nonzeros, largest error {error:.4}");
    }
    Ok(())
}
