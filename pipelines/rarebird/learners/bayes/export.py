"""What the Bayesian classifiers' ONNX graphs share."""

import numpy as np

from rarebird.arrays import Ints
from rarebird.io.onnx_graph import Graph
from rarebird.kernels.bayes import NO_PARENT
from rarebird.kernels.counting import NO_VALUE


def look_up_levels(value_of: np.ndarray, starts: Ints, g: Graph, codes: str) -> str:
    """Each feature's level from 0, or -1."""
    return g.look_up(np.where(value_of == NO_VALUE, -1, value_of - starts[:-1, None]).astype(np.int64), codes)


def look_up_parents(levels: str, parents: Ints, sizes: Ints, g: Graph) -> tuple[str, str]:
    """Per row and parent set: the joint value, and whether all the parents are known. Both (n_rows, n_sets)."""
    padded = np.column_stack([np.full(len(parents), NO_PARENT), parents])
    parent_sizes = np.where(padded == NO_PARENT, 1, sizes[padded])
    strides = parent_sizes[:, ::-1].cumprod(axis=1)[:, ::-1] // np.maximum(1, parent_sizes)
    met = g("Mul", g("Gather", levels, np.maximum(padded, 0), axis=1), (padded != NO_PARENT).astype(np.int64))
    is_known = g("GreaterOrEqual", g("ReduceMin", met, [2], keepdims=0), 0)
    return g("Where", is_known, g("ReduceSum", g("Mul", met, strides), [2], keepdims=0), 0), is_known
