"""How often the 95 % intervals hold the score that the saved model gets on fresh rows."""

import tempfile
import warnings

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import average_precision_score, roc_auc_score

import rarebird
from benchmarks.timing import print_table

N_TABLES = 200
KEYS = ("roc_auc", "average_precision", "tpr", "precision")
QUICK = {"train.learners": "additive", "report.baseline": False}


def labelled(rng: np.random.Generator, x: np.ndarray, shift: np.ndarray | float, **more: object) -> pd.DataFrame:
    logits = 1.5 * x[:, 0] + 0.8 * x[:, 1] + shift
    return pd.DataFrame(x).add_prefix("x").assign(**more, label=(rng.random(len(x)) < expit(logits)).astype(int))


def few_positives(rng: np.random.Generator, scale: int) -> pd.DataFrame:
    """From 5 to 40 positives."""
    table = labelled(rng, rng.normal(size=(60_000, 4)), -6)
    if scale > 1:
        return table
    return table[: np.flatnonzero(table["label"])[rng.integers(5, 41)]]


def grouped(rng: np.random.Generator, scale: int) -> pd.DataFrame:
    """Each customer has up to 12 rows, which are nearly the same."""
    customers = labelled(rng, rng.normal(size=(600 * scale, 4)), -3)
    table = customers.loc[customers.index.repeat(rng.integers(1, 13, len(customers)))].reset_index(names="customer_id")
    return table.assign(**{f"x{i}": table[f"x{i}"] + rng.normal(0, 0.05, len(table)) for i in range(4)})


def in_bursts(rng: np.random.Generator, scale: int) -> pd.DataFrame:
    """A year, in which each week has a rate of its own and its own level of one feature."""
    days = rng.integers(364 * scale, size=4000 * scale)
    rates, levels = rng.normal(0, 0.8, (2, 52 * scale))[:, days // 7]
    x = rng.normal(size=(days.size, 4))
    start = np.datetime64("2024-01-01" if scale == 1 else "2025-01-01")
    return labelled(rng, x, rates - 4, date=start + days).assign(x0=x[:, 0] + levels)


def trial(make, seed: int) -> list[tuple[bool, float]]:
    """For each metric, whether the interval holds the fresh value, and its width."""
    rng = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        result = rarebird.run(make(rng, 1), "label", settings=QUICK, out=folder)
        intervals, scored = result.metrics["test"]["intervals"], result.model.score(fresh := make(rng, 25))
    truth, flagged = fresh["label"].to_numpy(bool), scored["prediction"].to_numpy(bool)
    ranking = [score(truth, scored["probability"]) for score in (roc_auc_score, average_precision_score)]
    values = [*ranking, flagged[truth].mean(), truth[flagged].sum() / max(1, flagged.sum())]
    ends = (intervals[key] for key in KEYS)
    return [(low <= value <= high, high - low) for (low, high), value in zip(ends, values, strict=True)]


def main(n_tables: int = N_TABLES, first_seed: int = 5000) -> None:
    rows = []
    for name, make in {"Few positives": few_positives, "Groups": grouped, "Bursts in time": in_bursts}.items():
        means = np.mean([trial(make, first_seed + i) for i in range(n_tables)], axis=0)
        rows.append([name, *(f"{share:.1%} ({width:.2f})" for share, width in means)])
    print_table([f"Of {n_tables} tables", "ROC AUC", "Average precision", "Recall", "Precision"], rows)


if __name__ == "__main__":
    main()
