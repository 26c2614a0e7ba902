//! A learned layer, prepared for coding.

use super::{Fitted, summarise};
use deepdict_coders::{Coder, CoderKind, Encoder, Gram};
use deepdict_core::{Error, Matrix, Result, View, Window, linalg};
use deepdict_network::{Kind, Layer, WindowCoder};

/// Values in the windows that are gathered at a time.
const GATHERED_VALUES: usize = 1 << 17;
/// Above this, an identity matrix of a window's size is not worth building.
const MOST_FILTER_FEATURES: usize = 2048;

pub(super) struct Stage<'a> {
    fitted: &'a Fitted,
    route: Route,
}

enum Route {
    /// Each input is one signal.
    Whole(Encoder),
    /// Windows are copied out, a block at a time, for any coder.
    Gathered(Encoder, Window),
    /// Windows are coded where they lie.
    Sliding(Box<WindowCoder>),
}

impl<'a> Stage<'a> {
    pub fn new(fitted: &'a Fitted, tolerance: f64) -> Result<Self> {
        let (layer, dictionary) = (fitted.plan.layer, &fitted.dictionary);
        let encoder = layer.coder()?.prepare(dictionary)?.gram(Gram::Always);
        let Some(window) = layer.window else {
            return Ok(Self { fitted, route: Route::Whole(encoder) });
        };
        let base = Layer::sliding(layer.atoms, window);
        let sliding = |layer, atoms: View| {
            let coder = WindowCoder::new(&layer, atoms, fitted.plan.input, tolerance)?;
            Ok::<_, Error>(Route::Sliding(Box::new(coder)))
        };
        let features = dictionary.features();
        let route = match layer.coder {
            CoderKind::ElasticNet if layer.nonnegative && layer.l2 > 0.0 => {
                sliding(Layer { l1: layer.l1, l2: layer.l2, ..base }, dictionary.atoms())?
            }
            // These codes are linear, so the codes of the identity are a bank of filters.
            CoderKind::LeastSquares if features <= MOST_FILTER_FEATURES => {
                let identity = Matrix::from_fn(features, features, |i, j| f32::from(i == j));
                let filters = encode(&encoder, identity.view())?.view().transposed();
                sliding(Layer { kind: Kind::Convolution, ..base }, filters.view())?
            }
            _ => Route::Gathered(encoder, window),
        };
        Ok(Self { fitted, route })
    }

    /// One row of codes for each input. Centred atoms cannot see a window's mean, so it stays in.
    pub fn codes(&self, inputs: View) -> Result<Matrix> {
        match &self.route {
            Route::Whole(encoder) if self.fitted.mean.is_empty() => encode(encoder, inputs),
            Route::Whole(encoder) => {
                let mut centred = inputs.cast();
                subtract(&mut centred, &self.fitted.mean);
                encode(encoder, centred.view())
            }
            Route::Gathered(encoder, window) => self.gathered(encoder, *window, inputs),
            Route::Sliding(coder) => coder.encode(inputs),
        }
    }

    /// What the next layer sees.
    pub fn output(&self, inputs: View) -> Result<Matrix> {
        Ok(summarise::summarise(self.fitted, self.codes(inputs)?))
    }

    fn gathered(&self, encoder: &Encoder, window: Window, images: View) -> Result<Matrix> {
        let plan = &self.fitted.plan;
        let (features, grid) = (plan.atom.size(), plan.codes);
        let (sites, block) = (images.rows() * grid.positions(), GATHERED_VALUES.div_ceil(features));
        let mut codes = Vec::with_capacity(sites * grid.channels);
        for first in (0..sites).step_by(block) {
            let windows =
                window.extract_some(images, plan.input, first..sites.min(first + block))?;
            codes.extend_from_slice(encode(encoder, windows.view())?.values());
        }
        Matrix::new(images.rows(), grid.size(), codes)
    }
}

/// Dense codes. Unconverged ones would pass their errors to every later layer, so they are refused.
pub(super) fn encode(encoder: &Encoder, signals: View) -> Result<Matrix> {
    let encoded = encoder.encode(signals)?;
    if !encoded.unconverged.is_empty() {
        return Err(Error::Numerical("the coder did not converge; raise l1 or l2".into()));
    }
    Ok(encoded.to_dense())
}

pub(super) fn subtract(rows: &mut Matrix, mean: &[f32]) {
    (0..rows.rows()).for_each(|row| linalg::add_scaled(rows.row_mut(row), -1.0, mean));
}
