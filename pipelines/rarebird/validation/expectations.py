"""Have Great Expectations judge a table, or the profile of one."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from rarebird.config.data import CheckName, GateSettings
from rarebird.config.recipe import Recipe
from rarebird.errors import GateError
from rarebird.io import Location

_MOST_COMPLAINTS = 8
Expectation = dict[str, Any]  # As Great Expectations saves one.
Outcomes = dict[str, str]  # By check, "passed" or "warned".


def expect(what: str, **settings: object) -> Expectation:
    return {"type": f"expect_{what}", "kwargs": settings, "meta": {}}


def within(column: str, least: float | None = None, most: float | None = None) -> Expectation:
    return expect("column_values_to_be_between", column=column, min_value=least, max_value=most)


def one_of_values(column: str, *values: object) -> Expectation:
    return expect("column_values_to_be_in_set", column=column, value_set=list(values))


@dataclass(frozen=True)
class Check:
    """An expectation on a profile, which has a row for each table, class or column, and never a cell of the data."""

    name: str
    profile: Sequence[Any]  # Named tuples of one kind.
    expectation: Expectation
    complaint: str  # What is wrong and how to mend it, formatted with the fields of a row that fails.
    action: CheckName | None = None  # Whose action applies. With none, it always blocks.


def new_context() -> Any:
    """In memory, and silent on the network and the terminal."""
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    import great_expectations as gx  # Takes seconds, which stages that judge nothing should not pay.
    from great_expectations.data_context.types import base

    config = base.DataContextConfig(
        analytics_enabled=False,
        progress_bars=base.ProgressBarsConfig(globally=False),
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
    )
    return gx.get_context(config, mode="ephemeral")


def build(expectation: Expectation) -> Any:
    from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

    without_id: Expectation = expectation | {"id": None}
    return ExpectationConfiguration(**without_id).to_domain_obj()


def validate(context: Any, batches: Iterable[tuple[Any, Sequence[Any]]], result_format: Any) -> Any:
    """Judge each batch, a frame's data with its expectations, and return one result for all."""
    import pandas as pd
    from great_expectations import ExpectationSuite

    asset = context.data_sources.add_or_update_pandas("rarebird").add_dataframe_asset("table")
    whole, results = asset.add_batch_definition_whole_dataframe("whole"), []
    for data, expectations in batches:
        batch = whole.get_batch({"dataframe": pd.DataFrame(data, copy=False)})
        verdict = batch.validate(ExpectationSuite("gate", expectations), result_format=result_format)
        results += verdict.results
    n_passed = sum(bool(result.success) for result in results)
    verdict.results, verdict.success = results, n_passed == len(results)
    verdict.statistics = {
        "evaluated_expectations": len(results),
        "successful_expectations": n_passed,
        "unsuccessful_expectations": len(results) - n_passed,
        "success_percent": 100 * n_passed / max(1, len(results)),
    }
    return verdict


def judge_checks(checks: Sequence[Check]) -> dict[str, Any]:
    """The results, as Great Expectations saves them."""
    context, batches = new_context(), dict[int, tuple[Any, list[Any]]]()
    for number, check in enumerate(checks):
        expectation = build(check.expectation | {"meta": {"check": check.name, "number": number}})
        batches.setdefault(id(check.profile), (check.profile, []))[1].append(expectation)
    return validate(context, batches.values(), "COMPLETE").to_json_dict()


def _complaints(checks: Sequence[Check], results_file: Location, limits: GateSettings) -> list[list[str]]:
    results_file.write_json(verdict := judge_checks(checks))
    # An expectation that could not be evaluated has no list, and must not pass for a success.
    failing = {
        each["expectation_config"]["meta"]["number"]: each["result"]["unexpected_index_list"]
        for each in verdict["results"]
    }
    rows = [[check.profile[row]._asdict() for row in failing[number]] for number, check in enumerate(checks)]
    return [[check.complaint.format(**row, gate=limits) for row in rows[number]] for number, check in enumerate(checks)]


def enforce(checks: Sequence[Check], results_file: Location, recipe: Recipe) -> tuple[Outcomes, list[str]]:
    """Raise if a check that blocks fails. Otherwise return the outcomes and the warnings."""
    checks = [check for check in checks if check.profile]
    by_name = defaultdict[tuple[str, CheckName | None], list[str]](list)
    for check, complaints in zip(checks, _complaints(checks, results_file, recipe.gate), strict=True):
        by_name[check.name, check.action] += complaints
    outcomes, blocking, warnings = Outcomes(), list[str](), list[str]()
    for (name, action), complaints in by_name.items():
        lines = list(dict.fromkeys(complaints))
        if len(lines) > _MOST_COMPLAINTS:
            lines[_MOST_COMPLAINTS:] = [f"And {len(lines) - _MOST_COMPLAINTS:,} more like that."]
        if lines and (action is None or recipe.gate.blocks(action)):
            blocking += lines
        else:
            warnings += lines
            outcomes[name] = "warned" if lines else "passed"
    if blocking:
        raise GateError("\n- ".join([f"The gate stopped {recipe.data.path}:", *blocking]))
    return outcomes, warnings
