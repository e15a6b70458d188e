"""The whole model as a graph: an input for each column, and the outputs of `rarebird score`."""

import re
from collections.abc import Iterator, Mapping
from functools import cache, partial, reduce

import numpy as np
import onnx
import pyarrow as pa
from onnx import helper

from rarebird import __version__
from rarebird.arrays import MISSING, N_CODES
from rarebird.data.classes import POSITIVE
from rarebird.errors import InputError, listing
from rarebird.evaluation.decision import Threshold
from rarebird.features.binning import Bins
from rarebird.features.categories import Categories, usual_spellings
from rarebird.features.values import MILLISECONDS_A_DAY, ColumnValues, GraphValues
from rarebird.io.onnx_graph import DOUBLE, INT64, STRING, Graph
from rarebird.io.parsing.cells import blank_missing, missing_numbers
from rarebird.io.parsing.column_types import Boolean, Category, Datetime
from rarebird.io.parsing.spellings import MISSING_SPELLINGS, NUMBER, PLACEHOLDERS
from rarebird.io.parsing.truths import TRUTHS
from rarebird.model.export_dates import read_dates
from rarebird.model.export_inputs import takes_text
from rarebird.model.folder import Model
from rarebird.model.scoring import probability_columns

_OPSETS = {"": 21, "ai.onnx.ml": 5}
_LONGEST_CODE = 16  # Of digits. A longer one is a word, and keeps its zeros.
_FEW_IDS = 10_000  # More are known only as training wrote them.
_UNKNOWN_HASH = 0x5851F42D4C957F2D  # No hash has its last bits set.
_MOST_BYTES = 2_000_000_000  # Protocol Buffers' limit.


def _bin(features: list[Bins], values: list[str], g: Graph) -> str:
    """A binary search in doubles, so that a value on a cut or beside it gets the very bin that it does natively."""
    numbers = g("Concat", *values, axis=1)
    edges = np.array([np.pad(each.edges, (0, N_CODES - each.edges.size), constant_values=np.inf) for each in features])
    flat, starts = g.name_of(edges.ravel()), np.arange(len(features)) * N_CODES
    places = g.name_of(starts)
    for step in (1 << shift for shift in range(7, -1, -1)):
        further = g("Add", places, step)
        places = g("Where", g("Less", g("Gather", flat, g("Add", places, step - 1)), numbers), further, places)
    return g("Where", g("IsNaN", numbers), MISSING, g("Sub", places, starts - 1))


def _spellings(category: str) -> Iterator[str]:
    """ONNX can neither fold case in every locale nor parse text, so the usual ways to write a category are listed."""
    yield from usual_spellings(category)
    if re.match(NUMBER, category) and len(category) <= _LONGEST_CODE:
        number = float(category)
        fixed = [text for n_digits in range(7) if float(text := f"{number:.{n_digits}f}") == number]
        yield from (*fixed, *(text.zfill(width) for text in fixed[:3] for width in range(_LONGEST_CODE + 1)))


def _categorise(feature: Categories, model: Model, g: Graph) -> str:
    """Each spelling gets the code that rarebird's own parser gives it."""
    encoding = model.encoding.subset([feature.name])
    usual = (
        text for category in (*feature.categories, *MISSING_SPELLINGS, *model.missing) for text in _spellings(category)
    )
    spellings = sorted({*usual, *feature.spellings})
    codes = encoding.encode(pa.table({feature.name: blank_missing(pa.array(spellings), model.missing)}))[0]
    return g(
        "LabelEncoder",
        feature.name,
        keys_strings=spellings,
        values_int64s=codes[:, 0].tolist(),
        default_int64=feature.other_code,
    )


def _values(name: str, model: Model, g: Graph) -> str:
    if isinstance(column_type := model.encoding.types[name], Datetime):
        return read_dates(g, name, column_type, model.missing)
    if column_type == Boolean(as_numbers=False):
        truths = {
            text: float(truth) for spelling, truth in TRUTHS.items() for text in sorted(usual_spellings(spelling))
        }
        return g.as_doubles(
            g(
                "LabelEncoder",
                name,
                keys_strings=list(truths),
                values_floats=list(truths.values()),
                default_float=np.nan,
            )
        )
    marks = [] if takes_text(column_type) else [g("Equal", name, mark) for mark in missing_numbers(model.missing)]
    return g("Where", reduce(partial(g, "Or"), marks), np.nan, name) if marks else name


