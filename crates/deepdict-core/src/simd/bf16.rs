//! Products of bfloat16 pairs, which AVX-512 BF16 does two to a lane.
//!
//! A pair lies in the bits of one `f32`. Each of its values keeps 8 significant bits, and sums are
//! taken in `f32`.

use super::{Kernel, Lanes, Native};
use crate::Real;

/// The tightest relative tolerance that leaves room for bf16, whose products are off by some 0.2%.
pub const LEAST_TOLERANCE: f64 = 0.01;

/// Whether [`Real::dispatch_bf16`] gives lanes with [`Lanes::BF16`] for this type.
pub fn serves<T: Real>() -> bool {
    struct Serves;
    impl<T> Kernel<T> for Serves {
        type Output = bool;

        #[inline(always)]
        fn run<L: Lanes<T>>(self, _: L) -> bool {
            L::BF16
        }
    }
    T::dispatch_bf16(Serves)
}

/// Rounds two finite values to the nearest, ties to even. The first takes the low half.
pub fn pair<T: Real>(a: T, b: T) -> T {
    let [low, high] = [a, b].map(|value| {
        let bits = (value.wide() as f32).to_bits();
        bits.wrapping_add(0x7fff + (bits >> 16 & 1)) >> 16
    });
    T::of(f32::from_bits(high << 16 | low).into())
}

#[cfg(target_arch = "x86_64")]
pub(crate) use x86::dispatch;

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code, reason = "pulp has no instruction set with bf16")]
mod x86 {
    use super::{Kernel, Native};
    use crate::simd::{arch, dispatch_f32};
    use bytemuck::{Pod, cast};
    use pulp::Arch;
    use pulp::x86::V4;
    use std::arch::x86_64::{
        __m512bh, __m512i, _mm512_cvtne2ps_pbh, _mm512_dpbf16_ps, _mm512_permutexvar_epi16,
    };
    use std::mem::transmute;
    use std::sync::LazyLock;

    /// Takes words from the two halves of a vector in turn.
    const INTERLEAVE: [u16; 32] = [
        0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23, 8, 24, 9, 25, 10, 26, 11, 27, 12,
        28, 13, 29, 14, 30, 15, 31,
    ];

    static ALLOWED: LazyLock<bool> = LazyLock::new(|| {
        is_x86_feature_detected!("avx512bf16")
            && std::env::var("DEEPDICT_SIMD").as_deref() != Ok("avx512")
    });

    #[inline]
    pub(crate) fn dispatch<K: Kernel<f32>>(kernel: K) -> K::Output {
        #[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,avx512bf16")]
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
        fn run<K: Kernel<f32>>(simd: V4, kernel: K) -> K::Output {
            kernel.run(Native::<V4, true>(simd))
        }
        match arch() {
            // SAFETY: a `V4` proves all the features but bf16, which `ALLOWED` has detected.
            Arch::V4(simd) if *ALLOWED => unsafe { run(simd, kernel) },
            _ => dispatch_f32(kernel),
        }
    }

    impl<S, const BF16: bool> Native<S, BF16> {
        #[inline(always)]
        pub(in crate::simd) fn round_to_pairs<V: Pod>(self, a: V, b: V) -> V {
            assert!(BF16);
            // SAFETY: only `dispatch` makes lanes with `BF16`. Both types are 64 plain bytes.
            cast(unsafe {
                let halves = transmute::<__m512bh, __m512i>(_mm512_cvtne2ps_pbh(cast(b), cast(a)));
                _mm512_permutexvar_epi16(cast(INTERLEAVE), halves)
            })
        }

        #[inline(always)]
        pub(in crate::simd) fn multiply_pairs<V: Pod>(self, a: V, b: V, sum: V) -> V {
            assert!(BF16);
            // SAFETY: as above.
            cast(unsafe {
                let a = transmute::<__m512i, __m512bh>(cast(a));
                _mm512_dpbf16_ps(cast(sum), a, transmute::<__m512i, __m512bh>(cast(b)))
            })
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub(crate) use super::dispatch_f32 as dispatch;

#[cfg(not(target_arch = "x86_64"))]
impl<S, const BF16: bool> Native<S, BF16> {
    pub(super) fn round_to_pairs<V>(self, _: V, _: V) -> V {
        unreachable!("no lanes here have bf16")
    }

    pub(super) fn multiply_pairs<V>(self, _: V, _: V, _: V) -> V {
        unreachable!("no lanes here have bf16")
    }
}
