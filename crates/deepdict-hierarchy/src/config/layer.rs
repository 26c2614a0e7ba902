//! A layer as a config gives it, and the defaults that complete it.

use super::axes::{Axes, WindowKeys};
use crate::greedy::takes;
use crate::{CoderKind, GreedyLayer, LearnerKind, Normalise, StartKind};
use deepdict_core::{Result, Span, check};
use deepdict_network::{Kind, Layer};
use serde::{Deserialize, Serialize};

const DEFAULT_SAMPLES: usize = 60_000;

macro_rules! layer_config {
    ($($key:ident: $kind:ty,)*) => {
        /// A [`Layer`] or a [`GreedyLayer`] whose settings may be left out.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        #[allow(missing_docs, reason = "the fields are those of `Layer` and `GreedyLayer`")]
        pub struct LayerConfig {
            $(pub $key: Option<$kind>,)*
        }

        impl LayerConfig {
            /// These settings, and those of `shared` where there are none.
            pub(crate) fn or(&self, shared: &Self) -> Self {
                Self { $($key: self.$key.or(shared.$key),)* }
            }

            /// The keys that are set.
            pub(super) fn keys(&self) -> impl Iterator<Item = &'static str> + use<> {
                [$(self.$key.map(|_| stringify!($key)),)*].into_iter().flatten()
            }
        }
    };
}

layer_config! {
    atoms: usize,
    window: Span,
    stride: Span,
    padding: Span,
    l1: f64,
    l2: f64,
    kind: Kind,
    max_nonzeros: usize,
    batch_norm: bool,
    centre: bool,
    samples: usize,
    start: StartKind,
    learner: LearnerKind,
    iterations: usize,
    nonnegative_atoms: bool,
    coder: CoderKind,
    nonzeros: usize,
    nonnegative: bool,
    whiten: f64,
    pool: Span,
    pool_stride: Span,
    pool_padding: Span,
    power: f64,
    normalise: Normalise,
}

impl LayerConfig {
    fn given_atoms(&self) -> Result<usize> {
        check::that(self.atoms.is_some(), "atoms", "missing", "given")?;
        Ok(self.atoms.unwrap_or(0))
    }

    pub(super) fn supervised(&self, default_window: usize, axes: Axes) -> Result<Layer> {
        let default = match axes {
            // A series may be shorter than the default.
            Axes::Of(shape) if shape.positions() < default_window => 1,
            _ => default_window,
        };
        let size = self.window.unwrap_or(default.into());
        let window =
            axes.window(WindowKeys { size, stride: self.stride, padding: self.padding })?;
        let base = Layer::sliding(self.given_atoms()?, window);
        Ok(Layer {
            kind: self.kind.unwrap_or(base.kind),
            l1: self.l1.unwrap_or(base.l1),
            l2: self.l2.unwrap_or(base.l2),
            max_nonzeros: self.max_nonzeros,
            batch_norm: self.batch_norm.unwrap_or(base.batch_norm),
            ..base
        })
    }

    pub(super) fn greedy(&self, axes: Axes) -> Result<GreedyLayer> {
        let (coder, learner) = (self.coder.unwrap_or_default(), self.learner.unwrap_or_default());
        let takes = |key| takes(coder, key);
        let counted = self.nonzeros.is_some() || !takes("nonzeros");
        check::that(counted, "nonzeros", "missing", "given for pursuit")?;
        // Windows, stride and penalties default as in a supervised layer.
        let base = self.supervised(1, axes)?;
        let nonnegative = takes("nonnegative") && self.nonnegative.unwrap_or(false);
        let sparse_windows = self.window.is_some() && coder != CoderKind::LeastSquares;
        let nonnegative_atoms = self.nonnegative_atoms.unwrap_or(false);
        let start = match nonnegative || nonnegative_atoms || sparse_windows {
            true => StartKind::Samples,
            false => StartKind::SingularVectors,
        };
        let default_iterations = if learner == LearnerKind::Online { 100 } else { 10 };
        let (stride, padding) = (self.pool_stride, self.pool_padding);
        let pool = self.pool.filter(|_| self.window.is_some());
        let pool = pool.map(|size| WindowKeys { size, stride, padding });
        Ok(GreedyLayer {
            atoms: base.atoms,
            window: self.window.map(|_| base.sliding_window()),
            centre: self.centre.unwrap_or(false),
            samples: self.samples.unwrap_or(DEFAULT_SAMPLES),
            start: self.start.unwrap_or(start),
            learner,
            iterations: self.iterations.unwrap_or(default_iterations),
            nonnegative_atoms,
            coder,
            nonzeros: self.nonzeros.filter(|_| takes("nonzeros")).unwrap_or(0),
            l1: if takes("l1") { base.l1 } else { 0.0 },
            l2: if takes("l1") { base.l2 } else { self.l2.filter(|_| takes("l2")).unwrap_or(0.0) },
            nonnegative,
            whiten: self.whiten.unwrap_or(0.0),
            pool: pool.map(|keys| axes.pool(keys)).transpose()?,
            power: self.power.unwrap_or(1.0),
            normalise: self.normalise.unwrap_or_default(),
        })
    }
}
