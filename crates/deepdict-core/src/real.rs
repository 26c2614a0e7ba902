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

    // Not generic, so that the library behind it is compiled once and not in every user.
    #[doc(hidden)]
    fn gemm(out: &mut [Self], add: bool, scale: Self, left: Factor<Self>, right: Factor<Self>);
}

macro_rules! real {
    ($float:ty, $dispatch:ident) => {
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
                simd::$dispatch(kernel)
            }

            #[inline(never)]
            fn gemm(out: &mut [Self], add: bool, scale: Self, a: Factor<Self>, b: Factor<Self>) {
                linalg::gemm(out, add, scale, a, b);
            }
        }
    };
}

real!(f32, dispatch_f32);
real!(f64, dispatch_f64);
