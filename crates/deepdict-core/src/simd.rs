//! Vector arithmetic, generic over precision and instruction set, chosen at run time.
//!
//! Implement [`Kernel`] and pass it to [`Real::dispatch`]. Everything that a kernel calls with
//! vectors must be `#[inline(always)]`, or it is compiled without the instruction set.
//! `DEEPDICT_SIMD=avx512` (which leaves out bf16), `avx2` or `scalar` in the environment caps the
//! choice.

pub mod bf16;
pub mod int8;

use crate::Real;
use aligned_vec::{AVec, ConstAlign};
use bytemuck::Pod;
use pulp::{Arch, Simd, WithSimd};
use std::sync::OnceLock;

/// A buffer that starts on a cache line, so that no vector straddles two.
pub type Aligned<T> = AVec<T, ConstAlign<64>>;

/// An aligned buffer of zeros.
pub fn zeros<T: Real>(len: usize) -> Aligned<T> {
    let mut buffer = Aligned::with_capacity(64, len);
    buffer.resize(len, T::zero());
    buffer
}

/// Starts loading a value's cache line, on processors where that can be asked for.
#[inline(always)]
pub fn prefetch<V>(value: &V) {
    ask_for::<V, false>(value);
}

/// Like [`prefetch`], for a value that is read once and should not displace others from the cache.
#[inline(always)]
pub fn prefetch_once<V>(value: &V) {
    ask_for::<V, true>(value);
}

/// [`prefetch`] for every cache line of a row.
#[inline(always)]
pub fn prefetch_all<V>(values: &[V]) {
    values.iter().step_by((64 / size_of::<V>()).max(1)).for_each(prefetch);
}

#[inline(always)]
#[allow(unsafe_code, reason = "a prefetch has no safe form")]
fn ask_for<V, const ONCE: bool>(value: &V) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE, and a prefetch changes nothing.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_NTA, _MM_HINT_T1, _mm_prefetch};
        match ONCE {
            true => _mm_prefetch::<_MM_HINT_NTA>(std::ptr::from_ref(value).cast()),
            false => _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(value).cast()),
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = value;
}

/// A computation that is compiled once for each instruction set.
pub trait Kernel<T> {
    /// What it returns.
    type Output;

    /// Runs it. Mark the implementation `#[inline(always)]`.
    fn run<L: Lanes<T>>(self, lanes: L) -> Self::Output;
}

/// Lane-wise operations on vectors of `T`.
#[allow(missing_docs, reason = "the arithmetic is what its names say")]
pub trait Lanes<T>: Copy + Send + Sync {
    /// [`Self::WIDTH`] values.
    type Vector: Pod + Send + Sync;
    /// One truth value a lane.
    type Mask: Copy;
    /// Values in a vector.
    const WIDTH: usize;
    /// Vector registers, which bound the size of a block of accumulators.
    const REGISTERS: usize;
    /// Whether [`Self::pair`] and [`Self::pair_mul_add`] may be called; see [`bf16`].
    const BF16: bool;

