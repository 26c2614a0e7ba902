"""Threads, signals, forks and progress."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import joblib
import pytest
from numpy.testing import assert_array_equal
from numpy.typing import NDArray

from deepdict import DictionaryLearning, MiniBatchDictionaryLearning, sparse_encode
from deepdict._job import threads

Array = NDArray[Any]
ENDLESS: dict[str, Any] = {"max_iter": 10**9, "tol": 0, "max_no_improvement": None}
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")


@posix
def test_another_thread_runs_meanwhile_and_its_ctrl_c_stops_the_work() -> None:
    # In a process of its own, so that a failure is a timeout and not a hang.
    script = f"""if True:
        import os, signal, threading, numpy, deepdict
        signal.signal(signal.SIGINT, signal.default_int_handler)
        learner = deepdict.MiniBatchDictionaryLearning(**{ENDLESS})
        X = numpy.random.randn(999, 20)
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            learner.fit(X)
        except KeyboardInterrupt:
            print(hasattr(learner, "components_"), deepdict.sparse_encode(X, X).shape)
    """
    output = subprocess.check_output([sys.executable, "-c", script], text=True, timeout=120)
    assert output == "False (999, 999)\n"


@posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_codes_too(signals: Array, atoms: Array) -> None:
    expected = sparse_encode(signals, atoms)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(sparse_encode, (signals, atoms)).get(120), expected)


def test_calls_from_many_threads_do_not_disturb_each_other(signals: Array, atoms: Array) -> None:
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: sparse_encode(signals, atoms, n_jobs=n), range(1, 13)))
    for codes in results:
        assert_array_equal(codes, results[0])


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_joblibs_workers_share_the_cores(backend: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    cores = joblib.cpu_count()
    assert [threads(n) for n in (None, -1, -2, 3)] == [cores, cores, max(cores - 1, 1), 3]
    calls = (joblib.delayed(threads)(n) for n in (None, -1))
    assert max(joblib.Parallel(2, backend=backend)(calls)) <= max(cores // 2, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_n_jobs_is_the_number_of_threads(signals: Array, atoms: Array) -> None:
    before = set(os.listdir("/proc/self/task"))
    sparse_encode(signals, atoms, n_jobs=17)
    assert len(set(os.listdir("/proc/self/task")) - before) == 17


def test_a_callback_runs_on_the_callers_thread_and_may_call_or_raise(signals: Array) -> None:
    heard = []

    def callback(now: dict[str, Any]) -> None:
        sparse_encode(signals[:5], signals[:5], n_jobs=1)
        heard.append((now["step"], threading.current_thread()))
        if now["step"] == 3:
            raise LookupError("enough")

    with pytest.raises(LookupError, match="enough"):
        MiniBatchDictionaryLearning(callback=callback, n_jobs=1, **ENDLESS).fit(signals)
    assert heard == [(step, threading.current_thread()) for step in (1, 2, 3)]


def test_verbose_shows_progress(signals: Array, capfd: pytest.CaptureFixture[str]) -> None:
    DictionaryLearning(5, max_iter=3).fit(signals)
    assert capfd.readouterr() == ("", "")
    DictionaryLearning(5, max_iter=3, verbose=1).fit(signals)
    assert "learning: 3 of 3, objective" in capfd.readouterr().err


@posix
def test_ctrl_c_ends_the_command(tmp_path: Any) -> None:
    os.mkfifo(pipe := tmp_path / "config.toml")
    words = [sys.executable, "-m", "deepdict", "train", pipe, "--output", tmp_path / "model"]
    # A shell's background job ignores the signal, and would pass that on.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    command = subprocess.Popen(words)
    signal.signal(signal.SIGINT, before)
    # Opening the pipe returns once the command is reading from it.
    with open(pipe, "w"):
        command.send_signal(signal.SIGINT)
        assert command.wait(60) == -signal.SIGINT
