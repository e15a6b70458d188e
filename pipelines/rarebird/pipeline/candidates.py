"""What `rarebird compare` sets side by side: recipes and grids of settings, on folds of data sets."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rarebird.config.addresses import needs_spark
from rarebird.config.recipe import Recipe
from rarebird.data.splitting.splits import Fold
from rarebird.errors import InputError
from rarebird.io import Location
from rarebird.recipe import load_recipe

_KEEL_TRAINING = re.compile(r"(?<=\d)tra(?=\.dat(\.\w+)?$)")
_MOST_CANDIDATES = 1000


@dataclass(frozen=True)
class TrainAndTest:
    """One pair of training and test rows."""

    changes: Mapping[str, object]  # To any recipe.
    fold: Fold | None  # Unless the files come cut.


def _cut_folds(folder: Location) -> list[TrainAndTest]:
    files = [(file, folder / _KEEL_TRAINING.sub("tst", file.name)) for file in folder.children()]
    paths = [{"data.path": train.path, "data.test": test.path} for train, test in files if train != test]
    return [TrainAndTest(each | {"split.folds": None}, None) for each in paths]


def find_folds(paths: Sequence[str], n_folds: int) -> dict[str, list[TrainAndTest]]:
    """By data set. A folder of KEEL's pre-cut folds is one set, and a folder of such folders several."""
    sets: dict[str, list[TrainAndTest]] = {}
    for path in paths:
        folders = [] if needs_spark(path) else [Location.of(path), *Location.of(path).children()]
        cut = {folder.path: folds for folder in folders if len(folds := _cut_folds(folder)) > 1}
        changes = {"data.path": path, "data.test": None, "split.folds": n_folds}
        sets |= cut or {path: [TrainAndTest(changes, Fold(number, n_folds)) for number in range(n_folds)]}
    names = [path.rstrip("/").rpartition("/")[2] for path in sets]
    return dict(zip(names, sets.values(), strict=True)) if len(set(names)) == len(names) else sets


def _fold_settings(recipe: Recipe) -> object:
    return recipe.seed, recipe.data, recipe.split.group, recipe.split.time, recipe.split.gap


def list_candidates(
    recipes: Sequence[str], grid: Mapping[str, Any], changes: Mapping[str, object]
) -> dict[str, Recipe]:
    """Each recipe with each combination of the grid's values, by name."""
    if flat := [key for key, values in grid.items() if not isinstance(values, list) or not values]:
        raise InputError(f"--grid {flat[0]} needs a list of values, such as rebalance.method=[ros,rus].")
    combinations = list(itertools.islice(itertools.product(recipes, *grid.values()), _MOST_CANDIDATES + 1))
    if len(combinations) > _MOST_CANDIDATES:
        raise InputError(f"The grid has over {_MOST_CANDIDATES:,} combinations. Give fewer values.")
    candidates = {}
    for recipe, *values in combinations:
        point = dict(zip(grid, values, strict=True))
        shown = [f"{key}={'+'.join(map(str, each)) if isinstance(each, list) else each}" for key, each in point.items()]
        name = " ".join(shown if grid and len(recipes) == 1 else [recipe, *shown])
        only_scores = {"report.baseline": False, "promote.method": "none", "mlflow.experiment": None}
        candidates[name] = load_recipe(recipe).changed({**changes, **only_scores}).changed(point, "--grid")
    first = next(iter(candidates))
    for name, candidate in candidates.items():
        if _fold_settings(candidate) != _fold_settings(candidates[first]):
            raise InputError(f'"{first}" and "{name}" would get different folds. Give them one seed, data and split.')
        if not candidate.train.learners:
            raise InputError(f'"{name}" has no learner, so there is nothing to score. Name one in train.learners.')
    return candidates