    fn splat(self, value: T) -> Self::Vector;
    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn div(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn max(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn min(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn abs(self, a: Self::Vector) -> Self::Vector;
    fn sqrt(self, a: Self::Vector) -> Self::Vector;
    /// `a·b + c`.
    fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    /// `c − a·b`.
    fn neg_mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    fn greater(self, a: Self::Vector, b: Self::Vector) -> Self::Mask;
    fn equal(self, a: Self::Vector, b: Self::Vector) -> Self::Mask;
    fn select(self, mask: Self::Mask, yes: Self::Vector, no: Self::Vector) -> Self::Vector;
    /// Bit `i` is set where lane `i` is true.
    fn bits(self, mask: Self::Mask) -> u32;
    fn reduce_sum(self, a: Self::Vector) -> T;
    fn reduce_max(self, a: Self::Vector) -> T;
    fn reduce_min(self, a: Self::Vector) -> T;
    /// The sums of neighbouring lanes: those of `a`, then those of `b`.
    fn add_neighbours(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// [`bf16::pair`] in each lane.
    fn pair(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `a₀·b₀ + a₁·b₁ + c`, for the pairs in each lane of `a` and `b`.
    fn pair_mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    /// Splits any slice into whole vectors and the values left over.
    fn split(values: &[T]) -> (&[Self::Vector], &[T]);
    /// Like [`Self::split`], for writing.
    fn split_mut(values: &mut [T]) -> (&mut [Self::Vector], &mut [T]);

    #[inline(always)]
    fn zero(self) -> Self::Vector {
        bytemuck::Zeroable::zeroed()
    }

    /// Puts the sum of each vector in a lane, and gives the vectors that these fill. `N` must be a
    /// power of two, and at least [`Self::WIDTH`].
    #[inline(always)]
    fn reduce_each<const N: usize>(self, vectors: &mut [Self::Vector; N]) -> &[Self::Vector] {
        for level in 1..=Self::WIDTH.ilog2() {
            for at in 0..N >> level {
                vectors[at] = self.add_neighbours(vectors[2 * at], vectors[2 * at + 1]);
            }
        }
        &vectors[..N / Self::WIDTH]
    }

    /// The first true lane, or [`Self::WIDTH`] when there is none.
    #[inline(always)]
    fn first_true(self, mask: Self::Mask) -> usize {
        (self.bits(mask).trailing_zeros() as usize).min(Self::WIDTH)
    }

    /// The whole vectors of a slice.
    #[inline(always)]
    fn vectors(values: &[T]) -> &[Self::Vector] {
        Self::split(values).0
    }

    /// The whole vectors of a slice, for writing.
    #[inline(always)]
    fn vectors_mut(values: &mut [T]) -> &mut [Self::Vector] {
        Self::split_mut(values).0
    }
}

/// Values in a vector on this processor.
pub fn width<T: Real>() -> usize {
    struct Width;
    impl<T> Kernel<T> for Width {
        type Output = usize;

        #[inline(always)]
        fn run<L: Lanes<T>>(self, _: L) -> usize {
            L::WIDTH
        }
    }
    T::dispatch(Width)
}

/// Runs plain loops compiled for the widest vectors. Mark the closure `#[inline(always)]`.
#[inline]
pub fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    arch().dispatch(work)
}

fn arch() -> Arch {
    static ARCH: OnceLock<Arch> = OnceLock::new();
    *ARCH.get_or_init(|| match std::env::var("DEEPDICT_SIMD").as_deref() {
        Ok("scalar") => Arch::Scalar,
        #[cfg(target_arch = "x86_64")]
        Ok("avx2") => pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3),
        _ => Arch::new(),
    })
}

/// An instruction set. Only [`bf16::dispatch`] makes one with `BF16`.
#[derive(Clone, Copy)]
struct Native<S, const BF16: bool = false>(S);

/// The sign bit of each `T` in a vector of AVX.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
#[allow(unsafe_code, reason = "pulp has no such operation on any instruction set's masks")]
fn sign_bits<T>(vector: std::arch::x86_64::__m256) -> u32 {
    use std::arch::x86_64::{_mm256_movemask_pd, _mm256_movemask_ps};
    // SAFETY: only an instruction set with AVX has masks of 32 bytes.
    let bits = unsafe {
        match size_of::<T>() {
            4 => _mm256_movemask_ps(vector),
            _ => _mm256_movemask_pd(bytemuck::cast(vector)),
        }
    };
    bits.cast_unsigned()
}

macro_rules! forward {
    ($($name:ident($($argument:ident),*) -> $output:ty = $target:ident;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: Self::Vector),*) -> $output {
            self.0.$target($($argument),*)
        }
    )*};
}

macro_rules! lanes {
    ($float:ident, $bits:literal) => { pastey::paste! {
        impl<S: Simd, const BF16: bool> Lanes<$float> for Native<S, BF16> {
            type Vector = S::[<$float s>];
            type Mask = S::[<m $bits s>];
            const WIDTH: usize = S::[<F $bits _LANES>];
            const REGISTERS: usize = S::REGISTER_COUNT;
            const BF16: bool = BF16;

            forward! {
                add(a, b) -> Self::Vector = [<add_ $float s>];
                sub(a, b) -> Self::Vector = [<sub_ $float s>];
                mul(a, b) -> Self::Vector = [<mul_ $float s>];
                div(a, b) -> Self::Vector = [<div_ $float s>];
                max(a, b) -> Self::Vector = [<max_ $float s>];
                min(a, b) -> Self::Vector = [<min_ $float s>];
                abs(a) -> Self::Vector = [<abs_ $float s>];
                sqrt(a) -> Self::Vector = [<sqrt_ $float s>];
                mul_add(a, b, c) -> Self::Vector = [<mul_add_e_ $float s>];
                neg_mul_add(a, b, c) -> Self::Vector = [<negate_mul_add_e_ $float s>];
                greater(a, b) -> Self::Mask = [<greater_than_ $float s>];
                equal(a, b) -> Self::Mask = [<equal_ $float s>];
                reduce_sum(a) -> $float = [<reduce_sum_ $float s>];
                reduce_max(a) -> $float = [<reduce_max_ $float s>];
                reduce_min(a) -> $float = [<reduce_min_ $float s>];
            }

            #[inline(always)]
            fn splat(self, value: $float) -> Self::Vector {
                self.0.[<splat_ $float s>](value)
            }

            #[inline(always)]
            fn select(self, mask: Self::Mask, yes: Self::Vector, no: Self::Vector) -> Self::Vector {
                self.0.[<select_ $float s>](mask, yes, no)
            }

            #[inline(always)]
            fn bits(self, mask: Self::Mask) -> u32 {
                // A mask is either packed bits or a vector whose lanes are all ones or all zeros.
                match *bytemuck::bytes_of(&mask) {
                    [low] => low.into(),
                    [low, high] => u16::from_le_bytes([low, high]).into(),
                    #[cfg(target_arch = "x86_64")]
                    _ if size_of::<Self::Mask>() == 32 => sign_bits::<$float>(bytemuck::cast(mask)),
                    ref lanes => (lanes.chunks_exact($bits / 8).enumerate())
                        .fold(0, |bits, (at, lane)| bits | u32::from(lane[0] & 1) << at),
                }
            }

            #[inline(always)]
            fn add_neighbours(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
                let (both, mut halves) = ([a, b], [a, b]);
                let from: &[$float] = bytemuck::cast_slice(&both);
                let to: &mut [$float] = bytemuck::cast_slice_mut(&mut halves);
                for lane in 0..S::[<F $bits _LANES>] {
                    to[lane] = from[2 * lane];
                    to[lane + S::[<F $bits _LANES>]] = from[2 * lane + 1];
                }
                self.0.[<add_ $float s>](halves[0], halves[1])
            }

            #[inline(always)]
            fn pair(self, a: Self::Vector, b: Self::Vector) -> Self::Vector {
                self.round_to_pairs(a, b)
            }

            #[inline(always)]
            fn pair_mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector {
                self.multiply_pairs(a, b, c)
            }

            #[inline(always)]
            fn split(values: &[$float]) -> (&[Self::Vector], &[$float]) {
                S::[<as_simd_ $float s>](values)
            }

            #[inline(always)]
            fn split_mut(values: &mut [$float]) -> (&mut [Self::Vector], &mut [$float]) {
                S::[<as_mut_simd_ $float s>](values)
            }
        }

        #[inline]
        pub(crate) fn [<dispatch_ $float>]<K: Kernel<$float>>(kernel: K) -> K::Output {
            struct Call<K>(K);
            impl<K: Kernel<$float>> WithSimd for Call<K> {
                type Output = K::Output;

                #[inline(always)]
                fn with_simd<S: Simd>(self, simd: S) -> K::Output {
                    self.0.run(Native::<S>(simd))
                }
            }
            arch().dispatch(Call(kernel))
        }
    }};
}

lanes!(f32, 32);
lanes!(f64, 64);
