"""From a file, a folder or a glob to the files that hold a table."""

import contextlib
import fnmatch
import re
from collections.abc import Iterator
from urllib.parse import unquote

from rarebird.errors import InputError, NoFilesError
from rarebird.io.location import Location

_TABLE_FILE = re.compile(
    r"\.(csv|tsv|psv|data?|parquet|parq|pq|arff|jsonl|ndjson|xlsx|(lib)?svm)(\.(gz|bz2|zst))?$", re.IGNORECASE
)
_WILDCARD = re.compile(r"[*?[]")
_ICEBERG_METADATA = re.compile(r"\.metadata\.json(\.gz)?$")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def _is_hidden(place: Location) -> bool:
    return place.name.startswith((".", "_", "~$")) and "=" not in place.name


def _children(folder: Location) -> list[Location]:
    children = folder.children()
    if any(child.name in ("_delta_log", ".hoodie") for child in children):
        remedy = f"Have Spark read it, as delta:{folder} or table:NAME."
        raise InputError(f"{folder} is a Delta or Hudi table, whose files include deleted rows. {remedy}")
    metadata = (file for child in children if child.name == "metadata" for file in child.children())
    if any(_ICEBERG_METADATA.search(file.name) for file in metadata):
        remedy = "Have Spark read it through its catalog, as table:NAME."
        raise InputError(f"{folder} is an Iceberg table, whose files include replaced and deleted rows. {remedy}")
    return children


def _check_folders_above(folder: Location) -> None:
    """Refuse a table's `data` folder, or a partition of it, as the table itself would be."""
    with contextlib.suppress(OSError):  # A user may be allowed to list this folder alone.
        while folder.name == "data" or "=" in folder.name:
            _children(folder := folder.parent)


def _root(path: str) -> Location:
    """The path itself, or of a glob the folder where it starts."""
    root = Location.of(path)
    while not root.exists():
        root = root.parent
    return root


def _walk(folder: Location) -> Iterator[Location]:
    for child in _children(folder):
        if not _is_hidden(child):
            yield from _walk(child) if child.is_folder() else [child]


def _files_in(folder: Location) -> list[Location]:
    files = list(_walk(folder))
    # A folder often holds a README or a licence beside its tables.
    return [file for file in files if _TABLE_FILE.search(file.name)] or files


def _expand(pattern: Location) -> list[Location]:
    """`**` stands for any folders, or none."""
    if pattern.exists():
        return [pattern]
    if not _WILDCARD.search(pattern.path):
        return []
    folders = _expand(pattern.parent)
    if pattern.name == "**":
        for folder in folders:
            folders += [child for child in folder.children() if child.is_folder() and not _is_hidden(child)]
        return folders
    children = (child for folder in folders for child in _children(folder))
    return [child for child in children if fnmatch.fnmatchcase(child.name, pattern.name) and not _is_hidden(child)]


def find_files(path: str) -> list[Location]:
    """Ordered by path."""
    matches = _expand(Location.of(path))
    files = {file for match in matches for file in (_files_in(match) if match.is_folder() else [match])}
    if not files:
        raise NoFilesError(f"There is no file at {path}. Give a file, a folder or a glob.")
    if (root := _root(path)).is_folder():
        _check_folders_above(root)
    return sorted(files)


def partition_values(file: Location, path: str) -> dict[str, str | None]:
    """The columns that folders below `path` stand for, as in `year=2024/part-0.parquet`."""
    folders = file.path.removeprefix(_root(path).path).split("/")[:-1]
    pairs = (map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder)
    return {name: None if value == _NULL_PARTITION else value for name, value in pairs}
