"""The sections about the table: how it is read, checked and split."""

import codecs
import re
from datetime import datetime
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, field_validator, model_validator

from rarebird.config.methods import AUTO, NONE
from rarebird.config.section import Address, Count, Names, Section, Share, setting

Kind = Literal["numeric", "nominal", "date", "text"]
TypeName = Literal["number", "boolean", "category", "id", "datetime", "time", "duration", "text"]
WarningCheck = Literal["few_positives", "duplicates", "conflicts", "overlap"]  # By default; the others block.
CheckName = Literal["malformed", "unlabelled", "missing", "types", "ranges", WarningCheck, "suites"]
Window = float | Literal["all", "interval"] | None


def _is_date_format(written: str) -> str:
    if not re.fullmatch(r"excel|unix_(s|ms|us|ns)|.*%[Yy].*", written):
        raise ValueError("is no format of dates. Use a pattern such as %d/%m/%Y, or excel, or unix_s, ms, us or ns")
    return written


DateFormat = Annotated[str, AfterValidator(_is_date_format)]


class ReadingOptions(Section):
    """How to read text and workbooks. Whatever is left unset is guessed from the file's first lines."""

    format: Literal["csv", "arff", "libsvm", "jsonl"] | None = setting(None, "Of a text file. By default guessed.")
    sheet: str | None = setting(None, "Of a workbook.")
    quote: Literal['"', "'", "none"] | None = setting(None, "Around a cell that holds a separator.")
    separator: str | None = setting(None, "One character, or tab or space.", pattern=r"^[\t\x01 -!#-~]$")
    decimal: Literal[".", ","] | None = setting(None, "The decimal mark.")
    encoding: str | None = setting(None, "Such as utf-8, utf-16 or cp1252.")
    header: bool | None = setting(None, "Whether the first line names the columns.")
    skip_lines: int | None = setting(None, "Lines above the header.", ge=0)
    day_first: bool | None = setting(None, "Whether 01/02/2024 is in February. By default the column shows it.")
    missing: Names = setting((), "More spellings of a missing value, such as -999.")

    @field_validator("separator", mode="before")
    @classmethod
    def _spell_out(cls, separator: object) -> object:
        names = {"tab": "\t", "\\t": "\t", "space": " "}
        return names.get(separator, separator) if isinstance(separator, str) else separator

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            return encoding and codecs.lookup(encoding).name
        except LookupError:
            raise ValueError("is not an encoding. Use a name such as utf-8, utf-16 or cp1252") from None


class DataSettings(ReadingOptions):
    """The table, and how to read it."""

    path: Address | None = setting(None, "A file, folder, glob or address.")
    test: Address | None = setting(None, "A test set, in place of a share of the table.")
    label: str | None = setting(None, "A name, or with no header a position from 1. ARFF, KEEL and LIBSVM need none.")
    positive: str | None = setting(None, "The class to find. By default the rarer of two; of more, all are told apart.")
    ignore: Names = setting((), "Columns to leave out.")
    always_keep: Names = setting((), "Columns that are kept whatever they weigh. They count toward select.keep.")
    nominal: Names = setting((), "Columns whose numbers are categories.")
    types: dict[str, TypeName] = setting({}, "By column, its type. By default its values show it.")
    formats: dict[str, DateFormat] = setting({}, "By column of dates: a strptime pattern, unix_s, unix_ms or excel.")
    row_id: str | None = setting(None, "A column that names each row. By default its values show it.")
    weight: str | None = setting(None, "A column of sampling weights.")
    connections: Names = setting((), "Airflow connections that hold the sources' credentials.")
    window: Window = setting(None, "Train on so many days of split.time before the run's end, all, or its interval.")
    since: datetime | None = setting(None, "Leave out earlier rows. A DAG sets it for a window of interval.")
    until: datetime | None = setting(None, "Leave out rows from this time on. A DAG sets it for any window.")

    @field_validator("window", mode="before")
    @classmethod
    def _days_or_word(cls, value: object) -> object:
        if value in (None, "all", "interval"):
            return value
        if not re.fullmatch(r"\d+\.?\d*", str(value)) or not float(str(value)):
            raise ValueError("should be a number of days, all or interval")
        return float(str(value))


class GateSettings(Section):
    """What stops a table before training."""

    min_rows: Count = setting(10, "Rows that the table needs.")
    min_class_rows: Count = setting(3, "Rows that each of the three largest classes needs.")
    few_positives: Count = setting(50, "Warn below so many.")
    max_malformed: Share = setting(0.01, "Share of rows that may be set aside.")
    max_unlabelled: Share = setting(0.1, "Share of rows that may have no label.")
    max_missing: Share | None = setting(None, "Share of a column that may be missing. Unset, only an empty one fails.")
    max_duplicates: Share = setting(0.2, "Share of rows that may repeat another's features.")
    max_conflicts: Share = setting(0.05, "Share of rare rows that may equal a row of another class.")
    max_overlap: Share = setting(0.0, "Share of test rows that may equal a training row.")
    types: dict[str, Kind | TypeName] = setting({}, "By column, the type or the kind that it must have.")
    ranges: dict[str, tuple[float | None, float | None]] = setting({}, "By column, its lowest and highest value.")
    suites: Names = setting((), "Files of Great Expectations suites.")
    actions: dict[CheckName, Literal["block", "warn"]] = setting({}, "By check, block or warn.")

    def blocks(self, check: CheckName) -> bool:
        return self.actions.get(check, "warn" if check in get_args(WarningCheck) else "block") == "block"


class SplitSettings(Section):
    """Which rows are held out."""

    test: float = setting(0.2, "Share held out for testing, if there is no test set. It may be 0.", ge=0, le=0.9)
    validation: float = setting(0.2, "Share of the rest held out for validation, without inner folds.", gt=0, le=0.9)
    inner_folds: int | None = setting(None, "Above 1, validate out of so many folds. By default auto.", ge=1, le=20)
    group: str | None = setting(None, "A column whose groups stay whole, or none. By default auto.")
    time: str | None = setting(None, "A column by which later rows are tested, or none. By default auto.")
    copies: Literal["auto", "together"] = setting("auto", "With auto, equal rows are parted if chance explains them.")
    gap: float = setting(0.0, "How long a label takes to be known, in days or a numeric time's own unit.", ge=0)
    folds: int | None = setting(None, "Folds, or rolling backtests, to run as well.", ge=2, le=100)

    @field_validator("inner_folds", "group", "time", mode="before")
    @classmethod
    def _none_if_auto(cls, value: object) -> object:
        return None if value == AUTO else value

    @model_validator(mode="after")
    def _has_one_rule(self) -> Self:
        if self.group not in (None, NONE) and self.time not in (None, NONE):
            raise ValueError("has both a group and a time. Choose one")
        if self.gap and (self.time == NONE or self.group not in (None, NONE)):
            raise ValueError("has a gap but no time. Name the column in split.time")
        return self

    @property
    def is_out_of_fold(self) -> bool:
        return (self.inner_folds or 1) > 1
