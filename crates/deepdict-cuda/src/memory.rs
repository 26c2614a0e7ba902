//! Device memory, in words of 32 bits.

use crate::gpu::Doing;
use cudarc::driver::{CudaSlice, CudaStream, DevicePtr, DriverError, sys};
use deepdict_core::{Error, Result};
use std::ops::Range;
use std::sync::Arc;

pub const WORD: usize = size_of::<u32>();

/// A stretch of some [`Memory`], which it must not outlive.
#[derive(Clone, Copy, Debug, Default)]
pub struct Buffer {
    pub address: u64,
    pub words: usize,
}

impl Buffer {
    pub fn part(self, range: Range<usize>) -> Self {
        assert!(range.end <= self.words);
        Self { address: self.address + (WORD * range.start) as u64, words: range.len() }
    }
}

/// Buffers that are freed together. Each is its own allocation, so a sanitizer sees overruns.
#[derive(Debug)]
pub struct Memory {
    stream: Arc<CudaStream>,
    slices: Vec<CudaSlice<u32>>,
    asked: usize,
    failure: Option<DriverError>,
}

impl Memory {
    /// Lets `build` take buffers. If any cannot be had, the error counts them all, says what they
    /// are for and gives the advice.
    pub fn build<T>(
        stream: &Arc<CudaStream>,
        [purpose, advice]: [&str; 2],
        build: impl FnOnce(&mut Self) -> T,
    ) -> Result<(Self, T)> {
        let mut memory = Self { stream: stream.clone(), slices: vec![], asked: 0, failure: None };
        let built = build(&mut memory);
        match memory.failure {
            None => Ok((memory, built)),
            Some(DriverError(sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => {
                memory.slices.clear();
                // Freed memory returns to the driver when the stream is next waited for.
                let sizes = stream.synchronize().and_then(|()| stream.context().mem_get_info());
                let (free, total) = sizes.doing("measuring memory")?;
                let [asked, free, total] = [memory.asked, free, total].map(|bytes| bytes >> 20);
                Err(Error::Device(format!(
                    "the GPU has too little memory: {purpose} needs {asked} MiB, and {free} of \
                     {total} MiB are free; {advice}"
                )))
            }
            Some(error) => Err(error).doing("taking memory"),
        }
    }

    /// A buffer with any content.
    #[allow(unsafe_code)]
    pub fn take(&mut self, words: usize) -> Buffer {
        self.asked += WORD * words;
        let mut buffer = Buffer { address: 0, words };
        if words > 0 && self.failure.is_none() {
            // SAFETY: any bits are a `u32`.
            match unsafe { self.stream.alloc::<u32>(words) } {
                Ok(slice) => {
                    buffer.address = slice.device_ptr(&self.stream).0;
                    self.slices.push(slice);
                }
                Err(error) => self.failure = Some(error),
            }
        }
        buffer
    }
}
