"""Make the run's model the champion, if it beats the present one on test rows that neither has seen."""

from rarebird.evaluation.assessment import Assessment
from rarebird.model.folder import Model, Provenance
from rarebird.model.promotion import Challenger
from rarebird.model.registry import BACKTEST, Event, ModelRegistry, version_of
from rarebird.pipeline.context import Context
from rarebird.pipeline.graph import STAGES, Step
from rarebird.pipeline.run_folder import OUTCOME_FILE, step_folder


def promote(context: Context) -> None:
    recipe, engine, model = context.recipe, context.engine, context.run_folder / "model"
    registry, version = ModelRegistry.of(recipe, context.run_folder.parent), version_of(model)
    assessment = Assessment(
        context.predictions, recipe.decide, context.details, context.tables, context.schema.rule, engine
    )
    columns = Model.load(model).encoding.columns
    challenger = Challenger(
        assessment, context.schema, recipe, Provenance.load(model), columns, context.folder / "events", engine
    )
    backtest = step_folder(context.run_folder, Step(STAGES["evaluate"])) / BACKTEST
    # If another run takes the title meanwhile, this one has to beat that.
    while (outcome := challenger.judge(version, registry, history := registry.history())).promoted:
        if registry.switch(
            Event("promote", registry.keep(model, backtest), outcome.reason, context.run_folder.path), history
        ):
            break
    (context.outbox / OUTCOME_FILE).write_json(outcome)
