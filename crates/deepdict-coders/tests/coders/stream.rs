//! Coding a block at a time.

use deepdict_coders::{AnyCoder, Coder, ElasticNet, Encoder, Fista, LeastSquares, Nan, Omp};
use deepdict_core::{Dictionary, Error, Matrix, Result, Signals, Silent, SparseCodes, random};

/// Rows so long that a few hundred make several blocks.
const FEATURES: usize = 1 << 15;

/// A matrix that does not say that it is in memory.
struct Stream(Matrix);

impl Signals<f32> for Stream {
    fn rows(&self) -> usize {
        self.0.rows()
    }

    fn columns(&self) -> usize {
        self.0.columns()
    }

    fn read(&self, first: usize, out: &mut [f32]) -> Result<()> {
        self.0.read(first, out)
    }
}

fn joined(encoder: &Encoder, signals: &Stream, nan: Nan) -> Result<SparseCodes> {
    let (mut all, mut blocks) = (SparseCodes::new(8), 0);
    encoder.encode_into(signals, nan, &mut Silent, |first, block| {
        assert_eq!(first, all.rows());
        all.append(&block);
        blocks += 1;
        Ok::<(), Error>(())
    })?;
    assert!(blocks > 1);
    Ok(all)
}

#[test]
fn blocks_get_the_codes_of_the_whole_and_errors_count_all_rows() {
    let dictionary = Dictionary::random(8, FEATURES, 0).unwrap();
    let mut signals = Stream(random::gaussian(257, FEATURES, &mut random::stream(1, 0)));
    let coders: [AnyCoder; 4] = [
        Omp::nonzeros(3).into(),
        ElasticNet::new(0.5).into(),
        Fista::new(0.5).into(),
        LeastSquares::new().into(),
    ];
    for coder in coders {
        let encoder = coder.prepare(&dictionary).unwrap();
        let whole = encoder.encode(&signals.0).unwrap();
        assert!(joined(&encoder, &signals, Nan::Refused).unwrap() == whole.codes, "{coder:?}");
    }

    signals.0.row_mut(250)[3] = f32::NAN;
    let encoder = Omp::nonzeros(1).prepare(&dictionary).unwrap();
    let refusal = joined(&encoder, &signals, Nan::Refused);
    assert!(matches!(refusal, Err(Error::NotFinite { row: 250, column: 3, .. })));
    let observed: Vec<bool> = signals.0.values().iter().map(|x| !x.is_nan()).collect();
    let whole = encoder.encode_masked(&signals.0, &observed).unwrap();
    assert!(joined(&encoder, &signals, Nan::Missing).unwrap() == whole.codes);
}
