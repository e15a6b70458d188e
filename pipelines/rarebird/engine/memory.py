"""Watch how much memory this process and its children, such as a local Spark, hold."""

import contextlib
import threading
from typing import Self

import psutil

_SECONDS_BETWEEN_LOOKS = 0.2


class PeakMemory:
    def __init__(self) -> None:
        self.megabytes = 0.0
        self._is_over = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)

    def _look(self) -> None:
        own, n_bytes = psutil.Process(), 0
        for process in (own, *own.children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                n_bytes += process.memory_info().rss
        self.megabytes = max(self.megabytes, n_bytes / 1e6)

    def _watch(self) -> None:
        while not self._is_over.wait(_SECONDS_BETWEEN_LOOKS):
            self._look()

    def __enter__(self) -> Self:
        self._watcher.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over.set()
        self._watcher.join()
        self._look()
