"""How to read text and workbooks. Whatever is left unset is guessed from the file's first lines."""

import codecs
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator


class ReadingOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: Literal["csv", "arff", "libsvm", "jsonl"] | None = None
    sheet: str | None = None
    quote: Literal['"', "'", "none"] | None = None
    separator: Annotated[str, Field(pattern=r"^[\t\x01 -!#-~]$")] | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    header: bool | None = None
    skip_lines: Annotated[int, Field(ge=0)] | None = None
    day_first: bool | None = None
    missing: tuple[str, ...] = ()

    @field_validator("separator", mode="before")
    @classmethod
    def _spell_out(cls, separator: object) -> object:
        names = {"tab": "\t", "\\t": "\t", "space": " "}
        return names.get(separator, separator) if isinstance(separator, str) else separator

    @field_validator("missing", mode="before")
    @classmethod
    def _one_or_many(cls, missing: object) -> object:
        return [missing] if isinstance(missing, str) else missing or []

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            return encoding and codecs.lookup(encoding).name
        except LookupError:
            raise ValueError("is not an encoding. Use a name such as utf-8, utf-16 or cp1252") from None
