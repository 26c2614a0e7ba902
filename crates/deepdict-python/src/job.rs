//! Runs work on threads of its own, while the caller's thread lets go of the GIL and listens for
//! Ctrl-C.
//!
//! Rayon's global pool is never used: its size is fixed, and a forked child inherits it without
//! its threads. Nor do two calls share a pool, so neither can wait behind the other.

use crate::error::raise;
use deepdict::{Progress, Update};
use pyo3::exceptions::{PyOSError, PyRuntimeError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Between looks for a signal: too short for a person to notice.
const GLANCE: Duration = Duration::from_millis(50);
/// The caller stays awake this long, as a brief job takes less time than being woken.
const WAKEFUL: Duration = Duration::from_micros(100);
/// Pools kept for later calls. Starting a thread takes as long as coding a few signals.
const MOST_IDLE: usize = 8;

/// Idle pools, each with the process that started it. It is locked only under the GIL, which
/// `os.fork` holds too, so a child never finds it locked.
static IDLE: Mutex<Vec<(u32, ThreadPool)>> = Mutex::new(Vec::new());

/// The number of threads, and what to call with `(task, done, total, objective)`.
#[derive(FromPyObject)]
pub struct Job<'py>(usize, Option<Bound<'py, PyAny>>);

enum Message<R> {
    /// The work waits until the sender is dropped.
    Update((String, u64, u64, Option<f64>), Sender<()>),
    Done(std::thread::Result<deepdict::Result<R>>),
}

impl Job<'_> {
    /// A job that has little to share out, and nothing to report.
    pub const BRIEF: Self = Self(1, None);

    /// An exception from a signal's handler or from the watcher cancels the work, and is raised.
    pub fn run<R: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut dyn Progress) -> deepdict::Result<R> + Send,
    ) -> PyResult<R> {
        let pool = take_pool(py, self.0)?;
        let watcher = self.1.as_ref().map(Bound::as_unbound);
        let (is_watched, cancelled) = (watcher.is_some(), &AtomicBool::new(false));
        let outcome = py.detach(|| {
            let (sender, messages) = mpsc::channel();
            pool.in_place_scope(|scope| {
                scope.spawn(move |_| {
                    let mut progress = |Update { task, done, total, objective }: Update| {
                        if is_watched && !cancelled.load(Relaxed) {
                            let (seen, wait) = mpsc::channel();
                            let update = (task.to_owned(), done, total, objective);
                            let _ = sender.send(Message::Update(update, seen));
                            let _ = wait.recv();
                        }
                        if cancelled.load(Relaxed) {
                            ControlFlow::Break(())
                        } else {
                            ControlFlow::Continue(())
                        }
                    };
                    let outcome = catch_unwind(AssertUnwindSafe(|| work(&mut progress)));
                    let _ = sender.send(Message::Done(outcome));
                });
                attend(messages, watcher, cancelled)
            })
        });
        keep_pool(py, pool);
        outcome
    }
}

/// Serves the work from the caller's thread, which is the one where Python handles signals.
fn attend<R>(
    messages: Receiver<Message<R>>,
    watcher: Option<&Py<PyAny>>,
    cancelled: &AtomicBool,
) -> PyResult<R> {
    let start = Instant::now();
    let cancel = |_: &PyErr| cancelled.store(true, Relaxed);
    loop {
        let message = match messages.try_recv() {
            Err(_) if start.elapsed() < WAKEFUL => {
                std::thread::yield_now();
                continue;
            }
            Err(_) => messages.recv_timeout(GLANCE),
            Ok(message) => Ok(message),
        };
        match message {
            Ok(Message::Done(Ok(outcome))) => return outcome.map_err(raise),
            Ok(Message::Update(update, _seen)) => {
                let call = |watcher: &Py<PyAny>| {
                    Python::attach(|py| {
                        py.check_signals()?;
                        watcher.call1(py, update).map(drop)
                    })
                };
                watcher.map_or(Ok(()), call).inspect_err(cancel)?;
            }
            Err(RecvTimeoutError::Timeout) => {
                Python::try_attach(|py| py.check_signals())
                    .unwrap_or(Ok(()))
                    .inspect_err(cancel)?;
            }
            Ok(Message::Done(Err(_))) | Err(RecvTimeoutError::Disconnected) => {
                return Err(PyRuntimeError::new_err("deepdict has a bug; see standard error"));
            }
        }
    }
}

fn with_idle<R>(_: Python, work: impl FnOnce(&mut Vec<(u32, ThreadPool)>) -> R) -> R {
    let mut idle = IDLE.lock().unwrap_or_else(PoisonError::into_inner);
    // Dropping a parent's pool would take locks that its threads may have held at the fork.
    let process = std::process::id();
    idle.extract_if(.., |(owner, _)| *owner != process).for_each(std::mem::forget);
    work(&mut idle)
}

fn take_pool(py: Python, threads: usize) -> PyResult<ThreadPool> {
    let kept = with_idle(py, |idle| {
        let at = idle.iter().rposition(|(_, pool)| pool.current_num_threads() == threads)?;
        Some(idle.remove(at).1)
    });
    let start =
        || ThreadPoolBuilder::new().num_threads(threads).thread_name(|_| "deepdict".into()).build();
    let refused = |cause| PyOSError::new_err(format!("cannot start {threads} threads: {cause}"));
    kept.map_or_else(start, Ok).map_err(refused)
}

fn keep_pool(py: Python, pool: ThreadPool) {
    with_idle(py, |idle| {
        idle.push((std::process::id(), pool));
        idle.drain(..idle.len().saturating_sub(MOST_IDLE));
    });
}
