"""What the split stage leaves for the later ones: each row's key, class and side, and the sample."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import Bools, Codes, Ints
from rarebird.methods.encoding import Encoding
from rarebird.methods.selectors.base import Sample
from rarebird.methods.views import View
from rarebird.stages.ingest import Table
from rarebird.stages.run_folder import Run
from rarebird.storage.ingested import Part
from rarebird.storage.location import Location

ROW = np.dtype([("key", "<u8"), ("label", "<i2"), ("side", "u1"), ("weight", "<f4")])
Rows = NDArray[Any]


@dataclass(frozen=True)
class SplitPart:
    part: Part
    file: Location

    def rows(self) -> Rows:
        return self.file.read_array()

    def encoded(self, is_wanted: Bools, encoding: Encoding) -> Iterator[tuple[Ints, Codes]]:
        """Yield the wanted rows' numbers with their codes, a bounded number at a time."""
        if is_wanted.any():
            for span, table in self.part.read(encoding.columns):
                yield span.start + np.flatnonzero(is_wanted[span]), encoding.encode(table, is_wanted[span])[0]


def split_parts(run: Run, role: str, table: Table) -> list[SplitPart]:
    return [SplitPart(part, run.place("split") / role / f"{part.name}.npy") for part in table.parts]


def save_sample(run: Run, sample: Sample) -> None:
    folder = run.place("split") / "sample"
    (folder / "features.arrow").write_arrow(sample.table)
    (folder / "labels.npy").write_array(sample.labels)
    (folder / "ranks.npy").write_array(sample.ranks)
    assert sample.weights is not None
    (folder / "weights.npy").write_array(sample.weights)
    (folder / "views.json").write_json({name: vars(view) for name, view in sample.views.items()})


def load_sample(run: Run, names: Sequence[str] | None = None) -> Sample:
    folder = run.place("split") / "sample"
    table = (folder / "features.arrow").read_arrow()
    labels, ranks = (folder / "labels.npy").read_array(), (folder / "ranks.npy").read_array()
    views = {name: View(**view) for name, view in (folder / "views.json").read_json().items()}
    return Sample(
        table if names is None else table.select(names), labels, ranks, views, (folder / "weights.npy").read_array()
    )


def load_split_summary(run: Run) -> dict[str, Any]:
    """`rows`: per side, the rows of each class. `overlap`: test rows seen in the data. `fingerprint`."""
    summary: dict[str, Any] = (run.place("split") / "summary.json").read_json()
    return summary
