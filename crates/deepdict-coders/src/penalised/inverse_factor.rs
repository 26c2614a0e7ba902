//! The inverse of the active atoms' Gram matrix, as `WᵀW`.
//!
//! The rows of `W` combine the atoms into an orthonormal basis. That is about as stable as a
//! Cholesky factor, but a solve is two matrix products and not two chains of dependent steps.

use crate::scan::{combine, inner};
use deepdict_core::Real;
use deepdict_core::simd::{self, Aligned, Lanes};

/// `W` and its transpose. Everything outside the leading `size × size` corners is zero.
pub(super) struct InverseFactor<T> {
    size: usize,
    capacity: usize,
    by_basis: Aligned<T>,
    by_atom: Aligned<T>,
    coordinates: Aligned<T>,
    /// The result of the last [`Self::solve`], then zeros to the end of a vector.
    pub solution: Aligned<T>,
}

impl<T: Real> InverseFactor<T> {
    /// `capacity` is a multiple of every vector width.
    pub fn new(capacity: usize) -> Self {
        let (square, row) = (|| simd::zeros(capacity * capacity), || simd::zeros(capacity));
        Self {
            size: 0,
            capacity,
            by_basis: square(),
            by_atom: square(),
            coordinates: row(),
            solution: row(),
        }
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    #[cold]
    pub fn grow(&mut self) {
        let mut larger = Self::new(2 * self.capacity);
        for (to, from) in
            [(&mut larger.by_basis, &self.by_basis), (&mut larger.by_atom, &self.by_atom)]
        {
            for (to, from) in to.chunks_mut(2 * self.capacity).zip(from.chunks(self.capacity)) {
                to[..from.len()].copy_from_slice(from);
            }
        }
        *self = Self { size: self.size, ..larger };
    }

    #[inline(always)]
    pub fn clear<L: Lanes<T>>(&mut self, lanes: L) {
        let stride = self.capacity / L::WIDTH;
        for matrix in [&mut self.by_basis, &mut self.by_atom] {
            let matrix = L::vectors_mut(matrix);
            for at in 0..self.size.div_ceil(L::WIDTH) {
                for row in 0..self.size {
                    matrix[row * stride + at] = lanes.zero();
                }
            }
        }
        self.size = 0;
    }

    /// Sets `solution = G⁻¹·right`, and returns `right·solution`.
    #[inline(always)]
    pub fn solve<L: Lanes<T>>(&mut self, lanes: L, right: &[T]) -> T {
        let span = (self.size + 1).next_multiple_of(L::WIDTH);
        let coordinates = &mut self.coordinates[..span];
        combine(lanes, coordinates, &right[..self.size], &self.by_atom, self.capacity);
        let weights = &coordinates[..self.size];
        combine(lanes, &mut self.solution[..span], weights, &self.by_basis, self.capacity);
        inner(lanes, coordinates, coordinates)
    }

    /// Adds the atom whose Gram entries were last solved for, at a squared distance `pivot`
    /// from the span of the others.
    #[inline(always)]
    pub fn push(&mut self, pivot: T) {
        let (last, inverse) = (self.size, pivot.sqrt().recip());
        self.solution[last] = -T::one();
        let row = &mut self.by_basis[last * self.capacity..][..=last];
        for (atom, (entry, &weight)) in row.iter_mut().zip(&self.solution[..]).enumerate() {
            *entry = -weight * inverse;
            self.by_atom[atom * self.capacity + last] = *entry;
        }
        self.size += 1;
    }

    /// Removes an atom, whose place the last one takes.
    ///
    /// A reflection of the basis leaves the atom in the last basis vector alone, which is dropped.
    #[inline(always)]
    pub fn swap_remove<L: Lanes<T>>(&mut self, lanes: L, atom: usize) {
        let (last, stride) = (self.size - 1, self.capacity);
        let span = self.size.next_multiple_of(L::WIDTH);
        let (normal, image) = (&mut self.coordinates[..span], &mut self.solution[..span]);
        L::vectors_mut(normal).copy_from_slice(L::vectors(&self.by_atom[atom * stride..][..span]));
        let length = inner(lanes, normal, normal).sqrt().copysign(normal[last]);
        normal[last] += length;
        let scale = (length * normal[last]).recip();
        combine(lanes, image, &normal[..=last], &self.by_basis, stride);
        let sides = [(&mut self.by_basis, &*normal, &*image), (&mut self.by_atom, image, normal)];
        for (matrix, down, across) in sides {
            let matrix = L::vectors_mut(matrix);
            for (at, &across) in L::vectors(across).iter().enumerate() {
                let across = lanes.mul(across, lanes.splat(scale));
                for (row, &weight) in down[..=last].iter().enumerate() {
                    let entry = &mut matrix[row * (stride / L::WIDTH) + at];
                    *entry = lanes.neg_mul_add(lanes.splat(weight), across, *entry);
                }
            }
        }
        let (by_basis, by_atom) = (&mut self.by_basis[..], &mut self.by_atom[..]);
        for basis in 0..last {
            by_basis[basis * stride + atom] = by_basis[basis * stride + last];
            by_atom[atom * stride + basis] = by_atom[last * stride + basis];
        }
        for other in 0..=last {
            for at in [other * stride + last, last * stride + other] {
                (by_basis[at], by_atom[at]) = (T::zero(), T::zero());
            }
        }
        self.size = last;
    }
}
