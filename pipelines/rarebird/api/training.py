"""Train on a path or a frame."""

import html
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import pyarrow.parquet as pq

from rarebird.api.frames import as_table, library_of
from rarebird.api.scorer import Scorer, load
from rarebird.errors import GateError
from rarebird.recipe import DEFAULT_RECIPE, Recipe, load_recipe
from rarebird.report import wording
from rarebird.stages.engine_choice import open_engine
from rarebird.stages.run_folder import Run, new_folder
from rarebird.stages.runner import claim_folder, run_up_to
from rarebird.storage.location import Location
from rarebird.storage.staging import write_partition

_ROW_GROUP = 100_000


@dataclass(frozen=True, repr=False)
class Result:
    """A finished run. A notebook shows it as its report."""

    folder: str

    @cached_property
    def metrics(self) -> dict[str, Any]:
        metrics: dict[str, Any] = (Location(self.folder) / "metrics.json").read_json()
        return metrics

    @cached_property
    def features(self) -> list[str]:
        """Those that were kept, best first."""
        kept: list[str] = (Location(self.folder) / "features.json").read_json()["kept"]
        return kept

    @cached_property
    def model(self) -> Scorer:
        return load(self.folder)

    @property
    def _report(self) -> Location:
        return Location(self.folder) / "report.html"

    def __fspath__(self) -> str:
        return self.folder

    def __repr__(self) -> str:
        verdict = wording.verdict(self.metrics) if self._report.exists() else "It has no model."
        return f"<rarebird run at {self.folder}. {verdict}>"

    def _repr_html_(self) -> str | None:
        if not self._report.exists():
            return None
        page = html.escape(self._report.read_bytes().decode())
        return (
            f'<iframe sandbox="allow-scripts" srcdoc="{page}" style="width: 100%; height: 45rem; border: 0"></iframe>'
        )


def _store(frame: Any, place: Location) -> None:
    """An equal frame leaves its file as it is, so that a rerun skips what it can."""
    if library_of(frame) == "pyspark":
        from rarebird.engine.spark import SparkEngine

        with place.create_folder() as draft:
            SparkEngine.within(frame.sparkSession).export_frame(frame, partial(write_partition, draft))
            if not draft.children():
                raise GateError("The frame has no rows.")
        return
    file = place / "frame.parquet"
    with place.draft() as draft:
        with (draft / file.name).create() as stream:
            pq.write_table(as_table(frame), stream, _ROW_GROUP)
        if not file.exists() or file.checksum() != (draft / file.name).checksum():
            place.remove()
            draft.move(place)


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
    given = {"data.label": label, "data.positive": positive, "data.path": data, "data.test": test}
    frames = {
        key: given[key] for key in ("data.path", "data.test") if not isinstance(given[key], str | os.PathLike | None)
    }
    places = {key: folder / ".frames" / key.removeprefix("data.") for key in frames}
    changes = {
        key: os.fspath(own) if isinstance(own, os.PathLike) else str(own)
        for key, own in (given | places).items()
        if own is not None
    }
    chosen = chosen.changed(changes, "rarebird.run")
    session = next((frame.sparkSession for frame in frames.values() if library_of(frame) == "pyspark"), None)
    workers = open_engine(engine, master, cores, chosen, Run(folder, chosen).spark_log, session)
    with claim_folder(folder), workers:
        for key, frame in frames.items():
            _store(frame, places[key])
        Run.check_place(folder, chosen)
        run_up_to(Run.create(folder, chosen), "promote", workers)
    return Result(folder.path)
