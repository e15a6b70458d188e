"""The interface that stages and methods see."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import NDArray

from rarebird.errors import InputError

_BATCH_ROWS = 32_768
type Combine[Result] = Callable[[Result, Result], Result]
Progress = Callable[[int, int], None]
PartitionWriter = Callable[[int, Iterator[Any]], None]  # Takes a number, and Arrow batches.
LibraryRows = tuple[NDArray[Any], NDArray[Any], NDArray[Any]]  # Features, labels and weights.
Readers = list[Callable[[], LibraryRows]]  # Each is called in a task.
Fitted = tuple[NDArray[Any], ...]


@dataclass(frozen=True)
class LibraryJob:
    """The fitting of an estimator of Spark ML's kind, which runs only on Spark."""

    estimator: str  # Its class, as `module:name`.
    settings: Mapping[str, Any]
    readers: Readers
    export: Callable[[Any], Fitted]  # Takes the arrays out of the fitted model.


def even_ranges(n_items: int, n_ranges: int) -> list[range]:
    """Cut the items into consecutive ranges of about one length, none of them empty."""
    n_ranges = min(n_ranges, n_items)
    return [range(i * n_items // n_ranges, (i + 1) * n_items // n_ranges) for i in range(n_ranges)]


class Engine(ABC):
    """Runs a task, a picklable function with no state of its own, once per item.

    A task may be run again after a fault, so whatever it writes must be safe to write twice.
    """

    def __init__(self) -> None:
        self.on_progress: Progress = lambda n_done, n_tasks: None
        self.starting_seconds = 0.0  # An engine may start late, in the middle of a stage that is being timed.

    @property
    @abstractmethod
    def n_slots(self) -> int:
        """How many tasks run at once. It may shape the tasks, but never their combined result."""

    @abstractmethod
    def map[Item, Result](self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Return the results in the items' order."""

    @abstractmethod
    def reduce[Item, Result](
        self, task: Callable[[Item], Result], items: Sequence[Item], combine: Combine[Result]
    ) -> Result:
        """Combine the results without holding them all.

        `combine` must give the same result in any order and grouping, and may change its
        first argument. There must be at least one item.
        """

    def in_shards[Item](self, items: Sequence[Item], least: float = 0) -> list[Sequence[Item]]:
        """Group items into at least so many shards if they suffice, and into a number that keeps every slot busy."""
        if len(items) == 1:
            return [items]
        n_shards = self.n_slots * max(2, math.ceil(least / self.n_slots))
        return [items[shard.start : shard.stop] for shard in even_ranges(len(items), n_shards)]

    def map_batches[Result](self, task: Callable[[Any], Result], rows: Any) -> list[Result]:
        """`map` over slices of a table or an array that is in memory."""
        return self.map(task, [rows[start : start + _BATCH_ROWS] for start in range(0, len(rows) or 1, _BATCH_ROWS)])

    def export_table(self, address: str, write: PartitionWriter) -> None:
        """Read a table with the engine's own reader, and hand each partition to `write` in a task."""
        raise InputError(f"Only Spark can read {address}. Use --engine spark.")

    @abstractmethod
    def fit_library(self, job: LibraryJob) -> Fitted: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
