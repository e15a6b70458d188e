"""Arrays that are too long for JSON's lists. Each is saved as one string: NumPy's format, Zstandard and base 64."""

import base64
import io
from compression import zstd
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PlainSerializer, PlainValidator


def _pack(array: NDArray[Any]) -> str:
    np.save(saved := io.BytesIO(), np.ascontiguousarray(array), allow_pickle=False)
    return base64.b64encode(zstd.compress(saved.getbuffer(), level=1)).decode()


def _unpack(packed: str | NDArray[Any]) -> NDArray[Any]:
    if isinstance(packed, np.ndarray):
        return packed
    return np.load(io.BytesIO(zstd.decompress(base64.b64decode(packed))), allow_pickle=False)


Packed = Annotated[NDArray[Any], PlainValidator(_unpack), PlainSerializer(_pack)]
