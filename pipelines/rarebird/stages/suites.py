"""Run users' Great Expectations suites on the whole table, a few columns at a time."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rarebird.errors import InputError
from rarebird.methods.columns import Column
from rarebird.stages.expectations import Rule, new_context, validate
from rarebird.stages.ingest import Table
from rarebird.stages.plain_rows import in_plain_type
from rarebird.stages.run_folder import Run
from rarebird.storage.cells import Cells
from rarebird.storage.location import Location

DATA_DOCS = "data_docs"
_MOST_CELLS = 50_000_000
_COUNTS_ONLY = {"result_format": "BASIC", "partial_unexpected_count": 0}


def _load_expectations(path: str) -> list[Any]:
    """One by one, since a suite would silently drop any that it cannot build."""
    from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

    try:
        saved = Location.of(path).read_json()["expectations"]
        return [ExpectationConfiguration(**each | {"id": None}).to_domain_obj() for each in saved]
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
        own = needed.union(_columns_of(expectation, table.names))
        if expectations and own != needed and len(own) * table.profile.n_rows > _MOST_CELLS:
            yield needed, expectations
            own, expectations = set(_columns_of(expectation, table.names)), []
        needed = own
        expectations.append(expectation)
    yield needed, expectations


def _read(table: Table, columns: dict[str, Column], needed: set[str]) -> dict[str, Any]:
    """All columns, so that the table's shape can be judged; those not needed take no memory."""
    pieces: dict[str, list[Any]] = {name: [] for name in needed}
    for part in table.parts if needed else ():
        for _, batch in part.read(list(pieces)):
            for name, own in pieces.items():
                own.append(in_plain_type(Cells.of(batch[name]), columns[name]).to_numpy(zero_copy_only=False))
    blank = np.broadcast_to(np.nan, table.profile.n_rows)
    return {name: np.concatenate(pieces.pop(name)) if name in needed else blank for name in table.names}


def _redact(result: Any) -> None:
    """Keep counts and statistics. Lists of values and error texts may quote personal data."""
    result.result = {key: value for key, value in result.result.items() if isinstance(value, int | float | np.number)}
    if result.exception_info and result.exception_info.get("raised_exception") is not False:
        message = "It could not be evaluated. Is its column there, and of the right type?"
        result.exception_info = {"raised_exception": True, "exception_message": message, "exception_traceback": ""}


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
    with tempfile.TemporaryDirectory() as scratch, folder.create_folder() as draft:
        store = {"class_name": "TupleFilesystemStoreBackend", "base_directory": scratch}
        index = {"class_name": "DefaultSiteIndexBuilder"}
        context.add_data_docs_site(
            "gate", {"class_name": "SiteBuilder", "store_backend": store, "site_index_builder": index}
        )
        context.build_data_docs()
        for file in filter(Path.is_file, Path(scratch).rglob("*")):
            (draft / file.relative_to(scratch).as_posix()).write_bytes(file.read_bytes())


def _verdict(context: Any, suite: list[Any], table: Table, columns: dict[str, Column]) -> Any:
    verdicts = [
        validate(context, _read(table, columns, needed), expectations, _COUNTS_ONLY)
        for needed, expectations in _batches(suite, table)
    ]
    whole = verdicts[0]
    whole.results = [result for verdict in verdicts for result in verdict.results]
    for result in whole.results:
        _redact(result)
    n_all, n_passed = len(whole.results), sum(bool(result.success) for result in whole.results)
    whole.success = n_passed == n_all
    whole.statistics = {
        "evaluated_expectations": n_all,
        "successful_expectations": n_passed,
        "unsuccessful_expectations": n_all - n_passed,
        "success_percent": 100 * n_passed / max(1, n_all),
    }
    return whole


def suite_rules(run: Run, table: Table, columns: list[Column]) -> list[Rule]:
    """Run the recipe's suites and write their Data Docs; return a rule for each that says how it went."""
    (run.folder / DATA_DOCS).remove()
    if not run.recipe.gate.suites:
        return []
    context, verdicts, rules = new_context(), {}, []
    by_name = {column.name: column for column in columns} | {table.label: table.label_column()}
    for number, path in enumerate(run.recipe.gate.suites, 1):
        name = f"{number}-{Path(path).stem}".replace(".", "-")
        verdicts[name] = verdict = _verdict(context, _load_expectations(path), table, by_name)
        failed = {_complaint(Path(path).stem, result): 1 for result in verdict.results if not result.success}
        rules.append(Rule(f"suite {name}", failed or {"": 0}, lambda complaint, _: complaint, most=0, check="suites"))
    _write_data_docs(context, verdicts, run.folder / DATA_DOCS)
    return rules
