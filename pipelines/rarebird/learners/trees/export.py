"""Trees as ONNX's TreeEnsemble operator."""

from typing import Any

import numpy as np

from rarebird.arrays import MISSING, N_CODES, Ints
from rarebird.io.onnx_graph import Graph
from rarebird.kernels.trees.rules import LEAF_RULE, N_SHARED_RULES, Tree

_AT_MOST, _MEMBER = 0, 6  # TreeEnsemble's modes.


def sum_of_trees(trees: Tree, roots: Ints, label: int, g: Graph, values: str) -> str:
    """values: the codes as doubles, NaN where missing. A node's true branch is its left child."""
    nodes, rules, leaves_by_class = trees
    leaves = leaves_by_class[:, label].astype(np.float64)
    is_leaf = nodes["rule"] == LEAF_RULE
    numbers = np.where(is_leaf, nodes["left"], np.cumsum(~is_leaf) - 1)
    # Trees of a single leaf add a constant, and a booster's trees for the other classes nothing.
    stumps = leaves[nodes["left"][roots[is_leaf[roots]]]].sum()
    is_used = np.add.reduceat(is_leaf * abs(leaves[nodes["left"] * is_leaf]), roots) > 0
    roots = numbers[roots[is_used & ~is_leaf[roots]]]
    if not roots.size:
        return g("Expand", [stumps], g("Shape", g("Gather", values, [0], axis=1)))
    forks = nodes[~is_leaf]
    goes_right = np.unpackbits(rules.view(np.uint8), axis=1, bitorder="little").astype(bool)
    is_set, left = forks["rule"] >= N_SHARED_RULES, forks["left"].astype(np.int64)
    # A set is listed by its smaller side; 256 is never met, and keeps the list from being empty.
    is_swapped = is_set & (goes_right.sum(axis=1) < N_CODES // 2)[forks["rule"]]
    members = []
    for rule, swapped in zip(forks["rule"][is_set], is_swapped[is_set], strict=True):
        members += [*(np.flatnonzero(goes_right[rule, 1:] == swapped) + 1).tolist(), N_CODES, np.nan]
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
