"""The history of scored files: a copy of each for as long as a window can reach it, with labels joined by key.

Nothing here is ever changed in place, and an event counts once however often it is given. So a retry adds nothing,
and a new champion can read whichever columns it needs.
"""

import contextlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import compress

import numpy as np

from rarebird.arrays import MISSING, Ints
from rarebird.config.recipe import Recipe
from rarebird.engine import Engine
from rarebird.errors import InputError
from rarebird.features.history.exchange import EventPart, StoredEvents
from rarebird.features.history.plan import History
from rarebird.io import Location
from rarebird.io.discovery import partition_values
from rarebird.io.names import find_column, folded
from rarebird.io.parsing.cells import hash_rows
from rarebird.io.source import SourcePart
from rarebird.kernels.history.ordering import ROW_ID, TAG
from rarebird.model.earlier_files import refuse_absent, store_events
from rarebird.model.folder import Model
from rarebird.model.reading import columns_to_keep, open_like_training, read_part, with_orders_of
from rarebird.monitoring.ledger import Batch, Ledger, Times
from rarebird.monitoring.quality import Labels


def _relabelled(labels: Labels, tick: float, folder: Location, part: EventPart) -> StoredEvents:
    """Those of the model's own events that have another label by now."""
    events = part.file.read_array()
    tags = (labels.codes_of(hash_rows([events[:, ROW_ID].copy()])) + 1).astype(np.uint64)
    is_new = (tags != 0) & (tags != events[:, TAG])
    events[:, TAG] = tags
    return StoredEvents.write(events[is_new], folder / part.file.name, tick)


def _count_part(model: Model, orders: dict[str, bool], part: SourcePart) -> Ints:
    encoding = model.encoding.with_day_first(orders)
    counts = np.zeros(1 + len(encoding.features), np.int64)
    for _, table in read_part(model, part, [], []):
        codes = encoding.only_known(encoding.encode(table)[0])
        counts += np.append(len(codes), np.count_nonzero(codes == MISSING, axis=0))
    return counts


def _count_missing(model: Model, parts: list[SourcePart], engine: Engine, orders: dict[str, bool]) -> Ints:
    """The rows, and then each feature's with no known value."""
    return sum(
        engine.map(partial(_count_part, model, orders), parts), np.zeros(1 + len(model.encoding.features), np.int64)
    )


def _times(events: StoredEvents, tick: float) -> Times | None:
    ticks = events.coverage.events
    return Times(ticks[0] * tick, ticks[ticks.size // 2] * tick, (ticks[-1] + 1) * tick) if ticks.size else None


@dataclass(frozen=True)
class RecentFiles:
    """For a champion with history features."""

    recipe: Recipe
    ledger: Ledger
    model: Model
    history: History
    engine: Engine

    def _copy(self, name: str, file: Location) -> None:
        """Under any folders that name a column."""
        if not (folder := self.ledger.copy_of(name)).exists():
            assert self.recipe.score.path
            named = set(partition_values(file, self.recipe.score.path))
            steps = [step for step in file.parent.path.split("/") if step.partition("=")[0] in named]
            with folder.create_folder() as temporary:
                file.copy(temporary / "/".join([*steps, file.name]))

    def _read(self, name: str, labels: Labels | None, scratch: Location) -> StoredEvents:
        """No events of a file that this champion cannot read. A new one is refused when it is scored."""
        path, options = self.ledger.copy_of(name).path, self.recipe.data
        with contextlib.suppress(InputError):
            source = open_like_training(self.model, path, options, scratch, self.engine)
            refuse_absent(self.model, source.names, path)
            join = None
            with contextlib.suppress(InputError):  # It may have been scored before the recipe had this key.
                key = [find_column(each, source.names, "A key", path) for each in self.recipe.score.key]
                join = (key, partial(labels.of_rows, key)) if labels else None
            return store_events(self.model, source, options.day_first, scratch / name, self.engine, join=join)
        return StoredEvents()

    def _would_pass_the_gate(self, name: str, scratch: Location) -> bool:
        """A file that will be refused is no history for those that came with it."""
        path, options, encoding = self.ledger.copy_of(name).path, self.recipe.data, self.model.encoding
        is_own = np.isin(encoding.names, encoding.history_names, invert=True)
        if not is_own.any():
            return True
        own = replace(self.model, encoding=encoding.subset(list(compress(encoding.names, is_own))))
        try:
            source = open_like_training(self.model, path, options, scratch, self.engine)
            columns_to_keep(self.model, source.names, [], path)
            count = partial(_count_missing, own, source.parts, self.engine)
            n_rows, *n_missing = with_orders_of(count, encoding, source, options.day_first)
        except InputError:
            return False
        by_feature = np.zeros(is_own.size, np.int64)
        by_feature[is_own] = n_missing
        return not self.model.lost_features(by_feature, n_rows)

    def _horizon(self, times: Sequence[Times]) -> float:
        """What ends before it, no window of the next file will reach. One misdated file must not move it."""
        middles = sorted(each.middle for each in times)
        return middles[-2] - self.history.reach if len(middles) > 1 else -math.inf

    def events(
        self, batches: Sequence[Batch], new: Mapping[str, Location], scratch: Location
    ) -> tuple[StoredEvents, dict[str, Times | None]]:
        """All that the new files' windows can reach, and by batch the new files' times."""
        labels, tick = self._labels(), self.history.tick
        for name, file in new.items():
            self._copy(name, file)
        sound = [name for name in new if len(new) == 1 or self._would_pass_the_gate(name, scratch)]
        of_new = {name: self._read(name, labels, scratch) for name in sound}
        times, by_batch = {name: _times(events, tick) for name, events in of_new.items()}, {}
        since = min((each.first for each in times.values() if each), default=math.inf) - self.history.reach
        for batch in batches:
            if batch.output and batch.name not in new and not (batch.times and batch.times.last < since):
                # An earlier champion may have kept less. The file itself will do, if it is still there.
                if (file := Location(batch.file)).exists() and file.stamp() == batch.stamp:
                    self._copy(batch.name, file)
                by_batch[batch.name] = self._read(batch.name, labels, scratch)
                if not batch.times:
                    batch.times = _times(by_batch[batch.name], tick)
                    self.ledger.record(batch)
        in_order = [self._relabelled_state(labels, scratch), *by_batch.values(), *of_new.values()]
        return reduce(StoredEvents.then, in_order, StoredEvents()), times

    def _labels(self) -> Labels | None:
        return Labels.read_any(self.recipe, self.model.classes, self.engine) if self.history.layout.classes else None

    def _relabelled_state(self, labels: Labels | None, scratch: Location) -> StoredEvents:
        if not labels or list(map(folded, self.recipe.score.key)) != [folded(self.history.layout.row_id or "")]:
            return StoredEvents()
        task = partial(_relabelled, labels, self.history.tick, scratch / "state")
        return sum(self.engine.map(task, self.model.state.parts), StoredEvents())

    def prune(self, batches: Sequence[Batch]) -> None:
        """Keep the copies of scored files that the longest window can still reach."""
        times = {batch.name: batch.times for batch in batches if batch.output and batch.times}
        horizon = self._horizon(list(times.values()))
        for copy in self.ledger.copies():
            if copy.name not in times or times[copy.name].last < horizon:
                copy.remove()
