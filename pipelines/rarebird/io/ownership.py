"""rarebird replaces or removes only what it can tell that it wrote.

An output that the user names is told by how it begins. A file that a run publishes is told by its recorded checksum.
"""

import itertools
import os
import re
from collections.abc import Iterable

from rarebird.errors import InputError
from rarebird.io.location import Location, replace_together

_HEAD_BYTES = 4096
_RECORDS = ".published"
_BEGINNINGS = {
    "comparison": rb'\{\s*"format": \d+,\s*"metric": "\w+",\s*"sets": \[',
    "benchmark": rb'\{.*"rows": \d+,\s*"features": \d+,\s*"cores": \[',
    "page": rb"<!doctype html>.*<title>rarebird ",
    "graph": rb'\{\s*"format": \d+,\s*"rows": \d+,\s*"settings": \{\s*"alpha"',
    "picture": rb'<svg [^>]*text-anchor="middle">\s*<marker id="head" ',
    "ONNX model": rb"\x08.\x12\x08rarebird",  # The format's version, and then the producer's name.
}
Checksums = dict[str, str]  # By path within the run folder.


def foreign_file(place: Location, kind: str) -> InputError:
    return InputError(f"{place} would be overwritten, but it is no {kind} that rarebird wrote. Choose another place.")


def check_outside_working_files(place: Location) -> None:
    """A run's `stages` folder is rarebird's alone: whatever is in it may be cleared."""
    while (parent := place.parent) != place and (parent.is_local or "://" in parent.path):
        if place.name == "stages" and (parent / "run.json").exists():
            raise InputError(f"{place} holds a run's working files, and is cleared at times. Choose another place.")
        place = parent


def check_output(file: Location, kind: str) -> None:
    """Refuse a place that holds anything but an earlier output of this kind."""
    check_outside_working_files(file)
    if file.is_folder():
        raise InputError(f"{file} is a folder. Name a file.")
    if file.exists() and file.size():
        with file.open() as handle:
            if not re.match(_BEGINNINGS[kind], handle.read(_HEAD_BYTES), re.DOTALL):
                raise foreign_file(file, kind)


def checksums(folder: Location, name: str) -> Checksums:
    """Of the file, or of all files in the folder, that has this name."""
    if not (place := folder / name).is_folder():
        return {name: place.checksum()} if place.exists() else {}
    by_child = (checksums(folder, f"{name}/{child.name}") for child in place.children())
    return {path: checksum for found in by_child for path, checksum in found.items()}


def record_of(name: str) -> str:
    """Where, in a run folder, the checksums of what was published under this name are kept."""
    return f"{_RECORDS}/{name}.json"


def _recorded(folder: Location, name: str) -> Checksums:
    record = folder / record_of(name)
    return record.read_json(Checksums) if record.exists() else {}


def unpublish(folder: Location) -> None:
    """Remove the files that were published there and have not been edited, and the folders that this empties."""
    for record in (record for record in (folder / _RECORDS).children() if not record.is_hidden):
        for path, checksum in record.read_json(Checksums).items():
            if (place := folder / path).exists() and not place.is_folder() and place.checksum() == checksum:
                place.remove()
                while (place := place.parent) != folder and not place.children():
                    place.remove()
    (folder / _RECORDS).remove()


def _free_name(path: str, folders: Iterable[Location]) -> str:
    stem, extension = os.path.splitext(path)
    names = (f"{stem}.edited{number if number > 1 else ''}{extension}" for number in itertools.count(1))
    return next(name for name in names if not any((folder / name).exists() for folder in folders))


def _keep_users_files(outbox: Location, folder: Location, name: str, new: Checksums) -> list[str]:
    """Copy into the outbox whatever the user added or edited. Returns a note for each that needs another name."""
    written, notes = _recorded(folder, name), []
    for path, checksum in checksums(folder, name).items():
        if checksum not in (written.get(path), new.get(path)):
            kept_as = _free_name(path, (folder, outbox)) if path in new or path in written else path
            (folder / path).copy(outbox / kept_as)
            if kept_as != path:
                notes.append(f"Kept your {path} as {kept_as}.")
    return notes


def _shown(folder: Location) -> set[str]:
    return {child.name for child in folder.children() if not child.is_hidden}


def publish(outbox: Location, folder: Location, withdrawn: Iterable[str] = ()) -> list[str]:
    """Move all that the outbox holds into the folder, or else nothing. Returns notes for the user.

    withdrawn: names that go from the folder if the outbox has nothing to take their place.
    """
    names, notes = _shown(outbox) | {name for name in withdrawn if (folder / name).exists()}, []
    for name in sorted(names):
        notes += _keep_users_files(outbox, folder, name, new := checksums(outbox, name))
        if not (outbox / record_of(name)).exists():  # A copy brings its own, so that an edit still counts as one.
            (outbox / record_of(name)).write_json(new)
    replace_together({folder / name: outbox / name for name in {*names, *_shown(outbox), *map(record_of, names)}})
    outbox.remove()
    return notes


def copy_published(folder: Location, names: Iterable[str], target: Location) -> None:
    """With their records."""
    for name in names:
        if (folder / name).exists():
            (folder / name).copy(target / name)
            (target / record_of(name)).write_json(_recorded(folder, name))


def restore_published(copy: Location, names: Iterable[str], folder: Location) -> None:
    """Undo what was published under these names since `copy_published`."""
    changed = [name for name in names if _recorded(copy, name) != _recorded(folder, name)]
    with (folder / "outbox").temporary() as outbox:
        copy_published(copy, changed, outbox)
        publish(outbox, folder, changed)
