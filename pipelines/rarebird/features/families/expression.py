"""Arithmetic over columns: a recipe's own expressions, and the ratios and differences that the search finds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np

from rarebird.arrays import Floats
from rarebird.config.expressions import Call, Term, columns_in, parse_expression
from rarebird.features.binning import Bins
from rarebird.features.values import GraphValues, Values
from rarebird.io.onnx_graph import Graph

# Each in NumPy and in ONNX.
_OPERATIONS: dict[str, tuple[Callable[..., Any], str]] = {
    "+": (np.add, "Add"),
    "-": (np.subtract, "Sub"),
    "*": (np.multiply, "Mul"),
    "/": (np.divide, "Div"),
    "**": (np.power, "Pow"),
    "abs": (np.abs, "Abs"),
    "sqrt": (np.sqrt, "Sqrt"),
    "log": (np.log, "Log"),
    "exp": (np.exp, "Exp"),
    "floor": (np.floor, "Floor"),
    "min": (np.minimum, "Min"),
    "max": (np.maximum, "Max"),
    "<": (np.less, "Less"),
    "<=": (np.less_equal, "LessOrEqual"),
    ">": (np.greater, "Greater"),
    ">=": (np.greater_equal, "GreaterOrEqual"),
    "==": (np.equal, "Equal"),
    "!=": (np.not_equal, "Equal"),
}


def _evaluate(term: Term, values: Values) -> Floats:
    if not isinstance(term, Call):
        return values.numbers(term) if isinstance(term, str) else np.array(term)
    operands = [_evaluate(operand, values) for operand in term.operands]
    result = np.asarray(_OPERATIONS[term.name][0](*operands), np.float64)
    return np.where(reduce(np.logical_or, map(np.isnan, operands)) | np.isinf(result), np.nan, result)


def _in_graph(term: Term, g: Graph, values: GraphValues) -> str:
    if not isinstance(term, Call):
        return values.numbers(term) if isinstance(term, str) else g.name_of(term)
    operands = [_in_graph(operand, g, values) for operand in term.operands]
    result = g(_OPERATIONS[term.name][1], *operands)
    result = g.as_doubles(g("Not", result) if term.name == "!=" else result)
    is_void = reduce(partial(g, "Or"), [g("IsInf", result), *(g("IsNaN", operand) for operand in operands)])
    return g("Where", is_void, np.nan, result)


@dataclass(frozen=True)
class Expression:
    """It is missing if any column in it is, or if any step has no finite result. A date counts in days."""

    name: str
    text: str

    @cached_property
    def _term(self) -> Term:
        return parse_expression(self.text)

    @property
    def columns(self) -> list[str]:
        return columns_in(self._term)

    @property
    def feature_names(self) -> list[str]:
        return [self.name]

    def transform(self, values: Values, names: Sequence[str]) -> list[Floats]:
        with np.errstate(all="ignore"):
            return [_evaluate(self._term, values) for _ in names]

    def to_onnx(self, g: Graph, values: GraphValues, features: Sequence[Bins]) -> list[str]:
        return [_in_graph(self._term, g, values) for _ in features]
