"""Write an ONNX graph as nested calls."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

Value = Any  # A tensor's name, or a constant.
DOUBLE, INT64, STRING = TensorProto.DOUBLE, TensorProto.INT64, TensorProto.STRING


class Graph:
    def __init__(self, taken: set[str]) -> None:
        """taken: the names of the inputs and outputs."""
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._prefix = "_"
        while any(name.startswith(self._prefix) for name in taken):
            self._prefix += "_"

    def _new_name(self) -> str:
        return f"{self._prefix}{len(self.nodes) + len(self.constants)}"

    def name_of(self, value: Value) -> str:
        if isinstance(value, str):
            return value
        self.constants.append(numpy_helper.from_array(np.asarray(value, order="C"), self._new_name()))
        return self.constants[-1].name

    def __call__(self, operator: str, *inputs: Value, output: str | None = None, **attributes: Any) -> str:
        names = list(map(self.name_of, inputs))
        domain = "ai.onnx.ml" if operator in ("LabelEncoder", "TreeEnsemble") else None
        own = {
            key: numpy_helper.from_array(own) if isinstance(own, np.ndarray) else own for key, own in attributes.items()
        }
        self.nodes.append(helper.make_node(operator, names, [output or self._new_name()], domain=domain, **own))
        return self.nodes[-1].output[0]

    def look_up(self, table: np.ndarray, places: Value) -> str:
        """table: (n_columns, n, ...). places: (n_rows, n_columns). Returns (n_rows, n_columns, ...)."""
        starts = np.arange(len(table)) * table.shape[1]
        return self("Gather", table.reshape(-1, *table.shape[2:]), self("Add", places, starts))

    def total(self, values: Value, axis: int = 1) -> str:
        return self("ReduceSum", self("Cast", values, to=DOUBLE), [axis], keepdims=0)

    def widened(self, values: Value) -> str:
        """With one more axis, last."""
        return self("Unsqueeze", values, [-1])
