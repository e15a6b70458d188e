"""Lets the tasks that run in one process share what they would each load."""

import functools
import threading
from collections.abc import Callable
from typing import Any, cast

from rarebird.io.location import Location

_LOCK = threading.Lock()


@functools.lru_cache(maxsize=8)
def _load(load: Callable[[Location], Any], folder: Location, stamps: tuple[str, ...]) -> Any:
    return load(folder)


def load_once[Loaded](load: Callable[[Location], Loaded], folder: Location) -> Loaded:
    """Return load(folder), loading again only if the folder's files have changed."""
    stamps = tuple(file.stamp() for file in folder.children())
    with _LOCK:
        return cast(Loaded, _load(load, folder, stamps))
