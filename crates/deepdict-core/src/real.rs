//! The two floating-point types that everything is generic over.

use crate::linalg::{self, Factor};
use crate::simd::{self, Kernel};
use std::fmt::{Debug, Display};

/// `f32` or `f64`.
pub trait Real:
    num_traits::Float
    + num_traits::NumAssign
    + std::iter::Sum
    + bytemuck::Pod
    + Default
    + Debug
    + Display
    + Send
    + Sync
{
    /// Rounds an `f64` to this type.
    fn of(value: f64) -> Self;

    /// Widens to `f64`.
    fn wide(self) -> f64;

    /// Runs a kernel with the widest vectors that this processor has.
    #[doc(hidden)]
    fn dispatch<K: Kernel<Self>>(kernel: K) -> K::Output;

    /// Like [`Self::dispatch`], with [`simd::bf16`] if this is `f32` and the processor has it.
    #[doc(hidden)]
    fn dispatch_bf16<K: Kernel<Self>>(kernel: K) -> K::Output;

    // Not generic, so that the library behind it is compiled once and not in every user.
    #[doc(hidden)]
    fn gemm(out: &mut [Self], add: bool, scale: Self, left: Factor<Self>, right: Factor<Self>);
}

macro_rules! real {
    ($float:ty, $dispatch:path, $dispatch_bf16:path) => {
        impl Real for $float {
            #[inline(always)]
            fn of(value: f64) -> Self {
                value as $float
            }

            #[inline(always)]
            fn wide(self) -> f64 {
                self as f64
            }

            #[inline]
            fn dispatch<K: Kernel<Self>>(kernel: K) -> K::Output {
                $dispatch(kernel)
            }

            #[inline]
            fn dispatch_bf16<K: Kernel<Self>>(kernel: K) -> K::Output {
                $dispatch_bf16(kernel)
            }

            #[inline(never)]
            fn gemm(out: &mut [Self], add: bool, scale: Self, a: Factor<Self>, b: Factor<Self>) {
                linalg::gemm(out, add, scale, a, b);
            }
        }
    };
}

real!(f32, simd::dispatch_f32, simd::bf16::dispatch);
real!(f64, simd::dispatch_f64, simd::dispatch_f64);
