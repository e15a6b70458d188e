"""Names for the array types that pass between layers."""

from functools import partial
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic_core import core_schema


class _SavedAsLists:
    def __init__(self, dtype: type) -> None:
        self._dtype = dtype

    def __get_pydantic_core_schema__(self, *_: object) -> core_schema.CoreSchema:
        as_lists = core_schema.plain_serializer_function_ser_schema(np.ndarray.tolist)
        as_array = partial(np.array, dtype=self._dtype)
        return core_schema.no_info_plain_validator_function(as_array, serialization=as_lists)


Bools = NDArray[np.bool_]
Codes = Annotated[NDArray[np.uint8], _SavedAsLists(np.uint8)]
Floats = Annotated[NDArray[np.float64], _SavedAsLists(np.float64)]
Floats32 = NDArray[np.float32]
Ints = Annotated[NDArray[np.int64], _SavedAsLists(np.int64)]
Ints32 = NDArray[np.int32]
Words = NDArray[np.uint64]

N_CODES = 256
MISSING = 0  # The code of a missing value; real values start at 1.
