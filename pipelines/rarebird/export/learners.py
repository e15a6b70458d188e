"""Each learner's scores as a graph: from (n_rows, n_features) int64 codes to (n_rows, n_classes) doubles."""

from functools import reduce, singledispatch
from typing import Any

import numpy as np

from rarebird.arrays import MISSING, N_CODES, Ints
from rarebird.export.graph import DOUBLE, Graph
from rarebird.kernels.bayes import NO_PARENT, unpack_logs
from rarebird.kernels.counting import NO_VALUE
from rarebird.kernels.tree_rules import LEAF_RULE, N_SHARED_RULES
from rarebird.methods.learners.additive import Additive
from rarebird.methods.learners.base import Learner
from rarebird.methods.learners.bayes.averaged import Aode
from rarebird.methods.learners.bayes.networks import NaiveBayes
from rarebird.methods.learners.boost import Boost
from rarebird.methods.learners.forest import Forest
from rarebird.methods.learners.mllib.linear import KernelSvm, Logistic

_AT_MOST, _MEMBER = 0, 6  # TreeEnsemble's modes.
_UNUSABLE = -1e30  # In place of -inf, of which a difference would be NaN.


@singledispatch
def scores(learner: Learner, g: Graph, codes: str) -> str | None:
    """None if the learner has no graph."""
    return None


@scores.register
def _(learner: KernelSvm, g: Graph, codes: str) -> None:
    return None


@scores.register
def _(learner: Logistic, g: Graph, codes: str) -> str:
    by_code = learner.matrix.T[learner.columns] * learner.cells[:, :, None]
    return g("Add", g.total(g.look_up(by_code, codes)), learner.offsets)


@scores.register
def _(learner: Additive, g: Graph, codes: str) -> str:
    alone = g.total(g.look_up(np.moveaxis(learner.singles, 0, -1), codes))
    if not learner.pairs.size:
        return alone
    parts = (
        g.look_up(learner.cells[:, i].astype(np.int64), g("Gather", codes, learner.pairs[:, i], axis=1)) for i in (0, 1)
    )
    return g("Add", alone, g.total(g.look_up(np.moveaxis(learner.joint, 0, -1), g("Add", *parts))))


