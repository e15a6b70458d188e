"""The whole model as a graph: an input for each column, and the outputs of `rarebird score`."""

import re
from collections.abc import Iterator
from functools import partial, reduce

import numpy as np
import onnx
import pyarrow as pa
from onnx import helper

from rarebird import __version__
from rarebird.arrays import MISSING, N_CODES
from rarebird.data.classes import POSITIVE
from rarebird.errors import InputError, listing
from rarebird.evaluation.decision import Threshold
from rarebird.features.binning import Bins, Categories
from rarebird.io.onnx_graph import DOUBLE, INT64, STRING, Graph
from rarebird.io.parsing.cells import Cells, blank_missing, missing_numbers
from rarebird.io.parsing.spellings import NUMBER
from rarebird.model.folder import Model
from rarebird.model.scoring import probability_columns

_OPSETS = {"": 21, "ai.onnx.ml": 5}
_LONGEST_CODE = 16  # Of digits. A longer one is a word, and keeps its zeros.
_MOST_BYTES = 2_000_000_000  # Protocol Buffers' limit.


def _bin(features: list[Bins], missing: tuple[str, ...], g: Graph) -> str:
    """A binary search in doubles, so that a value on a cut or beside it gets the very bin that it does natively."""
    numbers = g("Concat", *(feature.name for feature in features), axis=1)
    edges = np.array([np.pad(each.edges, (0, N_CODES - each.edges.size), constant_values=np.inf) for each in features])
    flat, starts = g.name_of(edges.ravel()), np.arange(len(features)) * N_CODES
    places = g.name_of(starts)
    for step in (1 << shift for shift in range(7, -1, -1)):
        further = g("Add", places, step)
        places = g("Where", g("Less", g("Gather", flat, g("Add", places, step - 1)), numbers), further, places)
    marks = [g("Equal", numbers, mark) for mark in missing_numbers(missing)]
    return g("Where", reduce(partial(g, "Or"), marks, g("IsNaN", numbers)), MISSING, g("Sub", places, starts - 1))


def _spellings(category: str) -> Iterator[str]:
    """ONNX can neither fold case in every locale nor parse text, so the usual ways to write a category are listed."""
    yield from (style(category) for style in (str, str.lower, str.upper, str.title, str.capitalize))
    if re.match(NUMBER, category):
        number = float(category)
        fixed = [text for n_digits in range(7) if float(text := f"{number:.{n_digits}f}") == number]
        yield from (*fixed, *(text.zfill(width) for text in fixed[:3] for width in range(_LONGEST_CODE + 1)))


def _categorise(feature: Categories, missing: tuple[str, ...], g: Graph) -> str:
    spellings = sorted({"", *(text for category in feature.categories for text in _spellings(category))})
    codes = feature.encode(Cells.of(blank_missing(pa.array(spellings), missing)))[0].tolist()
    return g("LabelEncoder", feature.name, keys_strings=spellings, values_int64s=codes, default_int64=MISSING)


def _codes(model: Model, g: Graph) -> str:
    features = model.encoding.features
    numeric = [each for each in features if isinstance(each, Bins)]
    nominal = [each for each in features if isinstance(each, Categories)]
    parts = [_bin(numeric, model.missing, g)] if numeric else []
    parts += [_categorise(each, model.missing, g) for each in nominal]
    order = np.argsort(np.argsort(model.encoding.is_nominal, kind="stable"))
    return g("Gather", g("Concat", *parts, axis=1), order, axis=1)


def _probabilities(model: Model, g: Graph) -> str:
    codes, logits = _codes(model, g), g.name_of(model.blend.intercepts)
    for name, learner in model.learners.items():
        if (scores := learner.to_onnx(g, codes)) is None:
            raise InputError(f"{name} cannot be exported to ONNX. Train without that learner, or score with rarebird.")
        logits = g("Add", logits, g("Mul", scores, model.blend.slopes[name]))
    return g("Softmax", logits, axis=1)


def _predict(model: Model, probabilities: str, g: Graph) -> int:
    """Returns the type of the prediction."""
    decision = model.decision
    if isinstance(decision, Threshold):
        is_flagged = g("GreaterOrEqual", g("Gather", probabilities, POSITIVE, axis=1), decision.threshold)
        predicted = g("Cast", is_flagged, to=INT64)
    else:
        predicted = g("ArgMax", g("Mul", probabilities, decision.weights), axis=1, keepdims=0)
    values = model.classes.values().to_numpy(zero_copy_only=False)
    g("Gather", values, predicted, output="prediction")
    return helper.np_dtype_to_tensor_dtype(values.dtype)


def as_onnx(model: Model) -> bytes:
    encoding, shown = model.encoding, probability_columns(model.classes)
    if transformed := sorted({column for group in encoding.derived for column in group.columns}):
        names = listing(transformed)
        raise InputError(f"ONNX cannot read the dates or free text of {names}. List them in data.ignore, and retrain.")
    if clashing := [name for name in encoding.names if name in ("prediction", *shown.values())]:
        raise InputError(f"The feature {listing(clashing)} has the name of an output. Rename it, and train again.")
    g = Graph(set(encoding.names))
    probabilities = _probabilities(model, g)
    for label, name in shown.items():
        g("Gather", probabilities, label, axis=1, output=name)
    kinds = dict.fromkeys(shown.values(), DOUBLE) | {"prediction": _predict(model, probabilities, g)}
    if sum(len(each.raw_data) for each in g.constants) + sum(node.ByteSize() for node in g.nodes) > _MOST_BYTES:
        raise InputError("The graph would be over ONNX's limit of 2 GB. Train a smaller model.")
    types = {each.name: DOUBLE if isinstance(each, Bins) else STRING for each in encoding.features}
    inputs = [helper.make_tensor_value_info(name, kind, ["rows", 1]) for name, kind in types.items()]
    outputs = [helper.make_tensor_value_info(name, kind, ["rows"]) for name, kind in kinds.items()]
    graph = helper.make_graph(g.nodes, "rarebird", inputs, outputs, g.constants)
    whole = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid(*each) for each in _OPSETS.items()])
    whole.producer_name, whole.producer_version = "rarebird", __version__
    helper.set_model_props(whole, {"label": model.classes.label, "decision": model.decision.model_dump_json()})
    onnx.checker.check_model(whole)
    return whole.SerializeToString()
