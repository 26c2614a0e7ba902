//! What a dictionary's atoms are like, and how signals use them.

use super::centre::centred;
use super::encode::name_file;
use super::{Atoms, Nearest, Quality, TopRows, check_apart, nearest_atoms};
use crate::support::timed;
use crate::{Account, AnyCoder, Coder, Coverage, Error, Files, Progress, Real, Result, output};
use deepdict_coders::Nan;
use deepdict_core::{check, files};
use deepdict_data::{Recipe, Rows, Shards};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// More rows for an atom than anyone reads. Each that comes in shifts the others.
const MOST_TOP: usize = 1000;

/// Describes each atom of a dictionary's file, in memory that does not grow with the signals.
#[derive(Clone, Debug)]
pub struct Inspect {
    dictionary: PathBuf,
    data: Option<(Files, AnyCoder)>,
    top: usize,
    missing: bool,
    output: Option<PathBuf>,
}

/// What [`Inspect::run`] found.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Inspection {
    /// The length of an atom.
    pub features: usize,
    /// Whether the file holds a mean, which is taken from signals.
    pub centred: bool,
    /// Each atom's nearest other atom.
    pub nearest: Vec<Option<Nearest>>,
    /// How the signals use the atoms, if there are any.
    pub usage: Option<Usage>,
    /// Spent computing.
    pub seconds: f64,
}

/// How signals use a dictionary's atoms.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Usage {
    /// What was read.
    pub account: Account,
    /// How well the codes stand for the signals.
    pub quality: Quality,
    /// For each atom, the share of the signals that use it.
    pub frequencies: Vec<f64>,
    /// The signals that use each atom most.
    pub top: TopRows,
}

impl Inspect {
    /// The default of [`Self::top`].
    pub const DEFAULT_TOP: usize = 5;

    /// Whether `path` is for this call, and not for [`Model::load`](crate::Model::load).
    pub fn suits(path: &Path) -> bool {
        let named = |kinds| output::extension(path, kinds).is_ok();
        !deepdict_hierarchy::is_model_file(path).unwrap_or(false)
            && (named(&["npy", "npz", "csv", "tsv"])
                || Shards::suits(path) && Shards::open(path).is_ok())
    }

    /// Describes a file with one atom in each row.
    pub fn new(dictionary: impl Into<PathBuf>) -> Self {
        let (dictionary, top) = (dictionary.into(), Self::DEFAULT_TOP);
        Self { dictionary, data: None, top, missing: false, output: None }
    }

    /// Also codes these signals, as [`Encode`](super::Encode) does.
    pub fn data(self, signals: Files, coder: impl Coder) -> Self {
        Self { data: Some((signals, coder.into())), ..self }
    }

    /// Sets how many signals are kept for each atom, from 1 to 1,000.
    pub fn top(self, top: usize) -> Self {
        Self { top, ..self }
    }

    /// Whether NaN, and a table's empty cells, are missing values and not errors.
    pub fn missing(self, missing: bool) -> Self {
        Self { missing, ..self }
    }

    /// Also writes a `.csv` file with a line for each atom.
    pub fn output(self, output: Option<PathBuf>) -> Self {
        Self { output, ..self }
    }

    /// Reads the files, and describes the atoms.
    pub fn run(&self, progress: &mut dyn Progress) -> Result<Inspection> {
        check::count("the number of top rows", self.top, MOST_TOP)?;
        let mut inputs = vec![self.dictionary.as_path()];
        if let Some((signals, coder)) = &self.data {
            coder.validate()?;
            check_apart(signals, &inputs)?;
            inputs.extend(signals.paths());
        }
        if let Some(path) = &self.output {
            output::extension(path, &["csv"])?;
            output::check(path, &inputs)?;
        }
        let atoms = Atoms::open(&self.dictionary, Recipe::default(), progress)?;
        let rows =
            self.data.as_ref().map(|(files, _)| atoms.signals(files, self.missing, progress));
        let rows = rows.transpose()?;
        let double = atoms.rows.is_double() || rows.as_ref().is_some_and(Rows::is_double);
        let run = if double { Self::run_in::<f64> } else { Self::run_in::<f32> };
        let found = run(self, atoms, rows, progress)?;
        if let Some(path) = &self.output {
            files::replace(path, |out| found.write(out, self.top)).map_err(Error::io(path))?;
        }
        Ok(found)
    }

    fn run_in<T: Real>(
        &self,
        atoms: Atoms,
        rows: Option<Rows>,
        progress: &mut dyn Progress,
    ) -> Result<Inspection> {
        let ((dictionary, mean), mut usage, mut coding) = (atoms.load::<T>()?, None, 0.0);
        let (features, is_centred) = (dictionary.features(), mean.is_some());
        if let Some(((files, coder), rows)) = self.data.as_ref().zip(rows) {
            let (account, signals) =
                (rows.account(), centred(rows.stream(files.memory_limit())?, mean));
            let mut coverage = Coverage::new(&dictionary);
            let mut top = TopRows::new(dictionary.size(), self.top);
            let nan = if self.missing { Nan::Missing } else { Nan::Refused };
            let (done, seconds) = timed(|| {
                coder.prepare(&dictionary)?.encode_blocks(
                    &*signals,
                    nan,
                    progress,
                    |_, block, codes| {
                        coverage.add(block, &codes)?;
                        top.add(&codes)
                    },
                )
            });
            done.map_err(|error| name_file(files, error))?;
            let share = |&uses: &usize| uses as f64 / signals.rows() as f64;
            let frequencies = coverage.uses().iter().map(share).collect();
            usage = Some(Usage { account, quality: Quality::from(&coverage), frequencies, top });
            coding = seconds;
        }
        let (nearest, seconds) = timed(|| nearest_atoms(&dictionary, progress));
        Ok(Inspection {
            features,
            centred: is_centred,
            nearest: nearest?,
            usage,
            seconds: coding + seconds,
        })
    }
}

impl Inspection {
    fn write(&self, out: &mut impl Write, top: usize) -> io::Result<()> {
        write!(out, "atom,nearest,cosine")?;
        if self.usage.is_some() {
            write!(out, ",frequency")?;
            (1..=top).try_for_each(|place| write!(out, ",row_{place},code_{place}"))?;
        }
        for (atom, nearest) in self.nearest.iter().enumerate() {
            match nearest {
                Some(nearest) => write!(out, "\n{atom},{},{:.6}", nearest.atom, nearest.cosine)?,
                None => write!(out, "\n{atom},,")?,
            }
            let Some(usage) = &self.usage else { continue };
            write!(out, ",{}", usage.frequencies[atom])?;
            (0..top).try_for_each(|place| match usage.top.of(atom).get(place) {
                Some(it) => write!(out, ",{},{:.6e}", it.row, it.code),
                None => write!(out, ",,"),
            })?;
        }
        writeln!(out)
    }
}
