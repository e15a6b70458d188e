"""Write a Great Expectations suite that later data of the same kind should pass."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarebird.arrays import Ints
from rarebird.data.columns import Column
from rarebird.data.training_sample import TrainingSample
from rarebird.io.parsing.column_types import Boolean
from rarebird.io.parsing.spellings import tidied
from rarebird.kernels.summary import systematic_sample
from rarebird.validation.expectations import Expectation, expect

_SLACK = 0.2  # How far a share may move. In 200 rows, that is over five standard errors.
_TYPICAL_ROWS = 4000  # Drawn at the true class rates. They pin a quantile to 0.008.
_LEAST_ROW_SHARE = 0.05
_COMMON_SHARE = 0.05  # A category so common is all but sure to be among 200 rows.
_FEWEST_VALUES, _MOST_CATEGORIES = 200, 50
# A later table's quantile must lie between these two of the training rows.
_QUANTILE_BOUNDS = {0.1: (0.005, 0.3), 0.5: (0.25, 0.75), 0.9: (0.7, 0.995)}


def _about_categories(column: Column, values: pa.ChunkedArray, typical: pa.ChunkedArray) -> Iterator[Expectation]:
    """Their number and their lengths. The categories themselves may be personal, and a suite is passed around."""
    n_common = np.count_nonzero(pc.value_counts(typical).field("counts").to_numpy() >= _COMMON_SHARE * len(typical))
    counts = {"min_value": max(1, (int(n_common) + 1) // 2), "max_value": 2 * column.n_distinct}
    yield expect("column_unique_value_count_to_be_between", column=column.name, **counts)
    if len(typical):
        shortest, longest = pc.min_max(pc.utf8_length(tidied(values))).as_py().values()
        lengths = {"min_value": shortest, "max_value": longest}
        yield expect("column_value_lengths_to_be_between", column=column.name, **lengths, mostly=1 - _SLACK)


def _about_values(column: Column, values: pa.ChunkedArray, typical_rows: Ints) -> Iterator[Expectation]:
    if values.type == pa.float64():
        numbers = values.to_numpy()[typical_rows]
        if (numbers := np.sort(numbers[np.isfinite(numbers)])).size >= _FEWEST_VALUES:
            ranges = numbers[(np.array(list(_QUANTILE_BOUNDS.values())) * numbers.size).astype(np.int64)]
            wanted = {"quantiles": list(_QUANTILE_BOUNDS), "value_ranges": ranges.tolist()}
            yield expect("column_quantile_values_to_be_between", column=column.name, quantile_ranges=wanted)
    elif column.n_distinct <= _MOST_CATEGORIES:
        yield from _about_categories(column, values, values.take(typical_rows).drop_null())


def learn_suite(features: list[Column], sample: TrainingSample, n_train: Ints, n_rows: int) -> list[Expectation]:
    """n_train: the training rows of each class, which the sample stands for. n_rows: the table's."""
    labels, cells = sample.rows()["label"], sample.read([column.name for column in features])
    typical_rows = systematic_sample((n_train / np.bincount(labels))[labels], min(labels.size, _TYPICAL_ROWS))
    expectations = [expect("table_row_count_to_be_between", min_value=max(1, round(_LEAST_ROW_SHARE * n_rows)))]
    for column in features:
        expectations.append(expect("column_to_exist", column=column.name))
        present = 1 - column.n_missing / n_rows
        if present > 0.5:
            mostly = round(present - _SLACK, 2)
            expectations.append(expect("column_values_to_not_be_null", column=column.name, mostly=mostly))
            # A suite sees a column as it is written, and the sample has its values.
            if column.is_plain and (column.as_written() == column or column.type == Boolean(as_numbers=True)):
                expectations += _about_values(column, cells[column.name], typical_rows)
    return expectations
