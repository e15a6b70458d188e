"""Rows that no learner was fitted on, with what was predicted for them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import Floats
from rarebird.io import Location

MODEL, BASELINE = "model", "baseline"
PREDICTED_ROW = np.dtype([("key", "<u8"), ("label", "<i2"), ("weight", "<f8"), ("part", "<i4"), ("row", "<i4")])


@dataclass(frozen=True)
class Predictions:
    """Where each row lies and what it weighs, and each learner's or model's word on it."""

    rows: NDArray[Any]  # Of PREDICTED_ROW.
    by_name: Mapping[str, Floats]  # Scores or probabilities, each (n_rows, n_classes).

    @classmethod
    def joined(cls, batches: Sequence[Self]) -> Self:
        """In an order that depends on the rows alone, so that every sum over them does too."""
        rows = np.concatenate([batch.rows for batch in batches])
        order = np.lexsort((rows["weight"], rows["label"], rows["key"]))
        names = batches[0].by_name
        return cls(rows[order], {name: np.vstack([batch.by_name[name] for batch in batches])[order] for name in names})

    @cached_property
    def counts(self) -> Floats:
        """(n_rows, n_classes): each row's sampling weight, under its class."""
        counts = np.zeros(next(iter(self.by_name.values())).shape)
        counts[np.arange(self.rows.size), self.rows["label"]] = self.rows["weight"]
        return counts

    @cached_property
    def evidence(self) -> Floats:
        """The counts, scaled up until each class's rows weigh 1 on average, for priors that count rows."""
        means = self.counts.sum(axis=0) / np.maximum(1, np.count_nonzero(self.counts, axis=0))
        return self.counts / min(1, means[means > 0].min())

    def save(self, folder: Location) -> Location:
        (folder / "rows.npy").write_array(self.rows)
        (folder / "names.json").write_json(list(self.by_name))
        for name, values in self.by_name.items():
            (folder / f"{name}.npy").write_array(values)
        return folder

    @classmethod
    def load(cls, folder: Location) -> Self:
        by_name = {name: (folder / f"{name}.npy").read_array() for name in (folder / "names.json").read_json(list[str])}
        return cls((folder / "rows.npy").read_array(), by_name)
