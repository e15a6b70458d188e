"""Typed results, which `Location.write_json` saves and `Location.read_json` checks."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

T = TypeVar("T")
adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
Omittable = Annotated[T | None, Field(exclude_if=lambda value: value is None)]  # Left out of the JSON if None.


class Record(BaseModel):
    """A result that is written once, and read by attribute."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Versioned(Record):
    """The one field that every format of a stored file has."""

    format: int
