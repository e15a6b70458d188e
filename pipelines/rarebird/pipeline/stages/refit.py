"""After a split by time, learn again from all rows, since the latest are the most like those to come."""

from rarebird.data.splitting.splits import Splitter
from rarebird.data.training_sample import draw_sample
from rarebird.evaluation.predictions import MODEL
from rarebird.features.vocabulary import Vocabulary, collect_vocabularies
from rarebird.pipeline.artifacts import Features, Fit
from rarebird.pipeline.context import Context, fold_results
from rarebird.pipeline.graph import STAGES, Step


def refit(context: Context) -> Fit | None:
    """The features, the blend and the threshold stay as they were chosen. None if no row was held back for its time."""
    recipe, schema, table, folder = context.recipe, context.schema, context.tables["data"], context.folder
    if not schema.rule.time or (recipe.split.is_out_of_fold and (recipe.data.test or not recipe.split.test)):
        return None
    split = Splitter({"data": table}, schema, recipe, context.engine).all_for_training(folder / "split")
    sample, plain = draw_sample(table, split, schema, recipe, folder, context.engine), context.plain.encoding
    features = Features.fit(sample, plain.derived, plain.names, plain.types, context.plain.policy, folder)
    given = {
        "ingest": {"data": table},
        "split": split,
        "sample": sample,
        "features": features,
        "search": context.found,
        "windows": context.windowed,
        "select": context.selection,
    }
    result_of, names = fold_results(context, given, folder), context.calibration.blends[MODEL].slopes
    learners = {name: result_of(Step(STAGES["train"], name))[name] for name in names}
    return Fit(split=split, sample=sample, encoded=result_of(Step(STAGES["encode"])), learners=learners)


def vocabularies(context: Context) -> dict[str, Vocabulary]:
    """Collect the values that the model's tables know. They hold only hashes, which an export cannot work out."""
    split, encoded = (context.refit.split, context.refit.encoded) if context.refit else (context.split, context.encoded)
    return collect_vocabularies(encoded.encoding.for_scoring(), split.parts(context.tables["data"]), context.engine)
