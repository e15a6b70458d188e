"""A short lock that works between machines, on any store whose listings show what has been written."""

import contextlib
import random
import time
import uuid
from collections.abc import Iterator

from rarebird.io.location import Location

LEASE_SECONDS = 60  # A claim this old was left by a process that died.


def _has_rival(claim: Location) -> bool:
    """Ages go by the store's clock, which is the same for everyone."""
    now, has_rival = claim.info().mtime_ns, False
    for other in claim.parent.children():
        if other != claim and not other.is_hidden and (written := other.info().mtime_ns) is not None:
            if now - written > LEASE_SECONDS * 1e9:
                other.remove()
            else:
                has_rival = True
    return has_rival


@contextlib.contextmanager
def lease(folder: Location) -> Iterator[None]:
    """Each writes a claim and then looks for others'. Of two that overlap, at least one sees the other and yields."""
    claim = folder / uuid.uuid4().hex
    try:
        claim.write_text("")
        while _has_rival(claim):
            claim.remove()
            time.sleep(random.uniform(0.05, 0.5))
            claim.write_text("")
        yield
    finally:
        claim.remove()
