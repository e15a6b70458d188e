"""Bring a run folder of format 1 to format 2, so that its finished training need not be done again."""

import contextlib
import fnmatch
import hashlib
import json
import operator
from datetime import datetime
from functools import reduce
from itertools import chain
from typing import Any, cast

import numpy as np
import yaml

from rarebird.data.blocks import Blocks
from rarebird.data.profile import TableProfile
from rarebird.data.schema import Schema, SplitRule
from rarebird.data.splitting.assigner import ROW
from rarebird.data.splitting.rule import named_rule
from rarebird.errors import InputError
from rarebird.evaluation.predictions import MODEL
from rarebird.evaluation.results import Metrics
from rarebird.io import Location, Versioned, adapter
from rarebird.io.ownership import checksums, record_of
from rarebird.learners.base import StoredLearner
from rarebird.model.folder import encoding_of_format_1, files_of, type_of_format_1
from rarebird.pipeline.artifacts import type_of
from rarebird.pipeline.graph import steps_up_to
from rarebird.pipeline.run_folder import RECIPE_FILE, RUN_FILE, CompletionMarker, Pinned, Run, read_recipe, step_folder
from rarebird.resampling.base import Destination

_PUBLISHED = [f"{name}.json" for name in ("choices", "features", "metrics", "promotion", "mlflow")]
_PUBLISHED += [RECIPE_FILE, "report.html", "data_docs"]
# By step, the settings that its signature was made from.
_SPLIT = "data split seed promote.method"
_REBALANCED = f"{_SPLIT} select encode rebalance"
_SIGNED = {
    "ingest": "data.path data.test data.label data.format data.sheet data.quote data.separator data.decimal "
    "data.encoding data.header data.skip_lines data.day_first data.missing",
    "gate": "data gate split.group split.time",
    "split": f"{_SPLIT} gate",
    "select": f"{_SPLIT} select encode",
    "encode": f"{_SPLIT} select encode",
    "rebalance": _REBALANCED,
    "train": f"{_REBALANCED} train.{{learner}}",
    "crossvalidate": f"{_REBALANCED} train",
    "predict": f"{_REBALANCED} train report.baseline",
    "evaluate": f"{_REBALANCED} name gate train decide report",
    "track": f"{_REBALANCED} train decide mlflow",
    "promote": f"{_REBALANCED} train decide promote",
}


def _markers(run: Run) -> dict[str, CompletionMarker | None]:
    """Of the steps that format 1 had; None where one is not done."""
    settings, implied = yaml.safe_load((run.folder / RECIPE_FILE).read_bytes()), run.recipe.with_implied()
    settings["rebalance"]["prototypes"]["balanced"] = implied.rebalance.prototypes.balanced
    settings["train"]["knn"]["neighbours"] = implied.train.knn.neighbours
    markers = {}
    for step in (step for step in steps_up_to("promote", run.recipe) if step.stage.name in _SIGNED):
        keys = _SIGNED[step.stage.name].format(learner=step.learner).split()
        values = {key: reduce(operator.getitem, key.split("."), settings) for key in keys}
        basis = json.dumps(["0.1.0", (run.folder / RUN_FILE).read_json(dict), values], sort_keys=True)
        file = step_folder(run.folder, step) / "done.json"
        marker = file.read_json(CompletionMarker) if file.exists() else None
        signature = hashlib.sha256(basis.encode()).hexdigest()
        markers[step.name] = marker if marker and marker.signature == signature else None
    return markers


def _table(folder: Location) -> dict[str, object]:
    saved, listed = (folder / "profile.json").read_json(dict), (folder / "parts.json").read_json(dict)
    for column, sketch in zip(saved["columns"].values(), (folder / "sketches.npy").read_array(), strict=True):
        column["sketch"] = sketch
    profile = adapter(TableProfile).validate_python(saved)
    profile.count_distinct()
    for part in listed["parts"]:
        part["rows"] = part | {"file": Location(part["file"]) if "/" in part["file"] else folder / part["file"]}
        part |= {"hashes": folder / f"{part['name']}.npy", "positions": listed["layouts"][part["layout"]]}
    return saved["table"] | {"role": folder.name, "profile": profile, "parts": listed["parts"]}


def _splits_in(folder: Location) -> dict[str, Location]:
    return {split: folder / split for split in ("validation", "test") if (folder / split).exists()}


