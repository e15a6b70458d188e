"""Set a search up: the sample's rows in the order of their folds, and a first model of its plain features."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rarebird.config.recipe import Recipe
from rarebird.data.columns import Column
from rarebird.engine import Engine
from rarebird.features.building import Builder
from rarebird.features.folds import N_FOLDS
from rarebird.features.sample import Sample
from rarebird.features.search.current_model import CodedFeature, CurrentModel, Trial
from rarebird.features.search.history_pool import HistoryPool
from rarebird.features.search.pools import Pools
from rarebird.features.search.rounds import Search
from rarebird.features.search.shortlist import Shortlister
from rarebird.features.tabulation import Tabulate

_MOST_FEATURES, _MOST_COLUMNS = 64, 128
_FEWEST_RARE_ROWS = 30  # No gain could be told from chance with fewer.


def _most_telling_first(sample: Sample) -> list[int]:
    """By each feature's chi-squared against the classes, in standard deviations above chance."""
    counts = sample.code_counts
    expected = counts.sum(axis=1, keepdims=True) * counts.sum(axis=2, keepdims=True) / sample.labels.size
    chi_squared = ((counts - expected) ** 2 / np.maximum(expected, 1e-9)).sum(axis=(1, 2))
    freedom = np.maximum(1, np.count_nonzero(counts.sum(axis=1), axis=1) - 1) * (sample.n_classes - 1)
    return np.argsort(-(chi_squared - freedom) / np.sqrt(freedom), kind="stable").tolist()


def start_search(
    builder: Builder,
    plain: Sample,
    columns: Sequence[Column],
    whole_table: Tabulate | None,
    history: HistoryPool | None,
    recipe: Recipe,
    engine: Engine,
) -> Search | None:
    """None if the rows are too few to hold any out. Of a wide table, only the most telling columns take part."""
    views, outcomes = builder.sample.values.views, builder.sample.outcomes
    assert views is not None
    order, encoding = np.argsort(views, kind="stable"), plain.encoding
    hits = (outcomes[order] == np.arange(1, len(builder.outcomes.names) + 1)[:, None]).astype(np.float64)
    bounds = np.searchsorted(views[order], np.arange(N_FOLDS + 1))
    trial = Trial(hits, bounds, plain.ranks[order], bool(builder.folds.time), engine)
    if outcomes.size - np.bincount(outcomes).max() < _FEWEST_RARE_ROWS or not trial.is_possible:
        return None
    ranking = _most_telling_first(plain)
    features = {
        encoding.names[i]: CodedFeature(plain.codes[order, i], bool(plain.is_nominal[i]))
        for i in sorted(ranking[:_MOST_FEATURES])
    }
    by_name = {column.name: column for column in columns}
    # A column whose own features do not last, such as a date, may still be part of one that does.
    names = list(dict.fromkeys([*(name for i in ranking for name in encoding.sources[i]), *by_name]))[:_MOST_COLUMNS]
    builder = replace(builder, sample=builder.sample.taking(names, order))
    model = CurrentModel(trial, features)
    pools = Pools([by_name[name] for name in names], builder.sample.values, model.importances)
    offered = {each: (name, values[order]) for each, (name, values) in history.offer(pools).items()} if history else {}
    return Search(Shortlister(builder, pools, offered, whole_table, recipe.features, recipe.seed, engine), model)
