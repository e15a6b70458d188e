"""Write an ONNX graph as nested calls."""

import importlib
from typing import Any

import numpy as np

Value = Any  # A tensor's name, or a constant.
INT64, STRING, DOUBLE = 7, 8, 11  # As in TensorProto. Learners import this module, and onnx is an extra.


class Graph:
    """Calling it adds a node, and returns the name of that node's first output."""

    def __init__(self, taken: set[str]) -> None:
        """taken: the names of the inputs and outputs."""
        self._onnx = importlib.import_module("onnx")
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
        self.constants.append(self._onnx.numpy_helper.from_array(np.asarray(value, order="C"), self._new_name()))
        return self.constants[-1].name

    def __call__(
        self, operator: str, *inputs: Value, output: str | None = None, n_outputs: int = 1, **attributes: Any
    ) -> str:
        names = list(map(self.name_of, inputs))
        domain = "ai.onnx.ml" if operator in ("LabelEncoder", "TreeEnsemble") else None
        for key, value in attributes.items():
            if isinstance(value, np.ndarray):
                attributes[key] = self._onnx.numpy_helper.from_array(value)
        first = output or self._new_name()
        outputs = [first, *(f"{first}.{i}" for i in range(1, n_outputs))]
        self.nodes.append(self._onnx.helper.make_node(operator, names, outputs, domain=domain, **attributes))
        return self.nodes[-1].output[0]

    def look_up(self, table: np.ndarray, places: Value) -> str:
        """table: (n_columns, n, ...). places: (n_rows, n_columns). Returns (n_rows, n_columns, ...)."""
        starts = np.arange(len(table)) * table.shape[1]
        return self("Gather", table.reshape(-1, *table.shape[2:]), self("Add", places, starts))

    def map(self, given: Value, keys: np.ndarray, values: np.ndarray, default: int) -> str:
        """From text, doubles or int64 to int64."""
        if not keys.size:
            return self("Expand", default, self("Shape", given))
        return self("LabelEncoder", given, keys_tensor=keys, values_tensor=values, default_tensor=np.array([default]))

    def as_doubles(self, values: Value) -> str:
        return self("Cast", values, to=DOUBLE)

    def total(self, values: Value, axis: int = 1) -> str:
        return self("ReduceSum", self.as_doubles(values), [axis], keepdims=0)

    def widened(self, values: Value) -> str:
        """With one more axis, last."""
        return self("Unsqueeze", values, [-1])
