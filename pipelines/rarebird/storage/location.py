"""A file or folder, reached through `pyarrow.fs`. Every write appears whole or not at all."""

import contextlib
import io
import json
import os
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import fs

_FILES = fs.LocalFileSystem()


@dataclass(frozen=True, order=True)
class Location:
    path: str

    @classmethod
    def of(cls, path: str | os.PathLike[str]) -> Self:
        # Absolute, since executors have working folders of their own.
        return cls(os.path.abspath(os.path.expanduser(path)))

    def __str__(self) -> str:
        return self.path

    def __truediv__(self, name: str) -> "Location":
        return Location(f"{self.path.rstrip('/')}/{name}")

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    @property
    def parent(self) -> "Location":
        return Location(os.path.dirname(self.path))

    def info(self) -> fs.FileInfo:
        return _FILES.get_file_info(self.path)

    def exists(self) -> bool:
        return bool(self.info().type != fs.FileType.NotFound)

    def is_folder(self) -> bool:
        return bool(self.info().type == fs.FileType.Directory)

    def stamp(self) -> str:
        """Changes when the file does."""
        info = self.info()
        return f"{info.size}@{info.mtime_ns}"

    def children(self) -> list["Location"]:
        if not self.is_folder():
            return []
        return sorted(Location(info.path) for info in _FILES.get_file_info(fs.FileSelector(self.path)))

    def remove(self) -> None:
        if self.is_folder():
            _FILES.delete_dir(self.path)
        elif self.exists():
            _FILES.delete_file(self.path)

    def open(self) -> pa.NativeFile:
        return _FILES.open_input_file(self.path)

    @contextlib.contextmanager
    def create(self) -> Iterator[pa.NativeFile]:
        _FILES.create_dir(self.parent.path)
        with self.draft() as draft:
            with _FILES.open_output_stream(draft.path, compression=None) as stream:
                yield stream
            _FILES.move(draft.path, self.path)

    @contextlib.contextmanager
    def create_folder(self) -> Iterator["Location"]:
        """Yield a folder to fill, which then takes the place of this one."""
        with self.draft() as draft, self.draft() as replaced:
            _FILES.create_dir(draft.path)
            yield draft
            if self.exists():
                _FILES.move(self.path, replaced.path)
            _FILES.move(draft.path, self.path)

    @contextlib.contextmanager
    def draft(self) -> Iterator["Location"]:
        """Yield an unused place beside this one, and clear it afterwards."""
        draft = self.parent / f".draft-{uuid.uuid4().hex}"
        try:
            yield draft
        finally:
            draft.remove()

    def read_bytes(self) -> bytes:
        with self.open() as file:
            return bytes(file.read())

    def write_bytes(self, content: bytes | memoryview) -> None:
        with self.create() as stream:
            stream.write(content)

    def write_text(self, text: str) -> None:
        self.write_bytes(text.encode())

    def read_json(self) -> Any:
        return json.loads(self.read_bytes())

    def write_json(self, content: object) -> None:
        self.write_text(json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n")

    def read_array(self) -> NDArray[Any]:
        return array_from_bytes(self.read_bytes())

    def write_array(self, array: NDArray[Any]) -> None:
        with self.create() as stream:
            np.save(stream, array, allow_pickle=False)

    def read_arrow(self) -> pa.Table:
        with self.open() as file:
            return pa.ipc.open_stream(file).read_all()

    def write_arrow(self, table: pa.Table) -> None:
        with self.create() as stream, pa.ipc.new_stream(stream, table.schema) as writer:
            writer.write_table(table)


def array_from_bytes(content: bytes) -> NDArray[Any]:
    array: NDArray[Any] = np.load(io.BytesIO(content), allow_pickle=False)
    return array
