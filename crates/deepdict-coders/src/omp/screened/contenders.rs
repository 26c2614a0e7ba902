//! Lists every atom that could be a signal's best, whatever rounding to bytes has hidden.
//!
//! An atom `d` scores `(r·d)²`, or under [`Rule::ErrorReduction`] `(r·d)² / (1 − ‖Qd‖²)`, where `r` is
//! the unit residual and the rows of `Q` are the chosen atoms' orthonormal directions. If rounding
//! moves `d` by `e`, and `r` or `Q` by `f`, it moves `r·d` or `‖Qd‖` by at most `e + f·(1 + e)`. An atom
//! contends unless its highest possible score is below another's lowest.

use crate::bytes::{ByteRows, Panels, Sink};
use crate::omp::Rule;
use crate::scan::{WIDEST, ones};
use deepdict_core::simd::int8::{self, ByteKernel, ByteLanes};
use deepdict_core::simd::{self, Aligned};

/// Covers the rounding of `f32` itself, in a product of unit rows.
const ROUNDING: f32 = 1e-4;

pub(super) struct Contenders {
    panels: Panels,
    spans: Spans,
    /// Each signal's contenders, with their highest possible scores.
    pub lists: Vec<Vec<(f32, u32)>>,
}

/// What is known of `‖Qd‖`. Values for the signals lie in lanes.
struct Spans {
    /// Vectors of signals × atoms × lanes, of `‖Qd‖²`; empty if the rule has no use for it.
    squares: Aligned<f32>,
    atoms: usize,
    /// The steps of the newest directions.
    steps: Vec<f32>,
    /// Bounds on how far rounding has moved `Q`.
    errors: Vec<f32>,
}

impl Contenders {
    pub fn new(rows: usize, atoms: &ByteRows, rule: Rule) -> Self {
        let (lanes, count) = (rows.next_multiple_of(WIDEST), atoms.units.len());
        let squares = simd::zeros(if rule == Rule::ErrorReduction { lanes * count } else { 0 });
        let spans =
            Spans { squares, atoms: count, steps: vec![0.0; lanes], errors: vec![0.0; lanes] };
        Self { panels: Panels::new(rows, atoms.width), spans, lists: vec![Vec::new(); rows] }
    }

    /// Starts on new signals.
    pub fn clear(&mut self) {
        self.spans.squares.fill(0.0);
        self.spans.errors.fill(0.0);
    }

    /// Lists the contenders of the signals that are `searching`, after adding their newest
    /// `directions` to `Q`.
    pub fn list(
        &mut self,
        atoms: &ByteRows,
        residuals: &ByteRows,
        directions: Option<&ByteRows>,
        searching: &[usize],
    ) {
        int8::dispatch(Call { contenders: self, atoms, residuals, directions, searching });
    }
}

struct Call<'a> {
    contenders: &'a mut Contenders,
    atoms: &'a ByteRows,
    residuals: &'a ByteRows,
    directions: Option<&'a ByteRows>,
    searching: &'a [usize],
}

impl ByteKernel for Call<'_> {
    #[inline(always)]
    fn run<L: ByteLanes>(self, lanes: L) {
        let Self { contenders: Contenders { panels, spans, lists }, atoms, residuals, .. } = self;
        // A signal keeps its lane, because `spans` does.
        let all: Vec<usize> = (0..self.searching.last().map_or(0, |last| last + 1)).collect();
        if let Some(directions) = self.directions {
            for &signal in self.searching {
                let unit = directions.units[signal];
                spans.steps[signal] = unit.step;
                spans.errors[signal] = spans.errors[signal].hypot(unit.error + ROUNDING);
            }
            panels.multiply(lanes, atoms, (directions, &all), spans);
        }
        let [mut steps, mut errors, mut floors] =
            [0.0, 0.0, f32::INFINITY].map(|value| vec![value; spans.steps.len()]);
        let mut active = vec![0; spans.steps.len() / L::WIDTH];
        for &signal in self.searching {
            let unit = residuals.units[signal];
            (steps[signal], errors[signal], floors[signal]) =
                (unit.step, unit.error + ROUNDING, 0.0);
            active[signal / L::WIDTH] |= 1 << (signal % L::WIDTH);
            lists[signal].clear();
        }
        let mut bounds = Bounds { atoms, spans, steps, errors, floors, active, lists };
        panels.multiply(lanes, atoms, (residuals, &all), &mut bounds);
        for &signal in self.searching {
            bounds.lists[signal].retain(|&(highest, _)| highest >= bounds.floors[signal]);
        }
    }
}

impl<L: ByteLanes> Sink<L> for Spans {
    #[inline(always)]
    fn take(&mut self, lanes: L, atom: usize, vector: usize, products: L::Vector) {
        let along = lanes.mul(products, L::vectors(&self.steps)[vector]);
        let square = &mut L::vectors_mut(&mut self.squares)[vector * self.atoms + atom];
        *square = lanes.mul_add(along, along, *square);
    }
}

struct Bounds<'a> {
    atoms: &'a ByteRows,
    spans: &'a Spans,
    /// Those of the residuals.
    steps: Vec<f32>,
    errors: Vec<f32>,
    /// The score that each signal's best atom is sure to reach.
    floors: Vec<f32>,
    /// For each vector, a bit for each lane that is searching.
    active: Vec<u32>,
    lists: &'a mut [Vec<(f32, u32)>],
}

impl<L: ByteLanes> Sink<L> for Bounds<'_> {
    #[inline(always)]
    fn take(&mut self, lanes: L, atom: usize, vector: usize, products: L::Vector) {
        let (one, error) = (lanes.splat(1.0), lanes.splat(self.atoms.units[atom].error));
        let correlation = lanes.abs(lanes.mul(products, L::vectors(&self.steps)[vector]));
        let doubt = lanes.mul_add(L::vectors(&self.errors)[vector], lanes.add(one, error), error);
        let (mut span, mut span_doubt) = (lanes.zero(), lanes.zero());
        if let Some(&square) = L::vectors(&self.spans.squares).get(vector * self.spans.atoms + atom)
        {
            span = lanes.sqrt(square);
            span_doubt =
                lanes.mul_add(L::vectors(&self.spans.errors)[vector], lanes.add(one, error), error);
        }
        let (most, longest) = (lanes.add(correlation, doubt), lanes.add(span, span_doubt));
        let (above, below) = (lanes.mul(most, most), lanes.neg_mul_add(longest, longest, one));
        let floors = &mut L::vectors_mut(&mut self.floors)[vector];
        let contending =
            lanes.bits(lanes.greater(above, lanes.mul(*floors, below))) & self.active[vector];
        if contending == 0 {
            return;
        }
        let least = lanes.max(lanes.sub(correlation, doubt), lanes.zero());
        let shortest = lanes.max(lanes.sub(span, span_doubt), lanes.zero());
        let lowest = lanes.div(lanes.mul(least, least), lanes.neg_mul_add(shortest, shortest, one));
        *floors = lanes.max(*floors, lowest);
        let highest = [lanes.div(above, lanes.max(below, lanes.zero()))];
        for lane in ones(contending) {
            let highest = bytemuck::cast_slice::<_, f32>(&highest)[lane];
            self.lists[vector * L::WIDTH + lane].push((highest, atom as u32));
        }
    }
}
