"""Text files as streams of UTF-8, whatever their compression and encoding."""

import codecs
import contextlib
from collections.abc import Iterator

import charset_normalizer
import pyarrow as pa

from rarebird.errors import InputError
from rarebird.storage.location import Location

_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh91AY": "bz2", b"\x28\xb5\x2f\xfd": "zstd"}
_HEAD_BYTES = 1 << 20


def compression_of(file: Location) -> str | None:
    with file.open() as handle:
        start = handle.read(7)
    if start.startswith(b"BZh"):
        start = b"BZh9" + start[4:]  # The fourth byte is the compression level.
    return next((name for magic, name in _COMPRESSIONS.items() if start.startswith(magic)), None)


@contextlib.contextmanager
def open_text(file: Location, encoding: str = "utf-8") -> Iterator[pa.NativeFile]:
    try:
        with file.open() as handle:
            stream = pa.input_stream(handle, compression=compression_of(file))
            yield pa.transcoding_input_stream(stream, encoding, "utf-8")
    except UnicodeError:
        raise not_in_encoding(file, encoding) from None
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error}. Write or copy it again.") from None


def is_utf8(text: memoryview) -> bool:
    ends = pa.array([0, len(text)], pa.int64()).buffers()[1]
    try:
        pa.LargeStringArray.from_buffers(1, ends, pa.py_buffer(text)).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def not_in_encoding(file: Location, encoding: str) -> InputError:
    return InputError(f"{file} is not all {encoding} text. Name its encoding: --set data.encoding=cp1252.")


def guess_encoding(file: Location) -> str:
    with open_text(file) as stream:
        head = stream.read(_HEAD_BYTES)
        while head[-1:] >= b"\x80" and (more := stream.read(4)):  # End on a whole character.
            head += more
    usual = ["utf_8", "utf_16", "utf_32", "cp1252"]
    match = charset_normalizer.from_bytes(head, cp_isolation=usual, threshold=1.0).best()
    return codecs.lookup(match.encoding).name if match else "utf-8"
