//! Inputs and measures, all in `f64`.

use deepdict_coders::{AnyCoder, Coder, ElasticNet, Fista, Gram, LeastSquares, Omp, Penalty, Rule};
use deepdict_core::{Dictionary, Matrix, Real, Result, linalg, random};

/// Gaussian rows around a common direction, which `coherence` scales, exact in `f32`.
pub fn rows(count: usize, features: usize, coherence: f64, seed: u64) -> Matrix<f64> {
    let noise = random::gaussian::<f64>(count, features, &mut random::stream(seed, 7));
    let length = (features as f64 * (1.0 + coherence * coherence)).sqrt();
    Matrix::from_fn(count, features, |i, j| {
        f64::from(((noise.row(i)[j] + coherence) / length) as f32)
    })
}

/// Multiplies each row by `factor(row)`.
pub fn scaled(rows: &Matrix<f64>, factor: impl Fn(usize) -> f64) -> Matrix<f64> {
    Matrix::from_fn(rows.rows(), rows.columns(), |i, j| rows.row(i)[j] * factor(i))
}

/// One of each coder, for signals of about this length.
pub fn coders(length: f64) -> [AnyCoder; 7] {
    [
        Omp::nonzeros(4).into(),
        Omp::max_residual(0.4 * length).at_most(8).rule(Rule::ErrorReduction).into(),
        ElasticNet::new(0.1 * length).into(),
        ElasticNet::new(0.02 * length).l2(0.1).nonnegative(true).into(),
        Fista::new(0.1 * length).l2(0.01).into(),
        LeastSquares::new().into(),
        Omp::nonzeros(9).rule(Rule::ErrorReduction).nonnegative(true).into(),
    ]
}

/// A precision, and the choice of Gram matrix.
#[derive(Clone, Copy, Debug)]
pub struct Path {
    pub single: bool,
    pub gram: Gram,
}

pub const PATHS: [Path; 4] = [
    Path { single: true, gram: Gram::Always },
    Path { single: true, gram: Gram::Never },
    Path { single: false, gram: Gram::Always },
    Path { single: false, gram: Gram::Never },
];

impl Path {
    /// Dense codes and the unconverged rows.
    pub fn try_encode(
        self,
        coder: impl Coder,
        atoms: &Matrix<f64>,
        signals: &Matrix<f64>,
        observed: Option<&[bool]>,
    ) -> Result<(Matrix<f64>, Vec<usize>)> {
        let run = if self.single { Self::run::<f32> } else { Self::run::<f64> };
        run(self, coder.into(), atoms, signals, observed)
    }

    fn run<T: Real>(
        self,
        coder: AnyCoder,
        atoms: &Matrix<f64>,
        signals: &Matrix<f64>,
        observed: Option<&[bool]>,
    ) -> Result<(Matrix<f64>, Vec<usize>)> {
        let encoder = coder.prepare(&Dictionary::new(atoms.view().cast::<T>())?)?.gram(self.gram);
        let signals = signals.view().cast::<T>();
        let encoded = match observed {
            Some(observed) => encoder.encode_masked(&signals, observed)?,
            None => encoder.encode(&signals)?,
        };
        assert!((0..encoded.rows()).all(|row| encoded.row(row).0.is_sorted_by(|a, b| a < b)));
        Ok((encoded.to_dense().view().cast(), encoded.unconverged))
    }

    /// Dense codes, which must all have converged.
    pub fn encode(
        self,
        coder: impl Coder,
        atoms: &Matrix<f64>,
        signals: &Matrix<f64>,
    ) -> Matrix<f64> {
        let (codes, unconverged) = self.try_encode(coder, atoms, signals, None).unwrap();
        assert!(unconverged.is_empty(), "{coder:?} on {self:?} left {unconverged:?}");
        codes
    }
}

pub fn residual(atoms: &Matrix<f64>, signal: &[f64], codes: &[f64]) -> Vec<f64> {
    let mut residual = signal.to_vec();
    for (atom, &code) in atoms.view().iter().zip(codes) {
        linalg::add_scaled(&mut residual, -code, atom);
    }
    residual
}

pub fn objective(penalty: Penalty, atoms: &Matrix<f64>, signal: &[f64], codes: &[f64]) -> f64 {
    0.5 * linalg::norm(&residual(atoms, signal, codes)).powi(2) + penalty.of(codes)
}

/// The largest difference, relative to the largest expected value.
pub fn distance(found: &[f64], expected: &[f64]) -> f64 {
    assert_eq!(found.len(), expected.len());
    let largest = expected.iter().fold(f64::MIN_POSITIVE, |most, value| most.max(value.abs()));
    found.iter().zip(expected).fold(0.0f64, |most, (a, b)| most.max((a - b).abs())) / largest
}
