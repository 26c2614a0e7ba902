//! Progress on standard error: a bar on a terminal, and an occasional line in a log.

use deepdict_core::{Progress, Update};
use indicatif::{ProgressBar, ProgressStyle};
use std::io::{IsTerminal, Write};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

const TEMPLATE: &str = "{prefix} {wide_bar} {percent}% {msg} [{elapsed}, {eta} left]";
const BETWEEN_LINES: Duration = Duration::from_secs(15);

/// Shows progress in the way that suits standard error.
#[allow(missing_docs, reason = "only `Bar::new` chooses among them")]
pub enum Bar {
    Hidden,
    Terminal(Option<ProgressBar>),
    Log { last_line: Instant },
}

impl Bar {
    /// A bar that shows nothing if `quiet`.
    pub fn new(quiet: bool) -> Self {
        match (quiet, std::io::stderr().is_terminal()) {
            (true, _) => Self::Hidden,
            (false, true) => Self::Terminal(None),
            (false, false) => Self::Log { last_line: Instant::now() },
        }
    }

    /// Runs `print` while the bar is off the screen.
    pub fn suspend(&self, print: impl FnOnce()) {
        match self {
            Self::Terminal(Some(bar)) => bar.suspend(print),
            _ => print(),
        }
    }
}

impl Progress for Bar {
    fn update(&mut self, Update { task, done, total, objective }: Update) -> ControlFlow<()> {
        let loss = || objective.map(|value| format!("loss {value:.4}")).unwrap_or_default();
        match self {
            Self::Terminal(bar) => {
                bar.take_if(|bar| bar.prefix() != task);
                let bar = bar.get_or_insert_with(|| start_bar(task, done, total));
                bar.set_length(total);
                bar.set_message(loss());
                bar.set_position(done);
            }
            Self::Log { last_line } if last_line.elapsed() >= BETWEEN_LINES => {
                let _ = writeln!(std::io::stderr(), "{task}: {done} of {total} {}", loss());
                *last_line = Instant::now();
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }
}

/// A bar that clears itself when dropped.
fn start_bar(task: &str, done: u64, total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template(TEMPLATE).unwrap_or(ProgressStyle::default_bar());
    let bar = ProgressBar::new(total).with_style(style).with_prefix(task.to_owned());
    bar.set_position(done);
    // A resumed run did not get here in no time.
    bar.reset_eta();
    bar
}