def _results(run: Run) -> dict[str, object]:
    """By step. Those of `features`, `folds` and `validate` were not kept, and are made again if they are needed."""
    stages, recipe = run.folder / "stages", run.recipe

    def read(name: str) -> Any:
        return (stages / f"{name}.json").read_json(cast(Any, Any))

    # Each step keeps its own files now.
    moves = {"split/sample": "sample", "predict/baseline-forest": "baseline"}
    moves["predict/validation"] = "calibrate/validation"
    for old, new in moves.items():
        if (stages / old).exists():
            (stages / old).copy(stages / new)
    roles = ["data", "test"] if recipe.data.test else ["data"]
    for file in chain.from_iterable((stages / "split" / role).children() for role in roles):
        file.write_array(file.read_array().view(ROW))
    split, predicted, rebalanced = read("split/summary"), read("predict/summary"), read("rebalance/blocks")
    blocks = Blocks(stages / "encode/blocks", (stages / "encode/counts.npy").read_array())
    destination, validation = Destination(stages / "rebalance"), stages / "calibrate/validation"
    rewritten = destination.rewriting(blocks, rebalanced["rewritten"], np.array(rebalanced["counts"]))
    rebalanced["blocks"] = destination.weighing(rewritten) if rebalanced["is_weighted"] else rewritten
    encoding, schema = encoding_of_format_1(read("encode/encoding")), read("gate/schema")
    for column in schema["columns"]:
        column["type"] = type_of_format_1(column["kind"], column["day_first"])
    schema["rule"] = named_rule(Schema(**schema)) or SplitRule(reason="0.1.0 did so")
    return {
        "ingest": {role: _table(stages / "ingest" / role) for role in roles},
        "schema": schema,
        "gate": read("gate/checks"),
        "split": split | {"folder": stages / "split"},
        "duplicates": {"checks": read("split/checks"), "n_overlapping": split["overlap"]},
        "sample": {"cells_file": stages / "sample/cells.arrow", "rows_file": stages / "sample/rows.npy"},
        "suite": None,
        "windows": None,
        "select": (run.folder / "features.json").read_json(dict),
        "encode": {"encoding": encoding, "blocks": blocks, "positions_file": stages / "encode/positions.npy"},
        "rebalance": rebalanced | {"balance": read("rebalance/summary")},
        **{f"train-{name}": {name: StoredLearner(name, stages / f"train-{name}")} for name in recipe.train.learners},
        "baseline": StoredLearner("forest", stages / "baseline"),
        "crossvalidate": [_splits_in(stages / "crossvalidate" / str(fold)) for fold in range(recipe.split.folds or 0)],
        "calibrate": {"blends": {MODEL: predicted["blend"]}, "weights": predicted["shares"], "validation": validation},
        "predict": _splits_in(stages / "predict") | {"validation": validation},
        "refit": None,
        "vocabularies": {},
        "evaluate": (run.folder / "metrics.json").read_json(dict),
        "track": None,
        "promote": None,
    }


def record_published(folder: Location) -> None:
    """Format 1 kept no checksums. Its files are taken for rarebird's, but for the suite, which users edit."""
    if (folder / RUN_FILE).read_json(Versioned).format == 1:
        for name in filter(lambda name: (folder / name).exists(), _PUBLISHED):
            (folder / record_of(name)).write_json(checksums(folder, name))
        with contextlib.suppress(InputError):
            model = {f"model/{name}": (folder / "model" / name).checksum() for name in files_of(folder / "model")}
            (folder / record_of("model")).write_json(model)


def migrate(folder: Location) -> None:
    """Of a run that had not finished, only the model and the other published files carry over."""
    stamps, recipe = (folder / RUN_FILE).read_json(dict)["inputs"], read_recipe(folder)
    inputs: dict[str, dict[str, str]] = {"data.path": {}, "data.test": {}, "gate.suites": {}}
    for file, stamp in stamps.items():
        is_test = recipe.data.test and fnmatch.fnmatch(file, f"{recipe.data.test}*")
        inputs["gate.suites" if file in recipe.gate.suites else "data.test" if is_test else "data.path"][file] = stamp
    record_published(folder)
    run = Run.read(folder, Pinned(version="0.1.0", inputs=inputs))
    markers = {} if recipe.open_settings else _markers(run)
    is_finished = "evaluate" in markers and all(markers[name] for name in markers if name not in ("track", "promote"))
    if is_finished and (folder / "metrics.json").exists() and (folder / "features.json").exists():
        results, untimed = _results(run), CompletionMarker(signature="", seconds=0, megabytes=0, notes=[])
        trained = datetime.fromisoformat((folder / "metrics.json").read_json(Metrics).trained)
        for step in steps_up_to("promote", recipe):
            if step.name in results and (marker := markers.get(step.name, untimed)):
                result = adapter(type_of(step.stage)).validate_python(results[step.name])
                signed = marker.model_copy(update={"signature": run.signatures.of(step), "finished": trained})
                run.finish(step, result, type_of(step.stage), signed)
    (folder / RUN_FILE).write_json(run.pinned)
