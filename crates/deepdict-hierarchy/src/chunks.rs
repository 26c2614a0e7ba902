//! Reading samples a few at a time.

use crate::Result;
use deepdict_core::{Matrix, Progress, Source, View};
use rayon::prelude::*;

/// Passes `take` all samples in order, `chunk` rows at a time, and reports those finished.
pub(crate) fn in_chunks(
    source: &dyn Source,
    chunk: usize,
    task: &str,
    progress: &mut dyn Progress,
    take: &mut dyn FnMut(View) -> Result<()>,
) -> Result<()> {
    let (count, size) = (source.count(), source.shape().size());
    let mut buffer = Matrix::try_zeros("a chunk of samples", chunk.min(count), size)?;
    for start in (0..count).step_by(chunk) {
        let end = count.min(start + chunk);
        let rows = buffer.values_mut().par_chunks_mut(size).zip(start..end);
        rows.try_for_each(|(out, index)| source.read(index, out))?;
        take(buffer.view().slice(0..end - start))?;
        progress.report(task, end, count, None)?;
    }
    Ok(())
}
