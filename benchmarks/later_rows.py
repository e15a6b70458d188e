"""The score that a run reports with no settings, beside the one that later rows give; and weeks of promotions."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, roc_auc_score

import rarebird
from benchmarks import events
from benchmarks.timing import REAL_DATA, print_table

TABLES = ("flights", "kick", "hotel_noshow", "west_nile")
GAP, FIRST_DAY, N_WEEKS = 7, 36, 12
SHUFFLED_WEEK, ZEROED_WEEK = 4, 8


def card_events(n_rows: int, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    """The table, and each row's day."""
    table = events.card_events(n_rows, seed).to_pandas()
    return table.rename(columns={"fraud": "label"}), (table["timestamp"] - table["timestamp"].min().normalize()).dt.days


def reported_and_later(
    name: str,
    train: pd.DataFrame,
    later: pd.DataFrame,
    settings: dict[str, object],
    history: pd.DataFrame | None = None,
) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        result = rarebird.run(train, "label", settings=settings, out=folder)
        reported, scores = result.metrics["test"], result.model.score(later, history=history)["probability"]
    truths = [score(later["label"], scores) for score in (roc_auc_score, average_precision_score)]
    pairs = zip((reported["roc_auc"], reported["average_precision"]), truths, strict=True)
    return [name, *(f"{value:.3f}" for pair in pairs for value in pair)]


def beside_a_random_split(name: str, train: pd.DataFrame, test: pd.DataFrame) -> list[str]:
    """How the rows are split with no settings, and what that and a split by rows give on the test file."""
    splits, scores = [], []
    for settings in ({}, {"split.time": "none", "split.group": "none"}):
        with tempfile.TemporaryDirectory() as folder:
            result = rarebird.run(train, "label", settings=settings, out=folder)
            splits.append(result.metrics["splitting"]["by"])
            scores.append(np.asarray(result.model.score(test)["probability"]))
    precisions = [f"{average_precision_score(test['label'], each):.3f}" for each in scores]
    return [name, splits[0], *precisions, "yes" if np.array_equal(*scores) else "no"]


def with_birth_dates(table: pd.DataFrame) -> pd.DataFrame:
    """Under a name that does not say what they are."""
    return table.assign(d=np.datetime64("1935-01-01") + np.random.default_rng(0).integers(70 * 365, size=len(table)))


def independent_rows() -> None:
    folders = sorted(file.parent for file in REAL_DATA.glob("quality/*/train.parquet"))
    rows = []
    for folder in folders:
        tables = [pd.read_parquet(folder / f"{part}.parquet") for part in ("train", "test")]
        rows.append(beside_a_random_split(f"`{folder.name}`", *tables))
        if folder.name == "mammography":
            rows.append(beside_a_random_split("The same, with birth dates", *map(with_birth_dates, tables)))
    print_table(["Table", "Split by", "Average precision", "With a split by rows", "Equal probabilities"], rows)


def broken(table: pd.DataFrame, week: int, rows: np.ndarray) -> pd.DataFrame:
    table = table.copy()
    if week == SHUFFLED_WEEK:
        table.loc[rows, "label"] = np.random.default_rng(0).permutation(table.loc[rows, "label"])
    if week == ZEROED_WEEK:
        table.loc[rows, "amount"] = 0.0
    return table


def replay(folder: Path, only_newest: bool, seed: int) -> list[object]:
    """Each week's model and the champion are judged on the week that follows."""
    table, days = card_events(200_000, seed)
    sound, n_promoted, n_broken, shortfalls = [], 0, 0, []
    for week in range(N_WEEKS):
        today = FIRST_DAY + 7 * week
        is_known = days < today - GAP
        fault = (days[is_known] >= (today - GAP - 7) * only_newest).to_numpy()
        settings = {"split.gap": GAP, "promote.method": "better"}
        result = rarebird.run(broken(table[is_known], week, fault), "label", settings=settings, out=folder / str(week))
        is_promoted = pd.read_json(folder / str(week) / "promotion.json", typ="series")["promoted"]
        is_broken = week in (SHUFFLED_WEEK, ZEROED_WEEK)
        n_promoted, n_broken = n_promoted + is_promoted, n_broken + (is_promoted and is_broken)
        sound += [] if is_broken else [result.model]
        later = table[(days >= today) & (days < today + 7)]
        models = [rarebird.load(folder / "models"), *sound]
        champion, *others = (
            average_precision_score(later["label"], each.score(later, history=table[days < today + 7])["probability"])
            for each in models
        )
        shortfalls.append(max(others) - champion)
    what = "That week's rows" if only_newest else "The whole table"
    return [what, n_promoted, n_broken, f"{np.mean(shortfalls):.3f}", f"{max(shortfalls):.3f}"]


def main(seed: int = 5000) -> None:
    warnings.simplefilter("ignore")
    rows = []
    for name in TABLES:
        train, later = (pd.read_parquet(REAL_DATA / "raw" / name / f"{part}.parquet") for part in ("train", "test"))
        rows.append(reported_and_later(f"`{name}`", train, later, {}))
    table, days = card_events(500_000, seed)
    rows.append(reported_and_later("Card events", table[days < 90 - GAP], table[days >= 90], {"split.gap": GAP}, table))
    print_table(["Table", "ROC AUC, reported", "Later", "Average precision, reported", "Later"], rows)
    with tempfile.TemporaryDirectory() as folder:
        rows = [replay(Path(folder, str(only_newest)), only_newest, seed) for only_newest in (False, True)]
    print_table(["The fault is in", "Promotions", "Of broken models", "Champion's shortfall, mean", "Worst week"], rows)
    independent_rows()


if __name__ == "__main__" and REAL_DATA.exists():
    main()
