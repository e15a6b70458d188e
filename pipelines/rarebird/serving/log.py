"""The operator's log. A warning that every request would repeat is shown once, and then counted."""

import contextlib
import logging
import re
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass

QUIET_SECONDS = 300
MOST_KINDS = 50

logger = logging.getLogger("rarebird.serve")
_is_muted = ContextVar("is_muted", default=False)
_QUOTED_OR_NUMBER = re.compile(r'("[^"]*")|\d+(?:[,.]\d+)*')


@contextlib.contextmanager
def muted() -> Iterator[None]:
    """In this thread only, which `warnings.catch_warnings` cannot promise."""
    with _is_muted.set(True):
        yield


@dataclass
class _Repeats:
    since: float
    latest: str
    count: int = 0


class WarningLog:
    """Warnings that differ only in their figures are of one kind."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._lock, self._kinds = clock, threading.Lock(), dict[str, _Repeats]()

    def add(self, message: object, *_: object, **__: object) -> None:
        """It can stand in for `warnings.showwarning`."""
        if _is_muted.get():
            return
        text = str(message)
        kind = _QUOTED_OR_NUMBER.sub(r"\1", text)
        with self._lock:
            if kind not in self._kinds and len(self._kinds) >= MOST_KINDS:
                kind = "any other"
            if repeats := self._kinds.get(kind):
                repeats.latest, repeats.count = text, repeats.count + 1
                return
            self._kinds[kind] = _Repeats(self._clock(), text)
        logger.warning(text)

    def report_repeats(self, after_seconds: float = QUIET_SECONDS) -> None:
        with self._lock:
            now = self._clock()
            for kind, repeats in list(self._kinds.items()):
                if now - repeats.since < after_seconds:
                    continue
                if repeats.count:
                    logger.warning(f"{repeats.count:,} more like this: {repeats.latest}")
                    repeats.since, repeats.count = now, 0
                else:
                    del self._kinds[kind]


def start_log() -> WarningLog:
    """Send the server's lines, and all of Python's warnings, to standard error."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logger.setLevel(logging.INFO)
    log = WarningLog()
    # By default Python shows each text once, and remembers them all for ever.
    warnings.simplefilter("always", UserWarning)
    warnings.showwarning = log.add
    return log
