"""Have Great Expectations judge figures from the profile. It never sees a cell of the table."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Rule:
    name: str
    figures: Mapping[str, float]  # By subject: a table, a class or a column.
    complaint: Callable[[str, float], str]  # Says what is wrong with a subject, and how to mend it.
    least: float | None = None
    most: float | None = None


def judge(rules: Sequence[Rule]) -> tuple[list[list[str]], dict[str, Any]]:
    """Return the complaints under each rule, and Great Expectations' own result."""
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    import great_expectations as gx  # Takes seconds, which no other stage should pay.
    import pandas as pd
    from great_expectations.data_context.types import base
    from great_expectations.expectations.core import ExpectColumnValuesToBeBetween

    config = base.DataContextConfig(
        analytics_enabled=False,
        progress_bars=base.ProgressBarsConfig(globally=False),
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
    )
    context = gx.get_context(config, mode="ephemeral")
    figures = pd.DataFrame({rule.name: pd.Series(list(rule.figures.values()), dtype=float) for rule in rules})
    asset = context.data_sources.add_pandas("rarebird").add_dataframe_asset("profile")
    batch = asset.add_batch_definition_whole_dataframe("whole").get_batch({"dataframe": figures})
    expectations = [
        ExpectColumnValuesToBeBetween(column=rule.name, min_value=rule.least, max_value=rule.most) for rule in rules
    ]
    verdict = batch.validate(gx.ExpectationSuite("gate", expectations), result_format="COMPLETE")
    # An expectation that could not be evaluated has no list, and must not pass for a success.
    failing = {
        result.expectation_config.kwargs["column"]: result.result["unexpected_index_list"]
        for result in verdict.results
        if result.expectation_config
    }
    complaints = []
    for rule in rules:
        subjects = list(rule.figures.items())
        complaints.append([rule.complaint(*subjects[i]) for i in failing[rule.name]])
    return complaints, verdict.to_json_dict()
