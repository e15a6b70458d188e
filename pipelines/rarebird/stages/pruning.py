"""Remove a recipe's old run folders. Champions are copies in the store of models, which this never touches."""

import time

from rarebird.stages.run_folder import OUTCOME_FILE, Run
from rarebird.storage.location import Location

_DAYS_TO_FINISH = 7  # An unfinished run may be under way, or wait for its task to be cleared.


def runs_in(folder: Location) -> list[tuple[float, Location]]:
    """Each with the time at which it last started, the latest first."""
    started = ((Run.started(child), child) for child in folder.children() if not child.is_hidden)
    return sorted(((when, child) for when, child in started if when is not None), reverse=True)


def prune(folder: Location, n_kept: int, present: Location) -> list[Location]:
    """Returns those that went."""
    old = [
        run
        for started, run in runs_in(folder)[n_kept:]
        if run != present and ((run / OUTCOME_FILE).exists() or time.time() - started > _DAYS_TO_FINISH * 86_400)
    ]
    for run in old:
        Run.remove(run)
    return old
