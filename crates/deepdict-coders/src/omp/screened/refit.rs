//! Adds picked atoms to a pursuit, in full precision.

use super::frame::Frame;
use crate::atoms::Atoms;
use crate::dots::Dots;
use crate::omp::pursuit::Pursuit;
use crate::scan::WIDEST;
use deepdict_core::simd::{self, Kernel, Lanes};
use deepdict_core::{Matrix, Real};

pub(super) struct Refit<T> {
    frame: Frame<T>,
    /// The atoms being added, at unit length.
    added: Matrix<T>,
    /// Their products with the signal, the chosen atoms and themselves.
    products: Vec<[T; WIDEST]>,
}

impl<T: Real> Refit<T> {
    pub fn new(features: usize) -> Self {
        let added = Matrix::zeros(WIDEST, features);
        Self { frame: Frame::default(), added, products: Vec::new() }
    }

    /// Adds those of the `picks` that lower the error, and says whether the pursuit wants more.
    pub fn extend(
        &mut self,
        pursuit: &mut Pursuit<T>,
        picks: &mut Vec<u32>,
        atoms: &Atoms<T>,
        signal: &[T],
    ) -> bool {
        while !picks.is_empty() {
            let some = &picks[..picks.len().min(WIDEST)];
            self.measure(pursuit, some, atoms, signal);
            let Some(taken) = T::dispatch(Add { refit: self, pursuit, picks: some }) else {
                return false;
            };
            picks.drain(..taken);
            if std::mem::take(&mut pursuit.restarted) {
                picks.splice(..0, pursuit.kept().iter().copied());
            }
        }
        true
    }

    /// The frame of up to [`WIDEST`] atoms.
    pub fn measure(
        &mut self,
        pursuit: &Pursuit<T>,
        picks: &[u32],
        atoms: &Atoms<T>,
        signal: &[T],
    ) -> &Frame<T> {
        let chosen = pursuit.atoms();
        for (at, &atom) in picks.iter().enumerate() {
            if let Some(&next) = picks.get(at + 1) {
                simd::prefetch_all(atoms.given.atoms().row(next as usize));
            }
            atoms.write(atom as usize, self.added.row_mut(at), None);
        }
        let added = self.added.view().slice(0..picks.len());
        let row = |at: usize| match at.checked_sub(1) {
            None => signal,
            Some(at) if at < chosen.len() => atoms.given.atoms().row(chosen[at] as usize),
            Some(at) => added.row(at - chosen.len()),
        };
        self.products.clear();
        self.products.resize(1 + chosen.len() + picks.len(), [T::zero(); WIDEST]);
        let out = self.products.as_flattened_mut();
        T::dispatch(Dots { atom: row, rows: added, out, stride: WIDEST });
        for (products, &atom) in self.products[1..].iter_mut().zip(chosen) {
            let scale = T::of(atoms.scales[atom as usize]);
            *products = products.map(|product| product * scale);
        }
        T::dispatch(Project { refit: self, pursuit });
        &self.frame
    }
}

/// Starts the frame, and adds the directions of the chosen atoms to it.
struct Project<'a, T> {
    refit: &'a mut Refit<T>,
    pursuit: &'a Pursuit<T>,
}

impl<T: Real> Kernel<T> for Project<'_, T> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) {
        let Refit { frame, products, .. } = self.refit;
        frame.start(&products[0], products.len());
        for step in 0..self.pursuit.len() {
            let (factor, coordinate) = self.pursuit.step(step);
            frame.add(lanes, &products[1 + step], factor, coordinate);
        }
    }
}

/// Gives the number of picks that it has dealt with, unless the pursuit has ended.
struct Add<'a, T> {
    refit: &'a mut Refit<T>,
    pursuit: &'a mut Pursuit<T>,
    picks: &'a [u32],
}

impl<T: Real> Kernel<T> for Add<'_, T> {
    type Output = Option<usize>;

    #[inline(always)]
    fn run<L: Lanes<T>>(self, lanes: L) -> Option<usize> {
        let Self { refit: Refit { frame, products, .. }, pursuit, picks } = self;
        let of_picks = &products[1 + pursuit.len()..];
        for (lane, (&atom, products)) in picks.iter().zip(of_picks).enumerate() {
            let (correlation, pivot) = (frame.correlations[lane], frame.squares[lane]);
            if !pursuit.would_take(correlation, pivot) {
                continue;
            }
            pursuit.factor.extend(frame.components(lane));
            if pursuit.add(atom as usize, correlation, pivot).is_none() {
                return pursuit.restarted.then_some(lane + 1);
            }
            let (factor, coordinate) = pursuit.step(pursuit.len() - 1);
            frame.add(lanes, products, factor, coordinate);
        }
        Some(picks.len())
    }
}
