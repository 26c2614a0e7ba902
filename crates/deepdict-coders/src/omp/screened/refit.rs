//! Adds picked atoms to a pursuit, in full precision.

use crate::atoms::Atoms;
use crate::dots::Dots;
use crate::omp::frame::Frame;
use crate::omp::pursuit::Pursuit;
use crate::scan::{WIDEST, combine};
use deepdict_core::simd::{self, Aligned, Kernel, Lanes};
use deepdict_core::{Real, Result, View};

/// A signal's pursuit, with its own copy of what each refit reads.
pub(super) struct Fit<T> {
    pub pursuit: Pursuit<T>,
    /// The signal, the chosen atoms at unit length, and then any picks, padded to whole vectors.
    rows: Aligned<T>,
    span: usize,
}

impl<T: Real> Fit<T> {
    pub fn new(features: usize) -> Self {
        let span = features.next_multiple_of(WIDEST);
        Self { pursuit: Pursuit::default(), rows: simd::zeros(span), span }
    }

    pub fn set_signal(&mut self, signal: &[T]) {
        self.rows[..signal.len()].copy_from_slice(signal);
    }

    /// The signal and the chosen atoms.
    pub fn rows(&self) -> &[T] {
        &self.rows[..(1 + self.pursuit.len()) * self.span]
    }

    /// Writes the sum of [`Self::rows`] with these weights.
    pub fn combine(&self, weights: &[T], out: &mut Aligned<T>) {
        struct Combine<'a, T>(&'a mut [T], &'a [T], &'a [T]);
        impl<T: Real> Kernel<T> for Combine<'_, T> {
            type Output = ();

            #[inline(always)]
            fn run<L: Lanes<T>>(self, lanes: L) {
                let Self(out, weights, rows) = self;
                combine(lanes, out, weights, rows, out.len());
            }
        }
        out.resize(self.span, T::zero());
        T::dispatch(Combine(out, weights, self.rows()));
    }
}

#[derive(Default)]
pub(super) struct Refit<T: Real> {
    frame: Frame<T>,
    /// The products of each of a fit's rows with its picks.
    products: Vec<[T; WIDEST]>,
}

impl<T: Real> Refit<T> {
    /// Adds those of the `picks` that lower the error, and says whether the pursuit wants more.
    pub fn extend(
        &mut self,
        fit: &mut Fit<T>,
        picks: &mut Vec<u32>,
        atoms: &Atoms<T>,
    ) -> Result<bool> {
        while !picks.is_empty() {
            let some = &picks[..picks.len().min(WIDEST)];
            self.measure(fit, some, atoms)?;
            let Some(taken) = T::dispatch(Add { refit: self, fit, picks: some }) else {
                return Ok(false);
            };
            picks.drain(..taken);
            if std::mem::take(&mut fit.pursuit.restarted) {
                picks.splice(..0, fit.pursuit.kept().iter().copied());
            }
        }
        Ok(true)
    }

    /// The frame of up to [`WIDEST`] atoms.
    pub fn measure(
        &mut self,
        fit: &mut Fit<T>,
        picks: &[u32],
        atoms: &Atoms<T>,
    ) -> Result<&Frame<T>> {
        let (first, span) = (1 + fit.pursuit.len(), fit.span);
        let count = first + picks.len();
        fit.rows.resize(fit.rows.len().max(count * span), T::zero());
        for (at, &atom) in picks.iter().enumerate() {
            if let Some(&next) = picks.get(at + 1) {
                simd::prefetch_all(atoms.given.atoms().row(next as usize));
            }
            atoms.write(atom as usize, &mut fit.rows[(first + at) * span..][..span], None);
        }
        let all = View::new(count, span, &fit.rows[..count * span])?;
        self.products.clear();
        self.products.resize(count, [T::zero(); WIDEST]);
        let out = self.products.as_flattened_mut();
        T::dispatch(Dots { atoms: all, rows: all.slice(first..count), out, stride: WIDEST });
        T::dispatch(Project { refit: self, pursuit: &fit.pursuit });
        Ok(&self.frame)
    }
}

/// Starts the frame, and adds the directions of the chosen atoms to it.
struct Project<'a, T: Real> {
    refit: &'a mut Refit<T>,
    pursuit: &'a Pursuit<T>,
}

impl<T: Real> Kernel<T> for Project<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) {
        let Refit { frame, products } = self.refit;
        frame.start(&products[0], products.len());
        for step in 0..self.pursuit.len() {
            let (factor, coordinate) = self.pursuit.step(step);
            frame.add(lanes, &products[1 + step], factor, coordinate);
        }
    }
}

/// Gives the number of picks that it has dealt with, unless the pursuit has ended.
struct Add<'a, T: Real> {
    refit: &'a mut Refit<T>,
    fit: &'a mut Fit<T>,
    picks: &'a [u32],
}

impl<T: Real> Kernel<T> for Add<'_, T> {
    type Output = Option<usize>;

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) -> Option<usize> {
        let Self { refit: Refit { frame, products }, fit: Fit { pursuit, rows, span }, picks } =
            self;
        let first = 1 + pursuit.len();
        for (lane, &atom) in picks.iter().enumerate() {
            let (correlation, pivot) = (frame.correlations[lane], frame.squares[lane]);
            if !pursuit.would_take(correlation, pivot) {
                continue;
            }
            pursuit.factor.extend(frame.components(lane));
            if pursuit.add(atom as usize, correlation, pivot).is_none() {
                return pursuit.restarted.then_some(lane + 1);
            }
            let (row, place) = (first + lane, pursuit.len());
            if place < row {
                rows.copy_within(row * *span..(row + 1) * *span, place * *span);
            }
            let (factor, coordinate) = pursuit.step(place - 1);
            frame.add(lanes, &products[row], factor, coordinate);
        }
        Some(picks.len())
    }
}
