"""A file or folder, here or in an object store, reached through `pyarrow.fs`.

A file appears whole or not at all. So does a folder here; a store can only move it file by file.
"""

import contextlib
import errno
import functools
import gc
import hashlib
import io
import math
import os
import shutil
import threading
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import fs
from pydantic_core import core_schema

from rarebird.errors import InputError, RarebirdError
from rarebird.io.records import Versioned, adapter, as_json

_LOCAL = fs.LocalFileSystem()
_PARSING = threading.Lock()
_COPY_BYTES = 8 << 20
_STORES = ("s3", "gs")
_PASSING = (errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.EMFILE, errno.ENOMEM)
_S3_SETTINGS = ("AWS_ENDPOINT_URL", "AWS_REGION", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")


@functools.lru_cache(maxsize=8)
def _store(
    scheme: str, bucket: str, endpoint: str | None, region: str | None, *credentials: str | None
) -> fs.FileSystem:
    """Arrow finds the credentials itself; they are passed so that new ones get a new client."""
    if scheme == "s3" and (endpoint or region):
        return fs.S3FileSystem(endpoint_override=endpoint, region=region)
    return fs.FileSystem.from_uri(f"{scheme}://{bucket}")[0]


@contextlib.contextmanager
def _parsing_alone() -> Iterator[None]:
    """NumPy reads a header with Python's parser, which in 3.11 fails if a thread or a finalizer enters it meanwhile."""
    with _PARSING:
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            yield
        finally:
            if was_enabled:
                gc.enable()


@dataclass(frozen=True, order=True)
class Location:
    """An absolute path or the address of an object."""

    path: str

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        """In JSON, a place within the `root` folder is relative to it, so that the folder can be moved."""

        def save(place: Location, info: Any) -> str:
            return place.path.removeprefix(f"{info.context}/") if info.context else place.path

        def load(path: Any, info: Any) -> Location:
            if isinstance(path, Location):
                return path
            return Location(path) if path.startswith("/") or "://" in path else info.context / path

        saving = core_schema.plain_serializer_function_ser_schema(save, info_arg=True)
        return core_schema.with_info_plain_validator_function(load, serialization=saving)

    @classmethod
    def of(cls, path: str | os.PathLike[str]) -> Self:
        scheme, is_url, _ = str(path).partition("://")
        if not is_url:
            # Absolute, since executors have working folders of their own.
            return cls(os.path.abspath(os.path.expanduser(path)))
        if scheme not in _STORES:
            raise InputError(f"Files cannot be kept at {scheme}:// addresses. Use a path, s3:// or gs://.")
        return cls(str(path).rstrip("/"))

    def __str__(self) -> str:
        return self.path

    def __truediv__(self, name: str) -> Location:
        return Location(f"{self.path.rstrip('/')}/{name}")

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    @property
    def parent(self) -> Location:
        return Location(os.path.dirname(self.path))

    @property
    def is_local(self) -> bool:
        return self.path.startswith("/")

    @property
    def is_hidden(self) -> bool:
        """As a temporary place is."""
        return self.name.startswith(".")

    @property
    def local_stand_in(self) -> Path:
        """For locks and logs, which an object store cannot hold."""
        if self.is_local:
            return Path(self.path)
        cache = Path(os.environ.get("XDG_CACHE_HOME", "~/.cache")).expanduser()
        return cache / "rarebird" / hashlib.sha256(self.path.encode()).hexdigest()[:16]

    @property
    def _key(self) -> str:
        return self.path if self.is_local else self.path.partition("://")[2]

    @property
    def _files(self) -> fs.FileSystem:
        if self.is_local:
            return _LOCAL
        return _store(self.path.partition("://")[0], self._key.split("/")[0], *map(os.environ.get, _S3_SETTINGS))

    def info(self) -> fs.FileInfo:
        return self._files.get_file_info(self._key)

    def exists(self) -> bool:
        return bool(self.info().type != fs.FileType.NotFound)

    def is_folder(self) -> bool:
        return bool(self.info().type == fs.FileType.Directory)

    def stamp(self) -> str:
        """Changes when the file does."""
        info = self.info()
        return f"{info.size}@{info.mtime_ns}"

    def size(self) -> int:
        """In bytes, of a file or of all in a folder."""
        return sum(child.size() for child in self.children()) if self.is_folder() else self.info().size

    def checksum(self) -> str:
        with self.open() as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def children(self) -> list[Location]:
        if not self.is_folder():
            return []
        return sorted(self / info.base_name for info in self._files.get_file_info(fs.FileSelector(self._key)))

    def remove(self) -> None:
        with contextlib.suppress(FileNotFoundError):  # Another process may be at it too.
            match self.info().type:
                case fs.FileType.Directory:
                    self._files.delete_dir(self._key)
                case fs.FileType.File:
                    self._files.delete_file(self._key)

    def open(self) -> pa.NativeFile:
        return self._files.open_input_file(self._key)

    @contextlib.contextmanager
    def create(self) -> Iterator[pa.NativeFile]:
        if self.is_local:
            _LOCAL.create_dir(self.parent.path)
        with self.temporary() as temporary:
            with self._files.open_output_stream(temporary._key, compression=None) as stream:
                yield stream
            self._files.move(temporary._key, self._key)

    @contextlib.contextmanager
    def create_folder(self) -> Iterator[Location]:
        """Yield a place to fill, which then takes the place of this folder."""
        with self.temporary() as temporary:
            yield temporary
            replace_together({self: temporary})

    def copy(self, target: Location) -> None:
        """Between any two stores."""
        if self.is_folder():
            for child in self.children():
                child.copy(target / child.name)
        else:
            with self.open() as source, target.create() as stream:
                shutil.copyfileobj(source, stream, _COPY_BYTES)  # Arrow's own `upload` drops a failed write's error.

    def move(self, target: Location) -> None:
        if self.is_local:
            _LOCAL.create_dir(target.parent.path)
        if self.is_local or not self.is_folder():
            self._files.move(self._key, target._key)
            return
        with contextlib.ExitStack() as undo:
            for child in self.children():
                child.move(moved := target / child.name)
                undo.callback(moved.move, child)
            undo.pop_all()
        self.remove()

    @contextlib.contextmanager
    def temporary(self) -> Iterator[Location]:
        """Yield an unused place beside this one, and clear it afterwards."""
        temporary = self.parent / f".temporary-{uuid.uuid4().hex}"
        try:
            yield temporary
        finally:
            temporary.remove()

    def read_bytes(self) -> bytes:
        with self.open() as file:
            return bytes(file.read())

    def write_bytes(self, content: bytes | memoryview) -> None:
        with self.create() as stream:
            stream.write(content)

    def write_text(self, text: str) -> None:
        self.write_bytes(text.encode())

    def read_json[Loaded](self, kind: type[Loaded], root: Location | None = None) -> Loaded:
        return adapter(kind).validate_json(self.read_bytes(), context=root)

    def read_versioned[Loaded](self, kind: type[Loaded], newest_format: int) -> Loaded:
        """As `read_json`, for a file with a `format`. One that a later rarebird wrote is refused."""
        content = self.read_bytes()
        if (found := Versioned.model_validate_json(content).format) > newest_format:
            newer = f"{self} has format {found}, but this rarebird reads up to format {newest_format}."
            raise InputError(f"{newer} Upgrade rarebird.")
        return adapter(kind).validate_json(content)

    def write_json(self, content: object, kind: Any = None, root: Location | None = None) -> None:
        self.write_bytes(as_json(content, kind, root))

    def read_array(self, start: int = 0, stop: int | None = None, into: NDArray[Any] | None = None) -> NDArray[Any]:
        """Or only some of its rows. They are read straight into place, with no copy."""
        with self.open() as file:
            np.lib.format.read_magic(file)
            header = (length := file.read(2)) + file.read(int.from_bytes(length, "little"))
            with _parsing_alone():
                (n_rows, *row_shape), _, dtype = np.lib.format.read_array_header_1_0(io.BytesIO(header))
            if dtype.hasobject:
                raise InputError(f"{self} holds Python objects, which rarebird never writes or loads.")
            array = np.empty(((n_rows if stop is None else stop) - start, *row_shape), dtype) if into is None else into
            file.seek(file.tell() + start * dtype.itemsize * math.prod(row_shape))
            read_into(array, file)
        return array

    def write_array(self, array: NDArray[Any]) -> None:
        with self.create() as stream:
            np.save(stream, np.asarray(array, order="C"), allow_pickle=False)

    def read_arrow(self) -> pa.Table:
        """A local file is mapped, so only what is used is read."""
        with pa.memory_map(self.path) if self.is_local else self.open() as file:
            return pa.ipc.open_stream(file).read_all()

    def write_arrow(self, table: pa.Table) -> None:
        with self.create() as stream, pa.ipc.new_stream(stream, table.schema) as writer:
            writer.write_table(table)


def replace_together(new_places: Mapping[Location, Location]) -> None:
    """Move into each place what is at its new place, which may be nothing. If a move fails, all are undone."""
    with contextlib.ExitStack() as temporaries, contextlib.ExitStack() as undo:
        for place, new_place in sorted(new_places.items()):
            if place.exists():
                # One file takes another's place in a single step, so a reader always finds one.
                is_swapped = new_place.exists() and not new_place.is_folder() and not place.is_folder()
                (place.copy if is_swapped else place.move)(old_place := temporaries.enter_context(place.temporary()))
                undo.callback(old_place.move, place)
            if new_place.exists():
                new_place.move(place)
                undo.callback(place.move, new_place)
        undo.pop_all()


def write_together(files: Mapping[Location, bytes]) -> None:
    """All of them, or none."""
    with contextlib.ExitStack() as temporaries:
        new_places = {file: temporaries.enter_context(file.temporary()) for file in files}
        for file, content in files.items():
            new_places[file].write_bytes(content)
        replace_together(new_places)


def classify_io_error(error: Exception, file: Location, complaint: str) -> RarebirdError:
    """Bad input is final, and any other fault is retried. Arrow gives a store's faults no code, so all may pass."""
    may_pass = isinstance(error, OSError) and (not file.is_local or error.errno in _PASSING)
    return RarebirdError(f"{file} could not be read: {error}") if may_pass else InputError(complaint)


def read_into(array: NDArray[Any], file: pa.NativeFile) -> None:
    if array.size and file.readinto(array.reshape(-1).view(np.uint8)) < array.nbytes:
        raise OSError("A working file of the run is cut short. Delete the run's stages folder, and run again.")
