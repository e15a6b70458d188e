"""Have Great Expectations judge figures about the data. For these checks it never sees a cell."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rarebird.errors import GateError
from rarebird.recipe import Check
from rarebird.stages.run_folder import Run

_MOST_COMPLAINTS = 8


@dataclass(frozen=True)
class Rule:
    name: str
    figures: Mapping[str, float]  # By subject: a table, a class or a column.
    complaint: Callable[[str, float], str]  # Says what is wrong with a subject, and how to mend it.
    least: float | None = None
    most: float | None = None
    check: Check | None = None  # Whose action applies. With none, the rule always blocks.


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


def validate(context: Any, columns: Mapping[str, Any], expectations: Sequence[Any], result_format: Any) -> Any:
    import pandas as pd
    from great_expectations import ExpectationSuite

    asset = context.data_sources.add_or_update_pandas("rarebird").add_dataframe_asset("table")
    batch = asset.add_batch_definition_whole_dataframe("whole").get_batch(
        {"dataframe": pd.DataFrame(columns, copy=False)}
    )
    return batch.validate(ExpectationSuite("gate", expectations), result_format=result_format)


def _judge(rules: Sequence[Rule]) -> tuple[list[list[str]], dict[str, Any]]:
    """Return the complaints under each rule, and Great Expectations' own result."""
    context = new_context()
    from great_expectations.expectations.core.expect_column_values_to_be_between import ExpectColumnValuesToBeBetween

    figures = {rule.name: np.full(max(len(rule.figures) for rule in rules), np.nan) for rule in rules}
    for rule in rules:
        figures[rule.name][: len(rule.figures)] = list(rule.figures.values())
    expectations = [
        ExpectColumnValuesToBeBetween(column=rule.name, min_value=rule.least, max_value=rule.most) for rule in rules
    ]
    verdict = validate(context, figures, expectations, "COMPLETE")
    # An expectation that could not be evaluated has no list, and must not pass for a success.
    failing = {
        each.expectation_config.kwargs["column"]: each.result["unexpected_index_list"] for each in verdict.results
    }
    complaints = []
    for rule in rules:
        subjects = list(rule.figures.items())
        lines = [rule.complaint(*subjects[i]) for i in failing[rule.name][:_MOST_COMPLAINTS]]
        n_more = len(failing[rule.name]) - len(lines)
        complaints.append([*lines, f"And {n_more:,} more like that."] if n_more else lines)
    return complaints, verdict.to_json_dict()


def enforce(rules: Sequence[Rule], run: Run, stage: str) -> list[str]:
    """Raise if a rule that blocks fails. Otherwise return the warnings."""
    rules = [rule for rule in rules if rule.figures]
    complaints, verdict = _judge(rules)
    blocking, warnings, outcomes = list[str](), list[str](), {}
    for rule, lines in zip(rules, complaints, strict=True):
        blocks = rule.check is None or run.recipe.gate.blocks(rule.check)
        (blocking if blocks else warnings).extend(lines)
        outcomes[rule.name] = "passed" if not lines else "blocked" if blocks else "warned"
    (run.place(stage) / "validation.json").write_json(verdict)
    (run.place(stage) / "checks.json").write_json(outcomes)
    if blocking:
        raise GateError("\n- ".join([f"The gate stopped {run.recipe.data.path}:", *blocking]))
    return warnings
