"""Typed results, which `Location.write_json` saves and `Location.read_json` checks."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

T = TypeVar("T")
adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
Omittable = Annotated[T | None, Field(exclude_if=lambda value: value is None)]  # Left out of the JSON if None.


def as_json(content: object, kind: Any = None, context: object = None) -> bytes:
    """kind: the content's type, where its class does not say all, as of a list."""
    return adapter(kind or type(content)).dump_json(content, indent=1, by_alias=True, context=context) + b"\n"


class Record(BaseModel):
    """A result that is written once, and read by attribute."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Versioned(Record):
    """The one field that every format of a stored file has."""

    format: int
