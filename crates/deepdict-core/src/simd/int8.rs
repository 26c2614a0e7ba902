//! Products of signed bytes, which AVX-512 VNNI does four to a lane.
//!
//! Four bytes, or their sum as an `i32`, lie in the bits of one `f32`. No byte may pass
//! ±[`largest`]. Sums wrap around, and are exact once [`ByteLanes::OFFSET`] is taken off.

use super::{Lanes, Native, arch};
use bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};
use std::slice::{from_mut, from_ref};

/// A computation on bytes that is compiled once for each instruction set.
pub trait ByteKernel {
    /// Runs it. Mark the implementation `#[inline(always)]`.
    fn run<L: ByteLanes>(self, lanes: L);
}

/// Lanes of four bytes each.
pub trait ByteLanes: Lanes<f32> {
    /// What [`Self::quad_mul_add`] adds to each byte of `a`, where the instruction wants it unsigned.
    const OFFSET: i32;

    /// `Σ (aᵢ + OFFSET)·bᵢ + sums` over the four bytes in each lane.
    fn quad_mul_add(self, a: Self::Vector, b: Self::Vector, sums: Self::Vector) -> Self::Vector;

    /// The sums as floats.
    fn to_floats(self, sums: Self::Vector) -> Self::Vector;
}

// Only `dispatch` hands these out, and it makes 16 lanes only with VNNI.
impl<S: Simd> ByteLanes for Native<S> {
    const OFFSET: i32 = match S::F32_LANES {
        16 => 128,
        8 => 64,
        _ => 0,
    };

    #[inline(always)]
    fn quad_mul_add(self, a: S::f32s, b: S::f32s, mut sums: S::f32s) -> S::f32s {
        #[cfg(target_arch = "x86_64")]
        if S::F32_LANES >= 8 {
            return x86::quad_mul_add(a, b, sums);
        }
        let [a, b] = [&a, &b].map(|bytes| cast_slice::<_, [i8; 4]>(from_ref(bytes)));
        for (lane, sum) in cast_slice_mut::<_, i32>(from_mut(&mut sums)).iter_mut().enumerate() {
            let products = (0..4).map(|at| i32::from(a[lane][at]) * i32::from(b[lane][at]));
            *sum = sum.wrapping_add(products.sum());
        }
        sums
    }

    #[inline(always)]
    fn to_floats(self, mut sums: S::f32s) -> S::f32s {
        #[cfg(target_arch = "x86_64")]
        if S::F32_LANES >= 8 {
            return x86::to_floats(sums);
        }
        for lane in cast_slice_mut::<_, f32>(from_mut(&mut sums)) {
            *lane = lane.to_bits().cast_signed() as f32;
        }
        sums
    }
}

/// The lanes that [`dispatch`] gives, if they have instructions for bytes.
fn byte_lanes() -> Option<usize> {
    #[cfg(target_arch = "x86_64")]
    match arch() {
        pulp::Arch::V4(_) if is_x86_feature_detected!("avx512vnni") => return Some(16),
        pulp::Arch::V4(_) | pulp::Arch::V3(_) => return Some(8),
        _ => {}
    }
    None
}

/// The largest byte allowed. AVX2 adds two products in 16 bits, which leaves room for only 7.
pub fn largest() -> i8 {
    if byte_lanes() == Some(8) { 63 } else { i8::MAX }
}

/// Whether products take a quarter of the time of those in `f32`, with all 8 bits. Only then do exact
/// methods gain by ruling candidates out in bytes.
pub fn is_fast() -> bool {
    byte_lanes() == Some(16)
}

/// Runs a kernel with the widest byte products that this processor has.
#[inline]
pub fn dispatch(kernel: impl ByteKernel) {
    struct Call<K>(K);
    impl<K: ByteKernel> WithSimd for Call<K> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: Simd>(self, simd: S) {
            self.0.run(Native::<S>(simd));
        }
    }
    #[cfg(target_arch = "x86_64")]
    match arch() {
        pulp::Arch::V4(simd) if byte_lanes() == Some(16) => x86::vnni(simd, kernel),
        pulp::Arch::V4(simd) => Simd::vectorize(*simd, Call(kernel)),
        pulp::Arch::V3(simd) => Simd::vectorize(simd, Call(kernel)),
        _ => Simd::vectorize(pulp::Scalar::new(), Call(kernel)),
    }
    #[cfg(not(target_arch = "x86_64"))]
    arch().dispatch(Call(kernel));
}

#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code, reason = "pulp has no instruction set with VNNI")]
mod x86 {
    use super::{ByteKernel, Native};
    use bytemuck::{Pod, cast};
    use pulp::x86::V4;
    use std::arch::x86_64::{
        _mm256_add_epi8, _mm256_add_epi32, _mm256_cvtepi32_ps, _mm256_madd_epi16,
        _mm256_maddubs_epi16, _mm256_set1_epi8, _mm256_set1_epi16, _mm512_cvtepi32_ps,
        _mm512_dpbusd_epi32, _mm512_set1_epi8, _mm512_xor_si512,
    };

    #[inline]
    pub fn vnni(simd: V4, kernel: impl ByteKernel) {
        #[target_feature(enable = "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,avx512vnni")]
        #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
        fn run(simd: V4, kernel: impl ByteKernel) {
            kernel.run(Native::<V4>(simd));
        }
        // SAFETY: a `V4` proves all the features but VNNI, which the caller has detected.
        unsafe { run(simd, kernel) }
    }

    #[inline(always)]
    pub fn to_floats<V: Pod>(sums: V) -> V {
        // SAFETY: as below.
        unsafe {
            match size_of::<V>() {
                64 => cast(_mm512_cvtepi32_ps(cast(sums))),
                _ => cast(_mm256_cvtepi32_ps(cast(sums))),
            }
        }
    }

    #[inline(always)]
    pub fn quad_mul_add<V: Pod>(a: V, b: V, sums: V) -> V {
        // SAFETY: `dispatch` gives vectors of 64 bytes only with VNNI, and of 32 only with AVX2.
        unsafe {
            if size_of::<V>() == 64 {
                let unsigned = _mm512_xor_si512(cast(a), _mm512_set1_epi8(i8::MIN));
                return cast(_mm512_dpbusd_epi32(cast(sums), unsigned, cast(b)));
            }
            let pairs =
                _mm256_maddubs_epi16(_mm256_add_epi8(cast(a), _mm256_set1_epi8(64)), cast(b));
            cast(_mm256_add_epi32(cast(sums), _mm256_madd_epi16(pairs, _mm256_set1_epi16(1))))
        }
    }
}
