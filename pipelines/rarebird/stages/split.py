"""Give every row a key and a side, and draw the training sample."""

import math
import operator
from dataclasses import dataclass
from functools import partial

import numpy as np

from rarebird.arrays import Codes, Ints, Words
from rarebird.engine import Engine
from rarebird.errors import GateError
from rarebird.kernels.hashing import add_column, rehash
from rarebird.methods.classes import N_CLASSES, NEGATIVE, POSITIVE, UNLABELLED, Classes
from rarebird.methods.seeds import derive_seed
from rarebird.methods.splitting import N_BUCKETS, Side, bucket_of, count_buckets, deal_buckets
from rarebird.stages.ingest import Table, load_tables
from rarebird.stages.run_folder import Run
from rarebird.stages.sample import draw_sample
from rarebird.stages.schema import Schema
from rarebird.stages.split_rows import ROW, SplitPart, save_sample, split_parts
from rarebird.storage.cells import Cells
from rarebird.storage.ingested import Part
from rarebird.storage.profile import hash_column_names

_KEYS_PER_TASK = 8_000_000


@dataclass(frozen=True)
class _Keying:
    classes: Classes
    not_features: dict[str, np.uint64]  # With the hashes of their names.
    salt: np.uint64

    @classmethod
    def of(cls, table: Table, schema: Schema, seed: int) -> "_Keying":
        used = {table.label, *(column.name for column in schema.features)}
        hashes = zip(table.names, hash_column_names(table.names), strict=True)
        return cls(schema.classes, {name: own for name, own in hashes if name not in used}, derive_seed(seed, "key"))

    def keys_and_labels(self, part: Part) -> tuple[Words, Ints]:
        """Ingest hashed whole rows; the few columns that are not features are taken out again."""
        hashes = part.row_hashes()
        surplus, labels = np.zeros_like(hashes), np.empty(hashes.size, np.int64)
        for span, table in part.read([self.classes.label, *self.not_features]):
            labels[span] = self.classes.codes(table[self.classes.label])
            for name, name_hash in self.not_features.items():
                add_column(surplus[span], Cells.of(table[name]).hashes(), name_hash)
        return rehash(hashes - surplus, self.salt), labels


def _count_part(keying: _Keying, part: Part) -> Ints:
    return count_buckets(*keying.keys_and_labels(part))


def _place_part(keying: _Keying, sides: Codes, split_part: SplitPart) -> tuple[Ints, int]:
    """Returns the rows by side and class, and the part's share of the data's fingerprint."""
    keys, labels = keying.keys_and_labels(split_part.part)
    rows = np.empty(keys.size, ROW)
    rows["key"], rows["label"] = keys, labels
    rows["side"] = np.where(labels == UNLABELLED, Side.UNUSED, sides[bucket_of(keys)])
    split_part.file.write_array(rows)
    counts = np.zeros((len(Side), N_CLASSES), np.int64)
    np.add.at(counts, (rows["side"], labels), 1)
    return counts, int(rehash(keys + labels.view(np.uint64), keying.salt).sum())


def _count_overlap(data: list[SplitPart], test: list[SplitPart], n_shares: int, share: int) -> int:
    def keys(parts: list[SplitPart]) -> Words:
        all_rows = (part.rows() for part in parts)
        return np.concatenate(
            [rows["key"][(rows["key"] % n_shares == share) & (rows["side"] != Side.UNUSED)] for rows in all_rows]
        )

    return int(np.isin(keys(test), keys(data)).sum())


def _check_sides(counts: Ints, sides: list[Side], classes: Classes) -> None:
    if not counts[sides].all():
        found = "; ".join(
            f"{side.name.lower()} {counts[side, POSITIVE]:,} and {counts[side, NEGATIVE]:,}" for side in sides
        )
        raise GateError(
            f'Every side of the split needs both "{classes.positive}" and "{classes.negative}", but has: {found}. '
            "Rows with equal features stay together, so add rows that differ, or set split.test=0."
        )


def split(run: Run, engine: Engine) -> list[str]:
    tables, schema, recipe = load_tables(run), Schema.load(run), run.recipe
    keyings = {role: _Keying.of(table, schema, recipe.seed) for role, table in tables.items()}
    parts = {role: split_parts(run, role, table) for role, table in tables.items()}

    buckets = engine.reduce(partial(_count_part, keyings["data"]), tables["data"].parts, operator.iadd)
    test_share = 0 if "test" in tables else recipe.split.test
    sides = {
        "data": deal_buckets(buckets, test_share, recipe.split.validation),
        "test": np.full(N_BUCKETS, Side.TEST, np.uint8),
    }
    placed = {
        role: engine.reduce(partial(_place_part, keyings[role], sides[role]), parts[role], _add_placed)
        for role in tables
    }
    counts = np.sum([own for own, _ in placed.values()], axis=0)
    used = [Side.TRAIN, Side.VALIDATION] + [Side.TEST] * bool(test_share or "test" in tables)
    _check_sides(counts, used, schema.classes)

    overlap = 0
    if "test" in tables:
        n_shares = math.ceil(counts.sum() / _KEYS_PER_TASK)
        overlap = sum(engine.map(partial(_count_overlap, parts["data"], parts["test"], n_shares), range(n_shares)))
    sample = draw_sample(parts["data"], schema.features, counts[Side.TRAIN], run.place("split"), engine)
    save_sample(run, sample)
    (run.place("split") / "summary.json").write_json(
        {
            "rows": {side.name.lower(): counts[side].tolist() for side in used},
            "overlap": overlap,
            "fingerprint": f"{placed['data'][1] % 2**64:016x}",
        }
    )
    if not overlap:
        return []
    return [f"{overlap:,} test row(s) have the same features as a row learnt from, which flatters the scores."]


def _add_placed(a: tuple[Ints, int], b: tuple[Ints, int]) -> tuple[Ints, int]:
    return a[0] + b[0], a[1] + b[1]
