"""The settings of features that read earlier events."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from rarebird.config.section import Positive, Section, setting

_LENGTH = re.compile(r"(\d*\.?\d+)\s*([smhdw]?)")
_DAYS = {"s": 1 / 86_400, "m": 1 / 1440, "h": 1 / 24, "d": 1, "w": 7, "": 1}


def in_days(length: str) -> float:
    """Or, if the time is a column of numbers, in its own unit."""
    if not (match := _LENGTH.fullmatch(length.strip().lower())) or not float(match[1]):
        raise ValueError("should be a length above 0, such as 30s, 10m, 6h, 7d or 2w")
    return float(match[1]) * _DAYS[match[2]]


def _checked(length: str) -> str:
    in_days(length)
    return length


def _as_several(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value or []


Length = Annotated[str, AfterValidator(_checked)]
Lengths = Annotated[tuple[Length, ...], BeforeValidator(_as_several)]


class NearbySettings(Section):
    """A mean over earlier rows, weighted by how near they are."""

    of: str = setting(..., "A column of numbers, or the label.")
    latitude: str | None = setting(None, "A column of degrees.")
    longitude: str | None = setting(None, "A column of degrees.")
    km: Positive | None = setting(None, "The width of the kernel on place.")
    days: Positive | None = setting(None, "The width of the kernel on the day of the year.")
    hours: Positive | None = setting(None, "The width of the kernel on the time of day.")
    combine: Literal["product", "sum"] = setting("product", "Of the kernels.")
    window: Length | None = setting(None, "How far back rows count. By default all do.")
    coarse: bool = setting(False, "Move rows to a grid of half widths, which is far quicker for many places.")

    @model_validator(mode="after")
    def _has_a_kernel(self) -> Self:
        if len({self.latitude is None, self.longitude is None, self.km is None}) > 1:
            raise ValueError("needs latitude, longitude and km together, or none of them")
        if not (self.km or self.days or self.hours):
            raise ValueError("needs a kernel. Give km, days or hours")
        return self
