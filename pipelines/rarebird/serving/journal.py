"""Posted rows as they came, in SQLite. A restart, or a champion that reads other columns, replays them."""

import hashlib
import json
import os
import sqlite3
from collections.abc import Iterable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from rarebird.errors import InputError
from rarebird.io import Location
from rarebird.serving.rows import Row

FILE = "journal.sqlite"
_SET_UP = """
    pragma journal_mode = wal;
    pragma synchronous = normal;
    create table if not exists entries (
        number integer primary key autoincrement,
        digest blob not null unique,
        kind text not null,
        row text not null,
        row_id text,
        time real
    );
    create index if not exists by_time on entries (time);
    create index if not exists by_row_id on entries (row_id) where row_id is not null;
"""


class Kind(StrEnum):
    """What was posted."""

    SCORED = "scored"
    LABELLED = "labelled"  # A whole event with its label.
    LABEL = "label"  # A row id and a label.


class Entry(NamedTuple):
    """A posted row. Numbers rise in the order of arrival."""

    number: int
    kind: Kind
    row: Row
    time: float | None


def default_folder(model_path: str) -> Path:
    """One for each path that is served, away from the model, whose folder may be read-only or in a store."""
    place, home = Location.of(model_path), Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser()
    return home / "rarebird" / f"{place.name}-{hashlib.sha256(os.fsencode(place.path)).hexdigest()[:12]}"


class Journal:
    """For one thread at a time."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        self._lock = FileLock(folder / "journal.lock", blocking=False, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(f"Another server keeps its state in {folder}. Stop it, or give another --state.") from None
        (folder / FILE).touch(0o600)  # Rows may be personal data.
        try:
            self._database = sqlite3.connect(folder / FILE, check_same_thread=False)
            self._database.executescript(_SET_UP)
        except sqlite3.DatabaseError as error:
            self._lock.release()
            remedy = "Restore it, or remove it to start from the model's own events."
            raise InputError(f"{folder / FILE} cannot be opened: {error}. {remedy}") from None

    def write(self, kind: Kind, rows: Iterable[tuple[Row, str | None, float | None]]) -> None:
        """Each row comes with its id and its time, and is kept once."""
        records = []
        for row, row_id, time in rows:
            text = json.dumps(row, sort_keys=True, separators=(",", ":"))
            records.append((hashlib.sha256(f"{kind}{text}".encode()).digest()[:16], kind, text, row_id, time))
        # A repeated label moves to the end, since the latest counts. A scored row stays ahead of its labels.
        on_repeat = "ignore" if kind is Kind.SCORED else "replace"
        with self._database:
            self._database.executemany(f"insert or {on_repeat} into entries values (null, ?, ?, ?, ?, ?)", records)

    def read(self, after: int, n_entries: int) -> list[Entry]:
        query = "select number, kind, row, time from entries where number > ? order by number limit ?"
        found = self._database.execute(query, (after, n_entries))
        return [Entry(number, Kind(kind), json.loads(text), time) for number, kind, text, time in found]

    def change_times(self, times: Mapping[int, float | None]) -> None:
        """times: by entry. Bare labels then take their events' times anew."""
        if times:
            with self._database:
                self._database.executemany("update entries set time = ?2 where number = ?1", times.items())
                self._database.execute("update entries set time = null where kind = ?", (Kind.LABEL,))

    def latest_times(self, n_events: int, up_to: float) -> list[float]:
        """Of the events that arrived last."""
        # The plus sign keeps SQLite off the index of times, with which it would sort the whole table.
        query = "select time from entries where kind != ? and +time <= ? order by number desc limit ?"
        return [time for (time,) in self._database.execute(query, (Kind.LABEL, up_to, n_events))]

    def forget(self, before: float, now: float) -> None:
        """A bare label lasts as long as its event. What has no time by now counts from `now`."""
        of_event = "select max(event.time) from entries as event where event.row_id = entries.row_id"
        with self._database:
            self._database.execute(f"update entries set time = coalesce(({of_event}), ?) where time is null", (now,))
            self._database.execute("delete from entries where time < ?", (before,))

    def close(self) -> None:
        self._database.close()
        self._lock.release()
