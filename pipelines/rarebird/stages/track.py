"""Log a run's recipe, metrics, report and model to MLflow."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rarebird import __version__
from rarebird.engine import Engine
from rarebird.errors import RarebirdError
from rarebird.extras import origin
from rarebird.stages.run_folder import Run
from rarebird.storage.location import Location

_FILES = ("recipe.yaml", "metrics.json", "features.json", "report.html")
_LONGEST_PARAMETER = 500


def _flattened(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        yield from _flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else [(f"{prefix}{key}", value)]


def _parameters(run: Run) -> dict[str, str]:
    """The settings that shaped this model. Those keyed by columns' names are left to the recipe's file."""
    recipe = run.recipe.model_dump(
        mode="json", include={"name", "seed", "data", "split", "select", "rebalance", "train", "decide"}
    )
    recipe["train"] = {key: recipe["train"][key] for key in ("learners", "combine", *run.recipe.train.learners)}
    return {key: str(value)[:_LONGEST_PARAMETER] for key, value in _flattened(recipe) if value not in (None, [])}


def _metrics(metrics: dict[str, Any]) -> dict[str, float]:
    logged = {key: metrics.get(key) for key in ("test", "validation", "baseline", "seconds", "threshold")}
    return {key: value for key, value in _flattened(logged) if isinstance(value, int | float)}


def track(run: Run, engine: Engine) -> list[str]:
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    import mlflow

    settings = run.recipe.mlflow
    with tempfile.TemporaryDirectory() as scratch:
        for name in (*_FILES, "model"):
            (run.folder / name).copy(Location.of(scratch) / name)
        try:
            if settings.uri:
                mlflow.set_tracking_uri(settings.uri)
            experiment = mlflow.set_experiment(settings.experiment).experiment_id
            is_nested = mlflow.active_run() is not None
            with mlflow.start_run(
                None, experiment, run.folder.name, is_nested, tags={"rarebird": __version__}
            ) as logged:
                mlflow.log_params(_parameters(run))
                mlflow.log_metrics(_metrics((run.folder / "metrics.json").read_json()))
                for name in _FILES:
                    mlflow.log_artifact(str(Path(scratch, name)))
                model = mlflow.pyfunc.log_model(
                    name="model",
                    loader_module="rarebird.api.mlflow_flavor",
                    data_path=str(Path(scratch, "model")),
                    pip_requirements=[f"rarebird{origin()}"],
                )
        except mlflow.MlflowException as error:
            raise RarebirdError(
                f"The model is saved, but MLflow did not take the run: {error.message} Run again to retry."
            ) from None
    (run.folder / "mlflow.json").write_json({"run_id": logged.info.run_id, "model_uri": model.model_uri})
    return []
