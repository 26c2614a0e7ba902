//! Writes a matrix that comes a few rows at a time.

use super::npy_writer::{Csr, start_matrix};
use crate::error::{At, Result};
use deepdict_core::files::{self, Draft};
use deepdict_core::{Real, SparseCodes, View, check};
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use tempfile::SpooledTempFile;

/// Values that are spread out and written together.
const PIECE_VALUES: usize = 1 << 16;

/// Writes a matrix of any size in constant memory. The old file stays until [`Self::finish`].
///
/// ```no_run
/// use deepdict_data::{Matrix, RowWriter};
///
/// let mut writer = RowWriter::<f32>::sparse("codes.npz", 1000)?;
/// for _ in 0..10 {
///     writer.push(Matrix::zeros(100, 64).view())?;
/// }
/// writer.finish()?;
/// # Ok::<(), deepdict_data::Error>(())
/// ```
#[derive(Debug)]
pub struct RowWriter<T = f32> {
    path: PathBuf,
    draft: Draft,
    /// A sparse matrix's indices, offsets and values. Their lengths must be written before them.
    spools: Option<[SpooledTempFile; 3]>,
    rows: usize,
    done: usize,
    columns: Option<usize>,
    nonzeros: usize,
    precision: PhantomData<T>,
}

impl<T: Real> RowWriter<T> {
    /// Starts a `.npy` file of this many `rows`, or a `.safetensors` file if the name ends so.
    pub fn dense(path: impl AsRef<Path>, rows: usize) -> Result<Self> {
        let path = path.as_ref().to_owned();
        check::that(rows > 0, "the number of rows", rows, "at least 1")?;
        let (draft, precision) = (Draft::new(&path).at(&path)?, PhantomData);
        Ok(Self { path, draft, spools: None, rows, done: 0, columns: None, nonzeros: 0, precision })
    }

    /// Starts an `.npz` file of this many `rows`, for `scipy.sparse.load_npz`.
    pub fn sparse(path: impl AsRef<Path>, rows: usize) -> Result<Self> {
        let mut spools = [(); 3].map(|()| files::spool(path.as_ref()));
        spools[1].write_all(&0i64.to_ne_bytes()).at(path.as_ref())?;
        Ok(Self { spools: Some(spools), ..Self::dense(path, rows)? })
    }

    /// Adds the next rows.
    pub fn push(&mut self, rows: View<T>) -> Result<()> {
        if self.spools.is_some() {
            return self.push_sparse(&SparseCodes::from_dense(rows));
        }
        self.expect(rows.rows(), rows.columns())?;
        self.draft.file().write_all(bytemuck::cast_slice(rows.values())).at(&self.path)
    }

    /// Adds the next rows.
    pub fn push_sparse(&mut self, codes: &SparseCodes<T>) -> Result<()> {
        self.expect(codes.rows(), codes.columns())?;
        let Some(spools) = &mut self.spools else { return self.spread(codes).at(&self.path) };
        let ends = codes.offsets()[1..].iter().map(|end| (self.nonzeros + end) as i64);
        let ends: Vec<i64> = ends.collect();
        self.nonzeros += codes.values().len();
        let parts = Csr::bytes(codes, &ends);
        spools
            .iter_mut()
            .zip(parts)
            .try_for_each(|(spool, part)| spool.write_all(part))
            .at(&self.path)
    }

    /// Puts the file in place. It fails unless all the rows have come.
    pub fn finish(self) -> Result<()> {
        let Self { path, draft, rows, nonzeros, .. } = self;
        check::size("rows", rows, self.done)?;
        if let Some(mut spools) = self.spools {
            spools.iter_mut().try_for_each(Seek::rewind).at(&path)?;
            let buffered =
                |spool| Box::new(BufReader::with_capacity(1 << 18, spool)) as Box<dyn BufRead>;
            let shape = [rows, self.columns.unwrap_or(0)];
            let csr = Csr { shape, nonzeros, parts: spools.map(buffered) };
            csr.write::<T>(&mut draft.file()).at(&path)?;
        }
        draft.commit().at(&path)
    }

    fn expect(&mut self, rows: usize, columns: usize) -> Result<()> {
        if self.columns.is_none() {
            check::count("the values in a row", columns, i32::MAX as usize)?;
            if self.spools.is_none() {
                let shape = [self.rows, columns];
                start_matrix::<T>(&mut self.draft.file(), shape, &self.path).at(&self.path)?;
            }
        }
        check::size("values in a row", *self.columns.get_or_insert(columns), columns)?;
        self.done += rows;
        Ok(())
    }

    fn spread(&self, codes: &SparseCodes<T>) -> io::Result<()> {
        let (step, mut piece) = (PIECE_VALUES.div_ceil(codes.columns()), Vec::new());
        for first in (0..codes.rows()).step_by(step) {
            piece.clear();
            piece.resize(step.min(codes.rows() - first) * codes.columns(), T::zero());
            for (row, dense) in (first..).zip(piece.chunks_exact_mut(codes.columns())) {
                let (atoms, values) = codes.row(row);
                atoms.iter().zip(values).for_each(|(&atom, &value)| dense[atom as usize] = value);
            }
            self.draft.file().write_all(bytemuck::cast_slice(&piece))?;
        }
        Ok(())
    }
}

/// Writes a `.npy` matrix with this many `rows`, which `produce` hands over a few at a time.
pub fn write_rows(
    path: impl AsRef<Path>,
    rows: usize,
    produce: impl FnOnce(&mut dyn FnMut(View) -> io::Result<()>) -> io::Result<()>,
) -> Result<()> {
    let mut writer = RowWriter::dense(&path, rows)?;
    produce(&mut |block| writer.push(block).map_err(io::Error::other)).at(path.as_ref())?;
    writer.finish()
}
