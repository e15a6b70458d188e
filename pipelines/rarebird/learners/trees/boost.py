"""Gradient-boosted trees, fitted by XGBoost on the codes and then kept as rarebird's own trees."""

import json
import logging
import math
from functools import partial
from itertools import chain
from typing import Any, Literal, Self

import numpy as np

from rarebird.arrays import MISSING, N_CODES, Floats
from rarebird.config.section import Section, setting
from rarebird.data.training_set import TrainingSet
from rarebird.data.xgboost_rows import feature_types, training_rows
from rarebird.engine import Engine, Fitted, LibraryJob, even_ranges
from rarebird.io.onnx_graph import Graph
from rarebird.kernels.trees.rules import LEAF_RULE, N_SHARED_RULES, NODE, Tree, threshold_rule
from rarebird.learners.trees.forest import Forest
from rarebird.seeds import java_seed

_FEWEST_CLASS_ROWS = 20_000  # A model with fewer borrows from the next blocks.
_MOST_MODELS = 8  # Each adds its trees to the scoring time, and past a few they add little else.
_MODEL_ROWS = 1_000_000
_OF_TWO_CLASSES = {"objective": "binary:logistic"}
_MOST_MODEL_CELLS = 400_000_000


class BoostSettings(Section):
    """The settings of `boost`."""

    mode: Literal["local", "global"] = setting("local", "Fit on each block apart, or on all rows together.")
    rounds: int = setting(250, "Trees for each class that is fitted.", ge=1, le=100_000)
    rate: float = setting(0.07, "The learning rate.", gt=0, le=1)
    max_depth: int = setting(6, "Levels of a tree.", ge=1, le=30)
    min_child_weight: float = setting(0.1, "As in XGBoost.", ge=0)


def _parameters(settings: BoostSettings, seed: int) -> dict[str, Any]:
    return {
        "learning_rate": settings.rate,
        "max_depth": settings.max_depth,
        "min_child_weight": settings.min_child_weight,
        "subsample": 0.8,
        "colsample_bynode": 0.3,
        "reg_lambda": 3,
        # With few positives, grouping categories by their rates fits noise.
        "max_cat_to_onehot": N_CODES,
        "random_state": seed,
    }


def _n_models(data: TrainingSet) -> int:
    """As few as hold the rows that rebalancing kept, but two to share the work."""
    return min(_MOST_MODELS, max(2, math.ceil(data.class_rows.sum() / _MODEL_ROWS)))


def _rows_wanted(data: TrainingSet, partition: range) -> list[int]:
    """A little less than the partition holds, so that a block which happens to be small does not bring in the next."""
    most = _MOST_MODEL_CELLS / data.n_codes.size / data.blocks.totals.sum()
    share = min(most, (len(partition) - 0.1) / data.blocks.n_blocks)
    return np.maximum(_FEWEST_CLASS_ROWS, share * data.class_rows).astype(int).tolist()


def fit_partition(data: TrainingSet, settings: BoostSettings, seed: int, partition: range) -> bytes:
    import xgboost  # Slow to import, and scoring does not need it.

    n_classes = data.blocks.n_classes
    codes, labels, stored = data.gather(partition, _rows_wanted(data, partition))
    # Borrowing must not change the classes' shares. The mean weight is 1, as XGBoost's settings assume.
    weights = stored * (data.class_weights / np.bincount(labels, stored))[labels]
    codes, labels, weights = codes[stored > 0], labels[stored > 0], weights[stored > 0]
    rows = training_rows(codes, data.is_nominal, labels, weights / weights.mean())
    goal = {"objective": "multi:softprob", "num_class": n_classes} if n_classes > 2 else _OF_TWO_CLASSES
    parameters = _parameters(settings, java_seed(seed, "boost", partition.start)) | goal | {"nthread": 1}
    return bytes(xgboost.train(parameters, rows, settings.rounds).save_raw("json"))


