"""The local engine: a thread pool. Kernels and Arrow release the GIL."""

import functools
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from rarebird.engine.base import Combine, Engine, Fitted, LibraryJob
from rarebird.errors import InputError


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class ThreadEngine(Engine):
    """`spark` takes the jobs that only a Spark library can do."""

    def __init__(self, n_cores: int | None = None, spark: Engine | None = None) -> None:
        super().__init__()
        self._spark = spark
        self._n_cores = n_cores or usable_cores()
        self._pool = ThreadPoolExecutor(self._n_cores)

    @property
    def n_slots(self) -> int:
        return self._n_cores

    def map[Item, Result](self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return list(self._results(task, items))

    def reduce[Item, Result](
        self, task: Callable[[Item], Result], items: Sequence[Item], combine: Combine[Result]
    ) -> Result:
        return functools.reduce(combine, self._results(task, items))

    def fit_library(self, job: LibraryJob) -> Fitted:
        if self._spark is None:
            raise InputError(f"{job.estimator} needs Spark, and this engine was given none.")
        return self._spark.fit_library(job)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        if self._spark:
            self._spark.close()

    def _results[Item, Result](self, task: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        # Only a few tasks run ahead, so unread results cannot pile up.
        n_ahead = 2 * self._n_cores
        running = deque(self._pool.submit(task, item) for item in items[:n_ahead])
        for n_done in range(len(items)):
            self.on_progress(n_done, len(items))
            result = running.popleft().result()
            if n_done + n_ahead < len(items):
                running.append(self._pool.submit(task, items[n_done + n_ahead]))
            yield result
        self.on_progress(len(items), len(items))
