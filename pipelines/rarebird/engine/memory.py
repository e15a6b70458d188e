"""Watch how much memory this process and its children, such as a local Spark, hold."""

import contextlib
import itertools
import threading
from typing import Self

import psutil

_SECONDS_BETWEEN_LOOKS = 0.2
_LOOKS_PER_SEARCH = 10  # Finding the children reads every process of the machine.


class PeakMemory:
    """While it is entered, `megabytes` follows the most that was held."""

    def __init__(self) -> None:
        self.megabytes = 0.0
        self._processes = [psutil.Process()]
        self._is_over = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)

    def _look(self) -> None:
        n_bytes = 0
        for process in self._processes:
            with contextlib.suppress(psutil.Error):
                n_bytes += process.memory_info().rss
        self.megabytes = max(self.megabytes, n_bytes / 1e6)

    def _watch(self) -> None:
        for n_looks in itertools.count():
            if self._is_over.wait(_SECONDS_BETWEEN_LOOKS):
                return
            if n_looks % _LOOKS_PER_SEARCH == 0:
                self._processes[1:] = self._processes[0].children(recursive=True)
            self._look()

    def __enter__(self) -> Self:
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over.set()
        self._watcher.join()
        self._look()