def _sum_of_trees(forest: Forest, label: int, g: Graph, values: str) -> str:
    """values: the codes as doubles, NaN where missing. A node's true branch is its left child."""
    nodes, leaves = forest.nodes, forest.leaves[:, label].astype(np.float64)
    is_leaf = nodes["rule"] == LEAF_RULE
    numbers = np.where(is_leaf, nodes["left"], np.cumsum(~is_leaf) - 1)
    # Trees of a single leaf add a constant, and a booster's trees for the other classes nothing.
    stumps = leaves[nodes["left"][forest.roots[is_leaf[forest.roots]]]].sum()
    is_used = np.add.reduceat(is_leaf * abs(leaves[nodes["left"] * is_leaf]), forest.roots) > 0
    roots = numbers[forest.roots[is_used & ~is_leaf[forest.roots]]]
    if not roots.size:
        return g("Expand", [stumps], g("Shape", g("Gather", values, [0], axis=1)))
    forks = nodes[~is_leaf]
    goes_right = np.unpackbits(forest.rules.view(np.uint8), axis=1, bitorder="little").astype(bool)
    is_set, left = forks["rule"] >= N_SHARED_RULES, forks["left"].astype(np.int64)
    # A set is listed by its smaller side; 256 is never met, and keeps the list from being empty.
    is_swapped = is_set & (goes_right.sum(axis=1) < N_CODES // 2)[forks["rule"]]
    members = [
        member
        for rule, swapped in zip(forks["rule"][is_set], is_swapped[is_set], strict=True)
        for member in (*(np.flatnonzero(goes_right[rule, 1:] == swapped) + 1).tolist(), N_CODES, np.nan)
    ]
    sets: dict[str, Any] = {"membership_values": np.array(members, np.float64)} if members else {}
    true, false = left + is_swapped, left + ~is_swapped
    total = g(
        "TreeEnsemble",
        values,
        n_targets=1,
        tree_roots=roots.tolist(),
        nodes_featureids=forks["feature"].tolist(),
        nodes_modes=np.where(is_set, _MEMBER, _AT_MOST).astype(np.uint8),
        nodes_splits=(forks["rule"] % N_CODES).astype(np.float64),
        nodes_missing_value_tracks_true=(goes_right[forks["rule"], MISSING] == is_swapped).astype(int).tolist(),
        nodes_truenodeids=numbers[true].tolist(),
        nodes_trueleafs=is_leaf[true].astype(int).tolist(),
        nodes_falsenodeids=numbers[false].tolist(),
        nodes_falseleafs=is_leaf[false].astype(int).tolist(),
        leaf_targetids=[0] * leaves.size,
        leaf_weights=leaves,
        **sets,
    )
    return g("Add", total, stumps)


@scores.register
def _(learner: Forest, g: Graph, codes: str) -> str:
    values = g("Where", g("Equal", codes, MISSING), np.nan, g("Cast", codes, to=DOUBLE))
    sums = g("Concat", *(_sum_of_trees(learner, y, g, values) for y in range(learner.leaves.shape[1])), axis=1)
    if isinstance(learner, Boost):
        return sums
    return g("Log", g("Add", g("Div", sums, float(learner.roots.size)), learner.half_vote))


def _levels(value_of: np.ndarray, starts: Ints, g: Graph, codes: str) -> str:
    """Each feature's level from 0, or -1."""
    return g.look_up(np.where(value_of == NO_VALUE, -1, value_of - starts[:-1, None]).astype(np.int64), codes)


def _joint_values(levels: str, parents: Ints, sizes: Ints, g: Graph) -> tuple[str, str]:
    """Per row and parent set: the joint value, and whether all the parents are known. Both (n_rows, n_sets)."""
    padded = np.column_stack([np.full(len(parents), NO_PARENT), parents])
    own_sizes = np.where(padded == NO_PARENT, 1, sizes[padded])
    strides = own_sizes[:, ::-1].cumprod(axis=1)[:, ::-1] // np.maximum(1, own_sizes)
    met = g("Mul", g("Gather", levels, np.maximum(padded, 0), axis=1), (padded != NO_PARENT).astype(np.int64))
    is_known = g("GreaterOrEqual", g("ReduceMin", met, [2], keepdims=0), 0)
    return g("Where", is_known, g("ReduceSum", g("Mul", met, strides), [2], keepdims=0), 0), is_known


@scores.register
def _(learner: NaiveBayes, g: Graph, codes: str) -> str:
    levels, sizes = _levels(learner.value_of, learner.starts, g, codes), np.diff(learner.starts)
    joints, has_parents = _joint_values(levels, learner.parents, sizes, g)
    entries = np.vstack([learner.tables, learner.alone, np.zeros_like(learner.priors, np.float32)])
    firsts = g(
        "Where",
        has_parents,
        g("Add", g("Mul", joints, sizes), learner.offsets),
        len(learner.tables) + learner.starts[:-1],
    )
    places = g("Where", g("Less", levels, 0), len(entries) - 1, g("Add", firsts, levels))
    return g("Add", g.total(g("Gather", entries, places)), learner.priors)


@scores.register
def _(learner: Aode, g: Graph, codes: str) -> str | None:
    if learner.implications.size:
        return None
    all_levels, result = _levels(learner.value_of, learner.starts, g, codes), g.name_of(learner.parts[0][2][:, 0])
    for space, tables, priors in learner.parts:
        levels, n_alone = g("Gather", all_levels, space.features, axis=1), space.features.size + 1
        joints, is_known = _joint_values(levels, space.parent_sets, space.sizes, g)
        joints = g("Where", is_known, g("Add", joints, space.offsets[:-1]), 0)
        children = g("Where", g("Less", levels, 0), space.starts[-1], g("Add", levels, space.starts[:-1]))
        logs = g.name_of(
            np.moveaxis(unpack_logs(tables, len(priors), space.features.size), 0, -1).reshape(-1, len(priors))
        )
        firsts = g("Mul", joints, space.shape[1])
        terms = reduce(
            lambda so_far, child: g(
                "Add", so_far, g("Gather", logs, g("Add", firsts, g("Gather", children, [child], axis=1)))
            ),
            range(space.features.size),
            g("Where", g.widened(is_known), g("Gather", np.maximum(priors.T, _UNUSABLE), joints), _UNUSABLE),
        )
        # A row goes by the largest parent sets of which it can use one.
        best = g("Gather", terms, 0, axis=1)
        for sets in filter(len, (np.arange(1, n_alone), np.arange(n_alone, len(space.parent_sets)))):
            own = g("ReduceLogSumExp", g("Gather", terms, sets, axis=1), [1], keepdims=0)
            best = g("Where", g("Greater", own, _UNUSABLE / 2), own, best)
        result = g("Add", result, g("Sub", best, priors[:, 0]))
    return result
