"""What the split stage leaves for the later ones: each row's key, class and side, and the sample."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rarebird.arrays import Bools, Codes, Ints
from rarebird.engine.base import Item
from rarebird.methods.encoding import Encoding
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


def by_part(placed: NDArray[Any], parts: Sequence[Item]) -> tuple[list[tuple[Item, Ints]], Ints]:
    """For records with a `part` and a `row`: the rows to read of each part, and how to restore their order."""
    as_stored = np.lexsort((placed["row"], placed["part"]))
    numbers, firsts = np.unique(placed["part"][as_stored], return_index=True)
    rows = np.split(placed["row"][as_stored], firsts[1:])
    return [(parts[number], own) for number, own in zip(numbers, rows, strict=True)], np.argsort(as_stored)


def load_split_summary(run: Run) -> dict[str, Any]:
    """`rows`: per side, the rows of each class. `overlap`: test rows seen in the data. `fingerprint`."""
    summary: dict[str, Any] = (run.place("split") / "summary.json").read_json()
    return summary
