"""The sections about a model at work, and about where a run takes place."""

import re
from typing import Literal, Self

from pydantic import field_validator, model_validator

from rarebird.config.addresses import needs_spark
from rarebird.config.section import Address, Count, Names, Positive, Section, setting

_SECRET = r"secret|passw|token|access[._]?key|account[._]?key|private[._]?key"
_SECRET_KEY = re.compile(_SECRET, re.IGNORECASE)
_SECRET_VALUE = re.compile(rf"({_SECRET})[\w.]*=|://[^/]*@", re.IGNORECASE)
# These say where a secret is kept, or whether one is used.
_REFERENCE = re.compile(
    r"\.secretKeyRef\.|(driver|executor)\.secrets\.|(file|path|pullSecrets|enabled)$", re.IGNORECASE
)
Metric = Literal["tpr_x_tnr", "g_mean", "accuracy", "f1", "average_precision", "roc_auc"]


class PromoteSettings(Section):
    """When a run's model becomes the champion."""

    method: Literal["none", "better"] = setting("none", "With better, when it wins on rows that neither has seen.")
    models: Address | None = setting(None, "The model registry. By default models, beside the run folder.")
    metric: Metric | None = setting(None, "By default the goal's; for a cap, a floor or a count, average precision.")
    margin: float = setting(0.0, "By how much it must win.", ge=0)
    min_rare_rows: Count = setting(5, "Rare rows that the comparison needs.")
    keep_runs: Count | None = setting(30, "Run folders that a DAG keeps. With null, all.")


class ScoreSettings(Section):
    """New files for the champion to score."""

    path: Address | None = setting(None, "A folder or a glob.")
    out: Address | None = setting(None, "A folder for the scores. By default scores, beside the runs.")
    schedule: str | None = setting(None, "Of the scoring DAG.")
    assets: Names = setting((), "URIs of Airflow assets whose updates start the scoring DAG.")
    key: Names = setting((), "Columns that identify a row. They are copied to the scores.")
    keep: Names = setting((), "More columns to copy.")
    reasons: int = setting(0, "How many to give for each row.", ge=0, le=100)
    labels: Address | None = setting(None, "Files with the key and the label, as they become known.")
    max_psi: Positive = setting(0.25, "Drift is a PSI above this, plus what chance could give.")
    settle: float = setting(5.0, "Seconds for which a file must be unchanged.", ge=0, le=3600)

    @model_validator(mode="after")
    def _can_be_followed(self) -> Self:
        if self.labels and not self.key:
            raise ValueError("has labels but no key to join them by. Name its columns in score.key")
        if any(needs_spark(path) for path in (self.path, self.labels) if path):
            raise ValueError("takes files, since only they show what is new. Give a folder or a glob")
        return self


class MlflowSettings(Section):
    """Logging to MLflow."""

    experiment: str | None = setting(None, "Log the run under this name.")
    uri: Address | None = setting(None, "Of the tracking server. By default MLFLOW_TRACKING_URI.")


class SparkSettings(Section):
    """Under Airflow, or with the Spark engine."""

    connection: str = setting("spark_default", "The Airflow connection whose host is the master.")
    conf: dict[str, str] = setting({}, "Spark's own settings. Secrets are refused.")

    @field_validator("conf")
    @classmethod
    def _holds_no_secret(cls, conf: dict[str, str]) -> dict[str, str]:
        for key, value in conf.items():
            if (_SECRET_KEY.search(key) and not _REFERENCE.search(key)) or _SECRET_VALUE.search(value):
                raise ValueError(
                    f"sets {key}, which looks secret. A recipe is saved with the run and passed to "
                    "spark-submit as arguments, so put that in spark-defaults.conf instead"
                )
        return conf
