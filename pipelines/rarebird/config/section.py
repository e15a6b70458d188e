"""What the sections of a recipe are made of."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Annotated, Any, ClassVar, Self

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field, GetPydanticSchema, model_validator

from rarebird.config.addresses import is_remote
from rarebird.config.methods import Registry

# A login before the host, or a parameter. In a path, `signup_date=…` and `key=…` are only a partition's folders.
_CREDENTIALS = re.compile(
    r"//[^/]*@|:\w+/[^/@]+@|[?&;:,(][^/=]*(secret|passw[^/=]*|pwd|token|sig|signature|key)=", re.IGNORECASE
)


def setting(default: object, description: str, **constraints: Any) -> Any:
    """The description is the one in the manual, the JSON Schema and a new project's recipe."""
    return Field(default, description=description, **constraints)


def one_of(names: Sequence[str]) -> GetPydanticSchema:
    def check(name: str) -> str:
        if name not in names:
            raise ValueError(f"is unknown. Use one of: {', '.join(names)}")
        return name

    return GetPydanticSchema(AfterValidator(check).__get_pydantic_core_schema__, lambda *_: {"enum": list(names)})


def as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value or []


def _without_credentials(path: str) -> str:
    if is_remote(path) and _CREDENTIALS.search(path.partition("#")[0]):
        raise ValueError("holds credentials, which would be saved with the run. Put them in the environment")
    return path


Count = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
PopulationSize = Annotated[int, Field(ge=3, le=1000)]
Budget = Annotated[int, Field(ge=1, le=10_000_000)]
Names = Annotated[tuple[str, ...], BeforeValidator(as_list)]
Address = Annotated[str, Field(min_length=1), AfterValidator(_without_credentials)]


class Section(pydantic.BaseModel):
    """A group of settings. One that it does not know is refused."""

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @classmethod
    def complete(cls) -> type[Section]:
        """The class that has a field for everything that this section takes."""
        return cls


class MethodSection(Section):
    """A section that also takes, under each method's name, the `Settings` that the method declares."""

    model_config = pydantic.ConfigDict(extra="allow")
    METHODS: ClassVar[Registry]

    @classmethod
    def complete(cls) -> type[Section]:
        return cls._with_methods(*cls.METHODS)

    @classmethod
    @cache
    def _with_methods(cls, *names: str) -> type[Section]:
        kinds = {name: cls.METHODS.load(name).Settings for name in names if name in cls.METHODS}
        declared: dict[str, Any] = {name: (info.annotation, info) for name, info in cls.model_fields.items()}
        declared |= {name: (kind, kind()) for name, kind in kinds.items() if kind.model_fields}
        return pydantic.create_model(cls.__name__, __base__=Section, **declared)

    @model_validator(mode="after")
    def _check_methods(self) -> Self:
        """Only settings that differ from a method's defaults are kept, so equal recipes compare equal."""
        if given := self.model_extra:
            checked = self._with_methods(*given).model_validate(given)
            for name in list(given):
                given[name] = getattr(checked, name)
                if given[name] == type(given[name])():
                    del given[name]
        return self

    def of(self, method: str) -> Any:
        return (self.model_extra or {}).get(method) or self.METHODS.load(method).Settings()

    def __getattr__(self, name: str) -> Any:
        return self.of(name) if name in self.METHODS else super().__getattribute__(name)
