//! Kernel launches, written down before any is sent to the GPU.

use crate::kernels::{Kernel, Settings, THREADS, Unit};
use crate::memory::Buffer;
use std::ffi::c_void;
use std::mem;

/// A kernel's argument. The driver reads as many low bytes as the parameter has, so a `usize`
/// serves for `unsigned` and `size_t` alike.
pub trait Argument {
    fn bits(&self) -> u64;
}

impl Argument for Buffer {
    fn bits(&self) -> u64 {
        self.address
    }
}

impl Argument for usize {
    fn bits(&self) -> u64 {
        *self as u64
    }
}

impl Argument for bool {
    fn bits(&self) -> u64 {
        u64::from(*self)
    }
}

impl Argument for f32 {
    fn bits(&self) -> u64 {
        self.to_bits().into()
    }
}

/// `launch!(queue, KERNEL, blocks; arguments…)`, with a variant's settings in brackets after the
/// kernel. Arguments follow the kernel's parameters.
macro_rules! launch {
    ($queue:expr, $kernel:ident, $blocks:expr; $($argument:expr),*) => {
        launch!($queue, $kernel[Vec::new()], $blocks; $($argument),*)
    };
    ($queue:expr, $kernel:ident[$settings:expr], $blocks:expr; $($argument:expr),*) => {
        $queue.launch($kernel, &$settings, $blocks, &[$(&$argument),*])
    };
}
pub(crate) use launch;

/// Blocks that hold this many threads.
pub fn threads(count: usize) -> usize {
    count.div_ceil(THREADS)
}

/// Blocks that hold this many warps.
pub fn warps(count: usize) -> usize {
    threads(32 * count)
}

#[derive(Debug)]
pub struct Launch {
    pub kernel: Kernel,
    pub unit: Unit,
    pub blocks: u32,
    arguments: Vec<u64>,
    /// The earlier launches of its queue that it waits for.
    pub after: Vec<usize>,
}

impl Launch {
    /// The arguments as the driver takes them. It only reads them.
    pub fn pointers(&self) -> Vec<*mut c_void> {
        self.arguments.iter().map(|bits| std::ptr::from_ref(bits).cast_mut().cast()).collect()
    }
}

/// Launches that run one after another, unless they are in different branches.
#[derive(Debug, Default)]
pub struct Queue {
    precise: bool,
    launches: Vec<Launch>,
    /// What the next launch waits for.
    tails: Vec<usize>,
}

impl Queue {
    pub fn new(precise: bool) -> Self {
        Self { precise, ..Self::default() }
    }

    pub fn launch(
        &mut self,
        kernel: Kernel,
        settings: &Settings,
        blocks: usize,
        arguments: &[&dyn Argument],
    ) {
        if blocks == 0 {
            return;
        }
        let after = mem::replace(&mut self.tails, vec![self.launches.len()]);
        self.launches.push(Launch {
            kernel,
            unit: kernel.unit(self.precise, settings),
            // The driver refuses a grid this large.
            blocks: blocks.try_into().unwrap_or(u32::MAX),
            arguments: arguments.iter().map(|argument| argument.bits()).collect(),
            after,
        });
    }

    /// Queues work for each item. No branch may write what another uses, as they can overlap.
    pub fn branches<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut branch: impl FnMut(&mut Self, T),
    ) {
        let (fork, mut ends) = (self.tails.clone(), Vec::new());
        for item in items {
            branch(self, item);
            if self.tails != fork {
                ends.extend(mem::replace(&mut self.tails, fork.clone()));
            }
        }
        if !ends.is_empty() {
            self.tails = ends;
        }
    }

    /// Empties the queue.
    pub fn take(&mut self) -> Vec<Launch> {
        self.tails.clear();
        mem::take(&mut self.launches)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernels::POOL;

    #[test]
    fn branches_start_together_and_are_all_waited_for() {
        let mut queue = Queue::default();
        launch!(queue, POOL, 1;);
        queue.branches([2, 0, 1], |queue, length| {
            (0..length).for_each(|_| launch!(queue, POOL, 1;))
        });
        queue.branches([0], |queue, blocks| launch!(queue, POOL, blocks;));
        launch!(queue, POOL, 1;);
        let waits = Vec::from_iter(queue.take().into_iter().map(|launch| launch.after));
        assert_eq!(waits, [vec![], vec![0], vec![1], vec![0], vec![2, 3]]);
    }
}
