"""The encoded training rows, dealt into blocks by key and kept as a file per block and class."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rarebird.arrays import Codes, Ints, Words
from rarebird.storage.location import Location


@dataclass(frozen=True)
class Blocks:
    """Within a block and class, rows are in key order, whatever order the input had."""

    folder: Location
    counts: Ints  # (n_blocks, n_classes)
    weights_folder: Location | None = None

    @property
    def n_blocks(self) -> int:
        return len(self.counts)

    @property
    def n_classes(self) -> int:
        return int(self.counts.shape[1])

    def codes(self, block: int, label: int) -> Codes:
        """Returns (n_rows, n_features)."""
        return _file(self.folder, block, label).read_array()

    def weights(self, block: int, label: int) -> Ints:
        """How many times each row counts after rebalancing."""
        if self.weights_folder is None:
            return np.ones(self.counts[block, label], np.int64)
        return _file(self.weights_folder, block, label).read_array().astype(np.int64)

    def write_codes(self, block: int, label: int, codes: Codes) -> None:
        _file(self.folder, block, label).write_array(codes)

    def write_weights(self, block: int, label: int, weights: Ints) -> None:
        assert self.weights_folder is not None
        compact = weights.astype(np.min_scalar_type(weights.max(initial=0)))
        _file(self.weights_folder, block, label).write_array(compact)


def _file(folder: Location, block: int, label: int) -> Location:
    return folder / f"{block:06}-{label}.npy"


def _record_type(n_features: int) -> np.dtype[np.void]:
    return np.dtype([("key", np.uint64), ("codes", np.uint8, (n_features,))])


def spill_rows(file: Location, keys: Words, codes: Codes, homes: Ints, labels: Ints, shape: tuple[int, int]) -> Ints:
    """Write one part's rows grouped by block and class; return where each group starts and ends."""
    groups = homes * shape[1] + labels
    order = np.argsort(groups, kind="stable")
    records = np.empty(keys.size, _record_type(codes.shape[1]))
    records["key"], records["codes"] = keys[order], codes[order]
    file.write_bytes(records.view(np.uint8).data)
    return np.searchsorted(groups[order], np.arange(shape[0] * shape[1] + 1))


def gather_block(blocks: Blocks, spills: Sequence[Location], n_features: int, share: tuple[int, Ints]) -> None:
    """share: a block, and (n_spills, n_classes + 1) bounds of its classes' rows in each spill."""
    block, bounds = share
    record = _record_type(n_features)
    by_class: list[list[bytes]] = [[] for _ in range(bounds.shape[1] - 1)]
    for spill, ends in zip(spills, (bounds * record.itemsize).tolist(), strict=True):
        if ends[0] < ends[-1]:
            with spill.open() as handle:
                for label, runs in enumerate(by_class):
                    runs.append(handle.read_at(ends[label + 1] - ends[label], ends[label]))
    for label, runs in enumerate(by_class):
        records = np.frombuffer(b"".join(runs), record)
        blocks.write_codes(block, label, records["codes"][np.argsort(records["key"])])