def _hashes(model: Model, columns: Mapping[str, str], g: Graph, name: str) -> str:
    """A graph cannot hash, so it looks up each value that the model's tables know."""
    vocabulary, column_type = model.vocabularies[name], model.encoding.types[name]
    if not isinstance(column_type, Category):
        known = vocabulary.values(pa.float64()).to_numpy()
        known = np.unique(known[~np.isnan(known)] + 0.0)
        hashes = g.map(
            g("Add", columns[name], 0.0), known, ColumnValues(pa.array(known)).hashes.view(np.int64), _UNKNOWN_HASH
        )
        return g("Where", g("IsNaN", columns[name]), 0, hashes)
    written = vocabulary.values(pa.string()).to_pylist()
    varied = [*(written if len(written) <= _FEW_IDS else ()), *MISSING_SPELLINGS, *PLACEHOLDERS, *model.missing]
    spellings = sorted({*written, *(text for each in varied for text in _spellings(each))})
    known_hashes = ColumnValues(blank_missing(pa.array(spellings), model.missing)).hashes
    return g.map(name, np.array(spellings, object), known_hashes.view(np.int64), _UNKNOWN_HASH)


def _graph_values(model: Model, g: Graph) -> GraphValues:
    types = model.encoding.types
    columns = {name: _values(name, model, g) for name in model.encoding.columns}

    def numbers(name: str) -> str:
        return g("Div", columns[name], MILLISECONDS_A_DAY) if isinstance(types[name], Datetime) else columns[name]

    return GraphValues(columns, numbers, cache(partial(_hashes, model, columns, g)))


def _codes(model: Model, g: Graph) -> str:
    encoding = model.encoding
    numeric = {each.name: each for each in encoding.features if isinstance(each, Bins)}
    columns, derived = _graph_values(model, g), dict[str, str]()
    for group in encoding.derived:
        if not hasattr(group.fitted, "to_onnx") or not numeric.keys() >= set(group.names):
            remedy = f"List {listing(group.columns)} in data.ignore, and train again."
            raise InputError(f"The features of {group.method} cannot be exported to ONNX. {remedy}")
        derived |= zip(
            group.names, group.fitted.to_onnx(g, columns, [numeric[name] for name in group.names]), strict=True
        )
    values = {**columns, **derived, **{name: name for name in encoding.history_names}}
    parts = [_bin(list(numeric.values()), [values[name] for name in numeric], g)] if numeric else []
    parts += [_categorise(each, model, g) for each in encoding.features if isinstance(each, Categories)]
    order = np.argsort(np.argsort(encoding.is_nominal, kind="stable"))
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
    if clashing := [name for name in encoding.columns if name in ("prediction", *shown.values())]:
        raise InputError(f"The feature {listing(clashing)} has the name of an output. Rename it, and train again.")
    g = Graph(set(encoding.inputs))
    probabilities = _probabilities(model, g)
    for label, name in shown.items():
        g("Gather", probabilities, label, axis=1, output=name)
    kinds = dict.fromkeys(shown.values(), DOUBLE) | {"prediction": _predict(model, probabilities, g)}
    if sum(len(each.raw_data) for each in g.constants) + sum(node.ByteSize() for node in g.nodes) > _MOST_BYTES:
        raise InputError("The graph would be over ONNX's limit of 2 GB. Train a smaller model.")
    types = {name: STRING if takes_text(encoding.types[name]) else DOUBLE for name in encoding.columns}
    types |= dict.fromkeys(encoding.history_names, DOUBLE)  # A graph has no memory.
    inputs = [helper.make_tensor_value_info(name, kind, ["rows", 1]) for name, kind in types.items()]
    outputs = [helper.make_tensor_value_info(name, kind, ["rows"]) for name, kind in kinds.items()]
    graph = helper.make_graph(g.nodes, "rarebird", inputs, outputs, g.constants)
    whole = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid(*each) for each in _OPSETS.items()])
    whole.producer_name, whole.producer_version = "rarebird", __version__
    helper.set_model_props(whole, {"label": model.classes.label, "decision": model.decision.model_dump_json()})
    onnx.checker.check_model(whole)
    return whole.SerializeToString()
