"""The tasks that score new files, and that announce their drift."""

from typing import TYPE_CHECKING, Any

from airflow.sdk import BaseOperator
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from rarebird.config.recipe import Recipe
from rarebird.dag.links import BatchesLink, runs_folder
from rarebird.dag.submit_operator import SubmitOperator, open_recipe

if TYPE_CHECKING:
    from rarebird.monitoring.batch_scorer import BatchScorer


def _batch_scorer(recipe: Recipe, training_dag_id: str) -> BatchScorer:
    from rarebird.io import Location
    from rarebird.monitoring.batch_scorer import BatchScorer

    return BatchScorer(recipe, Location.of(runs_folder(training_dag_id)))


class ScoreOperator(SubmitOperator):
    """Submits `rarebird score-new`, if there is a new file or label."""

    operator_extra_links = (BatchesLink(),)

    def __init__(self, *, training_dag_id: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.training_dag_id = training_dag_id

    def prepare(self, recipe: Recipe, context: Any) -> str:
        scorer = _batch_scorer(recipe, self.training_dag_id)
        if not scorer.has_work():
            raise AirflowSkipException("There is no new file and no new label.")
        (file := scorer.ledger.folder / "recipe.yaml").write_text(self.recipe_yaml)
        self.submit_as(["score-new", file.path, scorer.runs.path], recipe)
        return scorer.out.path


class DriftOperator(BaseOperator):
    """Fails once for each drift, which is how Airflow's notifiers hear of anything."""

    operator_extra_links = (BatchesLink(),)

    def __init__(self, *, training_dag_id: str, recipe_yaml: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.training_dag_id, self.recipe_yaml = training_dag_id, recipe_yaml

    def execute(self, context: Any) -> None:
        from rarebird.report.wording import batch_summary

        ledger = _batch_scorer(open_recipe(self.recipe_yaml), self.training_dag_id).ledger
        news = [batch for batch in ledger.batches() if batch.has_drift and not batch.is_announced]
        for batch in news:
            batch.is_announced = True
            ledger.record(batch)
        if news:
            raise AirflowFailException("\n".join(map(batch_summary, news)))
