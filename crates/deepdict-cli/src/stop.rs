//! Lets Ctrl-C and `kill` stop a command at a point of its choosing.

use crate::context::Context;
use anyhow::{Result, bail};
use deepdict::{Progress, Update};
use signal_hook::consts::{SIGINT, SIGTERM};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// The error of a command that was asked to stop, with what to do next.
#[derive(Debug)]
pub struct Interrupted(pub String);

impl std::fmt::Display for Interrupted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "interrupted; {}", self.0)
    }
}

impl std::error::Error for Interrupted {}

/// While this lives, Ctrl-C, `kill` and closing the terminal ask to stop, and do not end the process.
pub struct StopRequest {
    asked: Arc<AtomicBool>,
    dropped: Arc<AtomicBool>,
}

impl StopRequest {
    pub fn listen() -> Result<Self> {
        let request = Self { asked: Arc::default(), dropped: Arc::default() };
        for signal in [SIGINT, SIGTERM].into_iter().chain(hang_up()) {
            signal_hook::flag::register_conditional_default(signal, request.dropped.clone())?;
            signal_hook::flag::register(signal, request.asked.clone())?;
        }
        Ok(request)
    }

    pub fn is_asked(&self) -> bool {
        self.asked.load(SeqCst)
    }
}

/// `SIGHUP`, unless it is ignored, as under `nohup`.
#[cfg(unix)]
#[allow(unsafe_code)]
fn hang_up() -> Option<i32> {
    // SAFETY: a zeroed `sigaction` is valid, and without a new action the call only fills it.
    let ignored = unsafe {
        let mut present: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGHUP, std::ptr::null(), &mut present) != 0
            || present.sa_sigaction == libc::SIG_IGN
    };
    (!ignored).then_some(libc::SIGHUP)
}

#[cfg(not(unix))]
fn hang_up() -> Option<i32> {
    None
}

impl Drop for StopRequest {
    fn drop(&mut self) {
        self.dropped.store(true, SeqCst);
    }
}

/// Runs `work` that writes as it goes. A request to stop cancels it, so no draft is left behind.
pub fn while_writing<R>(
    context: &Context,
    work: impl FnOnce(&mut dyn Progress) -> Result<R>,
) -> Result<R> {
    let (stop, mut bar) = (StopRequest::listen()?, context.progress());
    let outcome = work(&mut |update: Update| {
        if stop.is_asked() { ControlFlow::Break(()) } else { bar.update(update) }
    });
    if outcome.is_err() && stop.is_asked() {
        bail!(Interrupted("no file was written".into()));
    }
    outcome
}
