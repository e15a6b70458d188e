"""What `mlflow.pyfunc.load_model` calls to open a logged model."""

from dataclasses import dataclass
from typing import Any

from rarebird.api.scorer import Scorer, load


@dataclass(frozen=True)
class _Predictor:
    scorer: Scorer

    def predict(self, model_input: Any) -> Any:
        return self.scorer.score(model_input)


def _load_pyfunc(path: str) -> _Predictor:
    return _Predictor(load(path))
