//! Running out of memory as an ordinary failure. Rust would abort, and dump core.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static REFUSED: AtomicBool = AtomicBool::new(false);

/// The system's allocator, which notes a refusal. It still returns it, so `try_reserve` works.
struct Noting;

#[global_allocator]
static ALLOCATOR: Noting = Noting;

fn noted(block: *mut u8) -> *mut u8 {
    if block.is_null() {
        REFUSED.store(true, Relaxed);
    }
    block
}

// SAFETY: every call goes to `System` unchanged, and its result comes back unchanged.
#[allow(unsafe_code, clippy::undocumented_unsafe_blocks)]
unsafe impl GlobalAlloc for Noting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        noted(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        noted(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        noted(unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

/// Turns the abort that follows a refused allocation into a message and exit code 1.
#[allow(unsafe_code)]
pub fn fail_when_short() -> std::io::Result<()> {
    const MESSAGE: &str = "error: out of memory; use fewer atoms or samples, or a larger machine\n";
    let on_abort = || {
        if REFUSED.load(Relaxed) {
            // SAFETY: the message's bytes are valid for their length.
            unsafe { libc::write(2, MESSAGE.as_ptr().cast(), MESSAGE.len() as _) };
            signal_hook::low_level::exit(1);
        }
    };
    // SAFETY: the handler only reads an atomic, and calls `write` and `_exit`, which POSIX allows.
    unsafe { signal_hook::low_level::register(signal_hook::consts::SIGABRT, on_abort) }.map(drop)
}
