"""Remove a recipe's old run folders. Champions are copies in the registry, which this never touches."""

import time

from rarebird.io.location import Location
from rarebird.pipeline.run_folder import OUTCOME_FILE, RUN_FILE

_DAYS_TO_FINISH = 7  # An unfinished run may be under way, or wait for its task to be cleared.


def runs_in(folder: Location) -> list[tuple[float, Location]]:
    """Each with the time at which it last started, the latest first."""
    runs = (child for child in folder.children() if not child.is_hidden and child.is_folder())
    written = (((run / RUN_FILE).info().mtime_ns, run) for run in runs)
    return sorted(((when / 1e9, run) for when, run in written if when is not None), reverse=True)


def prune(folder: Location, n_kept: int, present: Location) -> list[Location]:
    """Returns those that went."""
    old = [
        run
        for started, run in runs_in(folder)[n_kept:]
        if run != present and ((run / OUTCOME_FILE).exists() or time.time() - started > _DAYS_TO_FINISH * 86_400)
    ]
    for run in old:
        # It is known as a run until the rest has gone, so removing it can be taken up after a fault.
        for child in run.children():
            if child.name not in (RUN_FILE, OUTCOME_FILE):
                child.remove()
        run.remove()
    return old