def _as_tree(saved: dict[str, Any], label: int, n_classes: int) -> Tree:
    segments = zip(saved["categories_nodes"], saved["categories_segments"], saved["categories_sizes"], strict=True)
    right_categories = {node: saved["categories"][start : start + size] for node, start, size in segments}
    order, nodes, rules, values = [0], [], list[Any](), list[float]()
    for node in order:
        cut, missing_goes_right = saved["split_conditions"][node], not saved["default_left"][node]
        if saved["left_children"][node] < 0:
            nodes.append((0, LEAF_RULE, len(values)))
            values.append(cut)
            continue
        if node in right_categories:
            goes_right = np.isin(np.arange(N_CODES), right_categories[node])
            goes_right[MISSING] = missing_goes_right
            rule = N_SHARED_RULES + len(rules)
            rules.append(np.packbits(goes_right, bitorder="little").view(np.uint64))
        else:
            rule = threshold_rule(min(max(math.ceil(cut) - 1, 0), N_CODES - 1), missing_goes_right)
        nodes.append((saved["split_indices"][node], rule, len(order)))
        order += [saved["left_children"][node], saved["right_children"][node]]
    leaves = np.outer(values, np.arange(n_classes) == label).astype(np.float32)
    return np.array(nodes, NODE), np.array(rules, np.uint64).reshape(-1, 4), leaves


def as_trees(booster_json: bytes, n_classes: int) -> list[Tree]:
    """The booster's trees, after one of a single leaf that holds its intercepts."""
    import xgboost

    model = json.loads(booster_json)["learner"]["gradient_booster"]["model"]
    labels = model["tree_info"] if n_classes > 2 else [1] * len(model["trees"])
    trees = [_as_tree(saved, label, n_classes) for saved, label in zip(model["trees"], labels, strict=True)]
    # How the intercepts are saved differs by version and objective; a prediction shows them for sure.
    booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(booster_json))
    blank = np.full((1, booster.num_features()), MISSING, np.uint8)
    margins = np.ravel(booster.inplace_predict(blank, missing=MISSING, predict_type="margin"))
    intercepts = np.pad(margins, (n_classes - margins.size, 0)) - Boost.of(trees).score(blank)
    return [(np.array([(0, LEAF_RULE, 0)], NODE), np.empty((0, 4), np.uint64), intercepts.astype(np.float32)), *trees]


def _boost_partition(data: TrainingSet, settings: BoostSettings, seed: int, partition: range) -> list[Tree]:
    return as_trees(fit_partition(data, settings, seed, partition), data.blocks.n_classes)


def _export(model: Any) -> Fitted:
    return (np.frombuffer(model.get_booster().save_raw("json"), np.uint8),)


def _boost_globally(data: TrainingSet, settings: BoostSettings, seed: int, engine: Engine) -> list[Tree]:
    parameters = _parameters(settings, java_seed(seed, "boost")) | {"n_estimators": settings.rounds, "verbose": False}
    parameters |= {"missing": float(MISSING), "feature_types": feature_types(data.is_nominal), "weight_col": "weight"}
    readers = data.library_readers(data.n_codes.size)
    parameters |= {"num_workers": len(readers), "force_repartition": True}
    logging.getLogger("XGBoost-PySpark").setLevel(logging.WARNING)
    [booster] = engine.fit_library(LibraryJob("xgboost.spark:SparkXGBClassifier", parameters, readers, _export))
    return as_trees(booster.tobytes(), data.blocks.n_classes)


class Boost(Forest):
    """A forest whose leaves are margins, and are added up."""

    Settings = BoostSettings

    @classmethod
    def needs_spark(cls, settings: BoostSettings) -> bool:
        return settings.mode == "global"

    @classmethod
    def fit(cls, data: TrainingSet, settings: BoostSettings, engine: Engine, seed: int) -> Self:
        if settings.mode == "local":
            partitions = even_ranges(data.blocks.n_blocks, _n_models(data))
            models = engine.map(partial(_boost_partition, data, settings, seed), partitions)
        else:
            models = [_boost_globally(data, settings, seed, engine)]
        # The partitions' margins are averaged.
        trees = chain.from_iterable(models)
        return cls.of([(nodes, rules, leaves / np.float32(len(models))) for nodes, rules, leaves in trees])

    def _from_shares(self, shares: Floats) -> Floats:
        return shares * self.roots.size

    def to_onnx(self, g: Graph, codes: str) -> str:
        return self._onnx_sums(g, codes)
