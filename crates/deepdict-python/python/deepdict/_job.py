"""How many threads a call takes, and who hears of its progress."""

import os
import sys
import time
from collections.abc import Callable
from functools import cache
from numbers import Integral
from typing import Any, TypeAlias

from joblib import cpu_count
from joblib.parallel import get_active_backend

Watcher: TypeAlias = Callable[[str, int, int, float | None], None]
Callback: TypeAlias = Callable[[dict[str, Any]], object]

MOST_THREADS = 1024
SECONDS_BETWEEN_LINES = 1.0


def job(
    n_jobs: int | None, verbose: int = 0, callback: Callback | None = None, every: int = 1
) -> tuple[int, Watcher | None]:
    """Return the native module's threads and watcher. `callback` hears of one step in `every`."""
    if not verbose and callback is None:
        return threads(n_jobs), None
    last_task, last_time = "", 0.0

    def watch(task: str, done: int, total: int, objective: float | None) -> None:
        nonlocal last_task, last_time
        now = time.monotonic()
        is_due = task != last_task or done == total or now - last_time >= SECONDS_BETWEEN_LINES
        if verbose and (is_due or verbose > 1):
            loss = "" if objective is None else f", objective {objective:.6g}"
            print(f"[deepdict] {task}: {done} of {total}{loss}", file=sys.stderr, flush=True)
            last_task, last_time = task, now
        if callback is not None and (done - 1) % every == 0:
            callback({"step": done, "steps": total, "objective": objective})

    return threads(n_jobs), watch


def threads(n_jobs: int | None) -> int:
    """Return the threads that `n_jobs` stands for, here and now."""
    if n_jobs is not None:
        if not isinstance(n_jobs, Integral) or n_jobs == 0 or n_jobs > MOST_THREADS:
            raise ValueError(
                f"n_jobs is {n_jobs!r}, but must be None, negative or from 1 to {MOST_THREADS}"
            )
        if n_jobs > 0:
            return int(n_jobs)
    backend, configured = get_active_backend()
    wanted = int(n_jobs or configured or -1)
    # joblib gives each worker process its share of the cores in this variable.
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0]
    if limit.isdecimal() and int(limit) > 0:
        free = min(int(limit), _cores(os.getpid()))
    else:
        free = 1 if backend.nesting_level else _cores(os.getpid())
    return min(wanted, MOST_THREADS) if wanted > 0 else max(free + 1 + wanted, 1)


@cache
def _cores(process: int) -> int:
    """Count once in each process, since that reads files."""
    return int(cpu_count())
