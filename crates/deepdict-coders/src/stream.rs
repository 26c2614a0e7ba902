//! Codes signals that need not fit in memory, a block at a time.

use crate::batch::Place;
use crate::encoder::not_nan;
use crate::{AnyCoder, Coder, Encoded, Encoder};
use deepdict_core::{Error, Progress, Real, Signals};

/// About what a block's signals and codes take.
const BLOCK_BYTES: usize = 1 << 25;
/// Products of a signal's and an atom's values between reports of progress: about a second's work.
const BLOCK_PRODUCTS: usize = 1 << 34;
/// Enough tiles for every thread.
const FEWEST_BLOCK_ROWS: usize = 4096;
/// More would only touch fresh memory, which for short signals takes longer than coding them.
const MOST_BLOCK_ROWS: usize = 16_384;

/// What NaN in a signal means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nan {
    /// An error.
    Refused,
    /// A missing value, as in [`Encoder::encode_masked`].
    Missing,
}

impl<T: Real> Encoder<T> {
    /// Passes `take` the codes of consecutive blocks of signals, each with the number of its first
    /// row. Memory does not grow with the signals, and the next block is read meanwhile.
    ///
    /// ```
    /// use deepdict_coders::{Coder, Dictionary, Error, Nan, Omp, Silent, random};
    ///
    /// let encoder = Omp::nonzeros(2).prepare(&Dictionary::<f32>::random(64, 16, 0)?)?;
    /// let signals = random::gaussian(100, 16, &mut random::stream(1, 0));
    /// let mut nonzeros = 0;
    /// encoder.encode_into(&signals, Nan::Refused, &mut Silent, |_, codes| {
    ///     nonzeros += codes.values().len();
    ///     Ok::<(), Error>(())
    /// })?;
    /// assert_eq!(nonzeros, 200);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn encode_into<E: From<Error>>(
        &self,
        signals: &dyn Signals<T>,
        nan: Nan,
        progress: &mut dyn Progress,
        mut take: impl FnMut(usize, Encoded<T>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.encode_blocks(signals, nan, progress, |first, _, codes| take(first, codes))
    }

    /// Like [`Self::encode_into`], but `take` also gets the signals of each block.
    pub fn encode_blocks<E: From<Error>>(
        &self,
        signals: &dyn Signals<T>,
        nan: Nan,
        progress: &mut dyn Progress,
        mut take: impl FnMut(usize, crate::View<T>, Encoded<T>) -> Result<(), E>,
    ) -> Result<(), E> {
        let among = signals.rows();
        if among == 0 {
            return Err(Error::Empty { what: "signals" }.into());
        }
        // Even blocks, because a few rows left over would be multiplied with other rounding.
        let size = among.div_ceil(among.div_ceil(self.block_rows()));
        signals.in_blocks(0..among, size, |first, block| {
            let observed = (nan == Nan::Missing).then(|| not_nan(block));
            take(first, block, self.run(block, observed.as_deref(), Place { first, among })?)?;
            Ok(progress.report("coding", first + block.rows(), among, None)?)
        })
    }

    fn block_rows(&self) -> usize {
        let (atoms, features) = (self.atoms, self.features);
        let dense =
            self.coder.penalty().l2 > 0.0 || matches!(self.coder, AnyCoder::LeastSquares(_));
        let most_nonzeros = if dense { atoms } else { atoms.min(features) };
        let fitting = BLOCK_BYTES / size_of::<T>() / (features + most_nonzeros);
        (BLOCK_PRODUCTS / (atoms * features))
            .clamp(FEWEST_BLOCK_ROWS, MOST_BLOCK_ROWS)
            .min(fitting.max(64))
    }
}
