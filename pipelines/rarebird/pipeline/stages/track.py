"""Log a run's recipe, metrics, report and model to MLflow."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from rarebird import __version__
from rarebird.config.recipe import Recipe
from rarebird.errors import RarebirdError
from rarebird.evaluation.results import Metrics
from rarebird.extras import origin
from rarebird.io import Location
from rarebird.pipeline.context import Context

_FILES = ("recipe.yaml", "metrics.json", "features.json", "report.html")
_LONGEST_PARAMETER = 500


def _flattened(values: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in values.items():
        yield from _flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else [(f"{prefix}{key}", value)]


def _parameters(recipe: Recipe) -> dict[str, str]:
    """The settings that shaped this model. Those keyed by columns' names are left to the recipe's file."""
    settings = recipe.to_dict()
    shaping = {key: settings[key] for key in ("name", "seed", "data", "split", "select", "rebalance", "decide")}
    shaping["train"] = {key: settings["train"].get(key) for key in ("learners", "combine", *recipe.train.learners)}
    return {key: str(value)[:_LONGEST_PARAMETER] for key, value in _flattened(shaping) if value not in (None, [])}


def _metrics(metrics: Metrics) -> dict[str, float]:
    logged = metrics.model_dump(include={"test", "validation", "baseline", "seconds", "threshold"})
    return {key: value for key, value in _flattened(logged) if isinstance(value, int | float)}


def track(context: Context) -> None:
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    import mlflow

    settings, folder = context.recipe.mlflow, context.run_folder
    with tempfile.TemporaryDirectory() as scratch:
        for name in (*_FILES, "model"):
            (folder / name).copy(Location.of(scratch) / name)
        try:
            if settings.uri:
                mlflow.set_tracking_uri(settings.uri)
            experiment = mlflow.set_experiment(settings.experiment).experiment_id
            is_nested = mlflow.active_run() is not None
            with mlflow.start_run(None, experiment, folder.name, is_nested, tags={"rarebird": __version__}) as logged:
                mlflow.log_params(_parameters(context.recipe))
                mlflow.log_metrics(_metrics(context.metrics))
                for name in _FILES:
                    mlflow.log_artifact(str(Path(scratch, name)))
                flavor, path = "rarebird.api.mlflow_flavor", str(Path(scratch, "model"))
                model = mlflow.pyfunc.log_model(
                    name="model", loader_module=flavor, data_path=path, pip_requirements=[f"rarebird{origin()}"]
                )
        except mlflow.MlflowException as error:
            message = f"The model is saved, but MLflow did not take the run: {error.message} Run again to retry."
            raise RarebirdError(message) from None
    (context.outbox / "mlflow.json").write_json({"run_id": logged.info.run_id, "model_uri": model.model_uri})
