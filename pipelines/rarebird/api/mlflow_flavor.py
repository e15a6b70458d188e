"""What `mlflow.pyfunc.load_model` calls to open a logged model."""

from types import SimpleNamespace

from rarebird.api.scorer import load


def _load_pyfunc(path: str) -> SimpleNamespace:
    return SimpleNamespace(predict=load(path).score)
