"""Remove a recipe's old run folders. Champions are copies in the registry, which this never touches."""

import time

from rarebird.io import Location
from rarebird.io.ownership import unpublish
from rarebird.pipeline.migration import record_published
from rarebird.pipeline.run_folder import OUTCOME_FILE, RUN_FILE, is_run

_DAYS_TO_FINISH = 7  # An unfinished run may be under way, or wait for its task to be cleared.
_WORKING = ("stages", ".locks", ".frames", "spark.log")


def runs_in(folder: Location) -> list[tuple[float, Location]]:
    """Each with the time at which it last started, the latest first."""
    runs = (child for child in folder.children() if not child.is_hidden and child.is_folder() and is_run(child))
    return sorted((((run / RUN_FILE).info().mtime_ns / 1e9, run) for run in runs), reverse=True)


def prune(folder: Location, n_kept: int, present: Location) -> list[Location]:
    """Returns those that went. A file that the user put in one, or edited there, stays."""
    stale = time.time() - _DAYS_TO_FINISH * 86_400
    surplus = [(started, run) for started, run in runs_in(folder)[n_kept:] if run != present]
    old = [run for started, run in surplus if started < stale or (run / OUTCOME_FILE).exists()]
    for run in old:
        record_published(run)
        for name in _WORKING:
            (run / name).remove()
        unpublish(run)
        (run / RUN_FILE).remove()  # Last, so that removing the run can be taken up after a fault.
        if not run.children():
            run.remove()
    return old
