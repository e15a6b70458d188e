"""Train on a path or a frame."""

import html
import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import pyarrow.parquet as pq

from rarebird.api.frames import as_table, library_of
from rarebird.api.scorer import Scorer, load
from rarebird.config.recipe import Recipe
from rarebird.errors import GateError
from rarebird.evaluation.results import Metrics, Selection
from rarebird.io import Location
from rarebird.io.source import write_partition
from rarebird.pipeline.engine_choice import open_engine
from rarebird.pipeline.run_folder import check_place, new_folder, spark_log
from rarebird.pipeline.runner import Runner, claim_folder, start_run
from rarebird.recipe import DEFAULT_RECIPE, load_recipe
from rarebird.report import wording

_ROW_GROUP = 100_000


@dataclass(frozen=True, repr=False)
class Result:
    """A finished run. A notebook shows it as its report."""

    folder: str

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """As in `metrics.json`."""
        return (Location(self.folder) / "metrics.json").read_json(dict)

    @cached_property
    def features(self) -> list[str]:
        """Those that were kept, best first."""
        return (Location(self.folder) / "features.json").read_json(Selection).kept

    @cached_property
    def model(self) -> Scorer:
        return load(self.folder)

    @property
    def _report(self) -> Location:
        return Location(self.folder) / "report.html"

    def __fspath__(self) -> str:
        return self.folder

    def __repr__(self) -> str:
        verdict = wording.verdict(Metrics(**self.metrics)) if self._report.exists() else "It has no model."
        return f"<rarebird run at {self.folder}. {verdict}>"

    def _repr_html_(self) -> str | None:
        if not self._report.exists():
            return None
        page = html.escape(self._report.read_bytes().decode())
        style = "width: 100%; height: 45rem; border: 0"
        return f'<iframe sandbox="allow-scripts" srcdoc="{page}" style="{style}"></iframe>'


def _store(frame: Any, place: Location) -> None:
    """An equal frame leaves its file as it is, so that a rerun skips what it can."""
    if library_of(frame) == "pyspark":
        from rarebird.engine.spark import SparkEngine

        with place.create_folder() as temporary:
            SparkEngine.within(frame.sparkSession).export_frame(frame, partial(write_partition, temporary))
            if not temporary.children():
                raise GateError("The frame has no rows.")
        return
    file = place / "frame.parquet"
    with place.temporary() as temporary:
        with (temporary / file.name).create() as stream:
            pq.write_table(as_table(frame), stream, _ROW_GROUP)
        if not file.exists() or file.checksum() != (temporary / file.name).checksum():
            place.remove()
            temporary.move(place)


def run(
    data: Any = None,
    label: str | None = None,
    *,
    positive: object = None,
    test: Any = None,
    recipe: str | os.PathLike[str] | Recipe = DEFAULT_RECIPE,
    settings: Mapping[str, object] | None = None,
    out: str | os.PathLike[str] | None = None,
    engine: str | None = None,
    master: str | None = None,
    cores: int | None = None,
) -> Result:
    """Train and evaluate a model, as `rarebird run` does. `data` and `test` are paths or frames.

    settings: changes to the recipe by dotted key, such as `{"select.keep": 50}`.
    A Spark frame is trained on in its own session, unless `engine` is "local".
    """
    chosen = (recipe if isinstance(recipe, Recipe) else load_recipe(recipe)).changed(settings or {}, "settings")
    folder = Location.of(out or new_folder(chosen.name))
    given = {"data.label": label, "data.positive": positive}
    tables = {"data.path": data, "data.test": test}
    frames = {key: table for key, table in tables.items() if not isinstance(table, str | os.PathLike | None)}
    places = {key: folder / ".frames" / key.removeprefix("data.") for key in frames}
    given = {key: value for key, value in (given | tables | places).items() if value is not None}
    changes = {key: os.fspath(value) if isinstance(value, os.PathLike) else str(value) for key, value in given.items()}
    chosen = chosen.changed(changes, "rarebird.run")
    session = next((frame.sparkSession for frame in frames.values() if library_of(frame) == "pyspark"), None)
    workers = open_engine(engine, master, cores, chosen, spark_log(folder), session)
    with claim_folder(folder), workers:
        for key, frame in frames.items():
            _store(frame, places[key])
        check_place(folder, chosen)
        with start_run(folder, chosen) as started:
            (runner := Runner(started, workers)).run_up_to("promote")
    for remark in runner.remarks:
        warnings.warn(remark, stacklevel=2)
    return Result(folder.path)
