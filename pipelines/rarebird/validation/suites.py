"""Run users' Great Expectations suites on the whole table, a few columns at a time."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from rarebird.data.columns import Column
from rarebird.data.table import Table
from rarebird.errors import InputError
from rarebird.io import Location
from rarebird.io.parsing.column_types import Category
from rarebird.io.parsing.spellings import Spellings
from rarebird.validation.expectations import Check, build, new_context, one_of_values, validate

_MOST_CELLS = 50_000_000
_COUNTS_ONLY = {"result_format": "BASIC", "partial_unexpected_count": 0}
_SEE = "(see the suite)"
# The settings of an expectation that can spell out cells, and what the Data Docs show for each.
_HIDDEN = {
    **dict.fromkeys(("regex", "like_pattern", "row_condition"), _SEE),
    **dict.fromkeys(("value_set", "regex_list", "like_pattern_list"), (_SEE,)),
    "value_pairs_set": [(_SEE, _SEE)],
    "partition_object": {"values": [_SEE], "weights": [1]},
}


class _SuiteRow(NamedTuple):
    """How one expectation of a suite fared."""

    success: bool
    complaint: str


def _load_expectations(path: str) -> list[Any]:
    """One by one, since a suite would silently drop any that it cannot build."""
    try:
        return list(map(build, Location.of(path).read_json(dict)["expectations"]))
    except Exception as error:  # Great Expectations raises many unrelated types.
        cause = str(error).strip().split("\n")[0]
        raise InputError(f"{path} is not a Great Expectations 1.x suite in JSON: {cause}") from None


def _columns_of(expectation: Any, names: Sequence[str]) -> list[str]:
    settings = expectation.configuration.kwargs
    if expectation.expectation_type.startswith("expect_table"):
        return []
    named = [*(settings.get(key) for key in ("column", "column_A", "column_B")), *(settings.get("column_list") or ())]
    condition = str(settings.get("row_condition") or "")
    return [name for name in names if name in named or name in condition]


def _batches(suite: list[Any], table: Table) -> Iterator[tuple[set[str], list[Any]]]:
    needed, expectations = set[str](), list[Any]()
    for expectation in suite:
        columns = set(_columns_of(expectation, table.names))
        if expectations and not columns <= needed and len(needed | columns) * table.profile.n_rows > _MOST_CELLS:
            yield needed, expectations
            needed, expectations = set(), []
        needed |= columns
        expectations.append(expectation)
    yield needed, expectations


def _read(table: Table, columns: dict[str, Column], needed: set[str]) -> dict[str, Any]:
    """All columns, so that the table's shape can be judged; those not needed take no memory."""
    batches: dict[str, list[Any]] = {name: [] for name in needed}
    for part in table.parts if needed else ():
        for _, batch in part.read(list(batches)):
            for name in needed:
                batches[name].append(columns[name].tidy_values(batch).to_numpy(zero_copy_only=False))
    blank = np.broadcast_to(np.nan, table.profile.n_rows)
    return {name: np.concatenate(batches.pop(name)) if name in needed else blank for name in table.names}


def _redact(result: Any) -> None:
    """Keep counts and statistics. Lists of values, found or expected, and error texts may quote personal data."""
    result.result = {key: value for key, value in result.result.items() if isinstance(value, int | float | np.number)}
    if result.exception_info and result.exception_info.get("raised_exception") is not False:
        message = "It could not be evaluated. Is its column there, and of the right type?"
        result.exception_info = {"raised_exception": True, "exception_message": message, "exception_traceback": ""}
    config = result.expectation_config
    config.kwargs |= {key: hidden for key, hidden in _HIDDEN.items() if config.kwargs.get(key)}
    result.rendered_content = config.rendered_content = None


def _complaint(suite: str, result: Any) -> str:
    config, figures = result.expectation_config, result.result
    subject = f'column "{config.kwargs["column"]}"' if "column" in config.kwargs else "the table"
    detail = f" in {figures['unexpected_count']:,} row(s)" if "unexpected_count" in figures else ""
    detail += f", at {figures['observed_value']:g}" if "observed_value" in figures else ""
    return f"In the suite {suite}, {subject} fails {config.type}{detail}."


def _write_data_docs(context: Any, verdicts: dict[str, Any], folder: Location) -> None:
    from great_expectations.core import RunIdentifier
    from great_expectations.data_context.types import resource_identifiers as identifiers

    for name, verdict in verdicts.items():
        run_id = RunIdentifier("gate")
        verdict.suite_name, verdict.meta = name, {**verdict.meta, "run_id": run_id}
        key = identifiers.ValidationResultIdentifier(identifiers.ExpectationSuiteIdentifier(name), run_id, "table")
        context.validation_results_store.set(key, verdict)
    with tempfile.TemporaryDirectory() as scratch:
        store = {"class_name": "TupleFilesystemStoreBackend", "base_directory": scratch}
        index = {"class_name": "DefaultSiteIndexBuilder"}
        site = {"class_name": "SiteBuilder", "store_backend": store, "site_index_builder": index}
        context.add_data_docs_site("gate", site)
        context.build_data_docs()
        for file in filter(Path.is_file, Path(scratch).rglob("*")):
            (folder / file.relative_to(scratch).as_posix()).write_bytes(file.read_bytes())


def suite_checks(paths: Sequence[str], table: Table, columns: list[Column], data_docs: Location) -> list[Check]:
    """Run the suites and write their Data Docs; return a check for each that all of it passed."""
    context, verdicts, checks = new_context(), {}, []
    has_words = Spellings.of(pa.array(map(str, table.profile.label_counts), pa.string())).words.drop_null()
    label = Column(table.label, Category(), "nominal" if len(has_words) else "numeric")
    by_name = {column.name: column.as_written() for column in (*columns, label)}
    for number, path in enumerate(paths, 1):
        name = f"{number}-{Path(path).stem}".replace(".", "-")
        batches = ((_read(table, by_name, needed), some) for needed, some in _batches(_load_expectations(path), table))
        verdicts[name] = validate(context, batches, _COUNTS_ONLY)
        for result in verdicts[name].results:
            _redact(result)
        rows = [_SuiteRow(bool(each.success), _complaint(Path(path).stem, each)) for each in verdicts[name].results]
        checks.append(Check(f"suite {name}", rows, one_of_values("success", True), "{complaint}", "suites"))
    _write_data_docs(context, verdicts, data_docs)
    return checks
