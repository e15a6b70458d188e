"""Out-of-fold target rates and counts for 10 million rows of 10 id columns; and what the search costs elsewhere."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from benchmarks.synthetic import DATA, LABEL, Problem, kept
from benchmarks.timing import changes, peak_gigabytes, print_table, rarebird_run, timed
from rarebird.engine import ThreadEngine
from rarebird.features.building import Builder, Candidate, Family, Outcomes
from rarebird.features.folds import N_FOLDS, RowFolds
from rarebird.features.tabulation import LabelledRows, TableTabulator
from rarebird.features.values import Values
from rarebird.io import Location

N_ROWS, PART_ROWS = 10_000_000, 1_000_000
SIZES = np.geomspace(100, 1_000_000, 10).astype(int)  # Each column's distinct ids.


def id_table() -> tuple[pa.Table, np.ndarray]:
    rng = np.random.default_rng(0)
    ids = {f"id_{size}": rng.integers(size, size=N_ROWS) for size in SIZES}
    logits = sum(0.4 * rng.normal(size=size)[column] for size, column in zip(SIZES, ids.values(), strict=True))
    return pa.table(ids), (rng.random(N_ROWS) < expit(logits - 4.5)).astype(np.uint8)


def _folds() -> np.ndarray:
    return np.random.default_rng(1).integers(N_FOLDS, size=N_ROWS, dtype=np.uint8)


def with_rarebird(table: pa.Table, labels: np.ndarray) -> list[np.ndarray]:
    """As the stages `build` and `encode` do it."""
    folds, parts = _folds(), [slice(start, start + PART_ROWS) for start in range(0, N_ROWS, PART_ROWS)]

    def read(part: slice) -> LabelledRows:
        return LabelledRows(Values.of(table[part], views=folds[part]), labels[part], folds[part])

    def of_part(part: slice) -> list[pa.Array]:
        values = read(part).values
        return [feature for group in built for feature in group.compute(values).values()]

    builder = Builder(read(slice(1000)), RowFolds(), Outcomes(["1"], np.arange(2, dtype=np.uint8), np.bincount(labels)))
    with tempfile.TemporaryDirectory() as folder, ThreadEngine() as engine:
        scratch = Location.of(folder) / "shuffle"
        whole = TableTabulator(parts, lambda _, part: [read(part)], N_ROWS, builder.folds.visible, scratch, engine)
        built = builder.build([Candidate(Family.RATES, (name,)) for name in table.column_names], (), whole)
        return [pa.chunked_array(chunks) for chunks in zip(*engine.map(of_part, parts), strict=True)][1::2]


def with_polars(table: pa.Table, labels: np.ndarray) -> list[np.ndarray]:
    frame, features = pl.from_arrow(table).with_columns(y=labels.astype(np.int32), fold=_folds()), []
    for name in table.column_names:
        count = pl.len().over(name) - pl.len().over(name, "fold")
        hits = pl.col("y").sum().over(name) - pl.col("y").sum().over(name, "fold")
        features += [count.alias(f"{name} n"), ((hits + 20 * labels.mean()) / (count + 20)).alias(name)]
    return frame.lazy().select(features).collect().get_columns()[1::2]


def with_polars_joins(table: pa.Table, labels: np.ndarray) -> list[np.ndarray]:
    frame, rates = pl.from_arrow(table).with_columns(y=labels.astype(np.int32), fold=_folds()).lazy(), []
    for name in table.column_names:
        by_fold = frame.group_by(name, "fold").agg(n=pl.len(), hits=pl.col("y").sum())
        count, hits = (pl.col(each).sum().over(name) - pl.col(each) for each in ("n", "hits"))
        others = by_fold.select(name, "fold", count, rate=(hits + 20 * labels.mean()) / (count + 20))
        rates.append(
            frame.select(name, "fold").join(others, [name, "fold"], "left", maintain_order="left").collect()["rate"]
        )
    return rates


def with_scikit_learn(table: pa.Table, labels: np.ndarray) -> list[np.ndarray]:
    """It gives no counts."""
    encoder = TargetEncoder(target_type="binary", cv=KFold(N_FOLDS, shuffle=True, random_state=0))
    return list(encoder.fit_transform(table.to_pandas(), labels).T)


def rates() -> Iterator[list[str]]:
    table, labels = id_table()
    ways = {"rarebird": with_rarebird, "Polars, windows": with_polars, "Polars, joins": with_polars_joins}
    for name, way in (ways | {"scikit-learn": with_scikit_learn}).items():
        seconds, columns = timed(partial(way, table, labels), 3 if name in ways else 1)
        aucs = [roc_auc_score(labels[:PART_ROWS], np.asarray(column)[:PART_ROWS]) for column in columns]
        yield [name, f"{seconds:.1f}", f"{np.mean(aucs):.4f}"]


def _cards(n_cards: int) -> Iterator[pa.Table]:
    """Each card has three rows."""
    rng = np.random.default_rng(0)
    risks = 1.5 * rng.normal(size=n_cards)
    for cards in np.array_split(rng.permutation(3 * n_cards) % n_cards, 3 * n_cards // PART_ROWS):
        amounts = rng.normal(size=cards.size)
        is_rare = rng.random(cards.size) < expit(risks[cards] + amounts - 4.5)
        yield pa.table({"card_id": cards, "amount": amounts, LABEL: is_rare})


def many_ids() -> Iterator[list[str]]:
    for n_cards in (1_000_000, 10_000_000):
        file = kept(DATA / f"cards-{n_cards}.parquet", _cards(n_cards))
        with tempfile.TemporaryDirectory() as run:
            seconds, peak = timed(
                partial(peak_gigabytes, "-m", "rarebird", "run", file, "--label", LABEL, "--out", run)
            )
            size = sum(each.stat().st_size for each in Path(run, "model").rglob("*"))
            has_rate = "for this card_id" in Path(run, "features.json").read_text()
        yield [f"{n_cards:,}", "yes" if has_rate else "no", f"{seconds:.0f}", f"{peak:.1f}", f"{size / 1e6:.0f}"]


def standard_job() -> Iterator[list[str]]:
    train, test = Problem().file(400_000, seed=0), Problem().file(200_000, seed=1)
    for method in ("none", "auto"):
        given = (train, "--test", test, "--label", LABEL, "--recipe", "auto", *changes({"features.method": method}))
        seconds, run = timed(partial(rarebird_run, *given), 3)
        yield [method, f"{seconds:.1f}", f"{run['seconds']['search']:.1f}", f"{run['test']['tpr_x_tnr']:.3f}"]


if __name__ == "__main__":
    print_table(["Rates and counts by", "Seconds", "A rate's mean ROC AUC"], rates())
    print_table(["Distinct ids", "Rate built", "Seconds", "Peak GB", "Model, MB"], many_ids())
    print_table(["`features.method`", "Seconds", "Of which the search", "TPR×TNR"], standard_job())
