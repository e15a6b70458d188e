"""Watch how much memory this process and its children, such as a local Spark, hold."""

import contextlib
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import psutil

_SECONDS_BETWEEN_LOOKS = 0.2
_LOOKS_PER_SEARCH = 10  # Finding the children reads every process of the machine.


def _held(processes: list[psutil.Process]) -> float:
    n_bytes = 0
    for process in processes:
        with contextlib.suppress(psutil.Error):
            n_bytes += process.memory_info().rss
    return n_bytes / 1e6


def _watch(is_over: threading.Event) -> float:
    processes, megabytes, n_looks = [psutil.Process()], 0.0, 0
    while not is_over.wait(_SECONDS_BETWEEN_LOOKS):
        if n_looks % _LOOKS_PER_SEARCH == 0:
            processes[1:] = processes[0].children(recursive=True)
        megabytes, n_looks = max(megabytes, _held(processes)), n_looks + 1
    return max(megabytes, _held(processes))


@contextlib.contextmanager
def peak_megabytes() -> Iterator[Future[float]]:
    """The most that was held, once the block is left."""
    with ThreadPoolExecutor(1) as watcher, contextlib.ExitStack() as leaving:
        leaving.callback((is_over := threading.Event()).set)
        yield watcher.submit(_watch, is_over)
