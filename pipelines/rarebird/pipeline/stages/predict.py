"""Score the held-out rows. Nothing here depends on the goal, which can then change without training again."""

from rarebird.data.splitting.buckets import Split
from rarebird.evaluation.blend import Blend
from rarebird.evaluation.predictions import BASELINE, MODEL, Predictions
from rarebird.io import Location
from rarebird.pipeline.artifacts import Calibration
from rarebird.pipeline.context import Context
from rarebird.pipeline.held_out import score_split, strides_of


def validate(context: Context) -> Location:
    """Score the validation rows with every learner."""
    return score_split(context, context.tables["data"], Split.VALIDATION, {}).save(context.folder / "scores")


def calibrate(context: Context) -> Calibration:
    """Calibrate the learners on the held-out rows, and blend them."""
    held, settings = Predictions.load(context.held_out), context.recipe.train
    blends = {name: Blend.alone(name, scores, held.evidence) for name, scores in held.by_name.items()}
    alone = {name: blends[name] for name in settings.learners}
    if settings.combine == "blend":
        blends[MODEL] = Blend.of(alone, held.by_name, held.evidence)
    else:
        blends[MODEL] = min(alone.values(), key=lambda blend: blend.log_loss(held.by_name, held.evidence))
    probabilities = Predictions(held.rows, {name: blend(held.by_name) for name, blend in blends.items()})
    weights = {name: slope / alone[name].slopes[name] for name, slope in blends[MODEL].slopes.items()}
    shares = {name: weight / sum(weights.values()) for name, weight in weights.items()}
    kept = {name: blends[name] for name in (MODEL, BASELINE) if name in blends}
    return Calibration(blends=kept, weights=shares, validation=probabilities.save(context.folder / "validation"))


def predict(context: Context) -> dict[str, Location]:
    """Score the test rows."""
    predictions = {"validation": context.calibration.validation}
    if "test" in context.split.rows:
        table = context.tables.get("test", context.tables["data"])
        scored = score_split(context, table, Split.TEST, context.calibration.blends)
        predictions["test"] = scored.save(context.folder / "test")
        if (stride := strides_of(context.split, Split.TEST).max()) > 1:
            context.notes = [f"Scored one in {stride} of the largest class's test rows, so its counts are estimates."]
    return predictions
