"""Split the rows, and draw a sample of the training rows."""

import numpy as np

from rarebird.data.splitting.splits import SplitTable, Splitter
from rarebird.data.training_sample import TrainingSample, draw_sample
from rarebird.pipeline.artifacts import Repeats
from rarebird.pipeline.context import Context
from rarebird.validation.duplicates import count_repeats, repeat_checks
from rarebird.validation.expectations import enforce
from rarebird.validation.learnt_suite import learn_suite


def split(context: Context) -> SplitTable:
    """Give every row a key and a split."""
    splits = Splitter(context.tables, context.schema, context.recipe, context.engine).split(context.folder)
    if n_rows := splits.n_unused:
        why = "that have no time, or fall in the split's gaps or outside the window"
        context.notes = [f"Left out {n_rows:,} row(s) {why}."]
    if since := splits.unlabelled_since:
        context.notes.append(
            f"From {since} on there are suspiciously few rare rows, as when labels have not arrived. Those are not "
            "learnt from, and make the test's precision too low. To leave them out altogether, set data.until."
        )
    return splits


def duplicates(context: Context) -> Repeats:
    """Check for rows that repeat, that contradict each other, or that are both tested and learnt from."""
    rows = context.split.rows
    parts = [part for table in context.tables.values() for part in context.split.parts(table)]
    class_rows = np.sum(list(rows.values()), axis=0)
    repeats = count_repeats(parts, class_rows, context.folder / "keys", context.engine)
    checks = list(repeat_checks(repeats, class_rows, sum(rows.get("test", [])), context.recipe.gate))
    outcomes, context.notes = enforce(checks, context.run_folder / context.step.stage.publishes, context.recipe)
    return Repeats(checks=outcomes, n_overlapping=repeats["overlap"])


def sample(context: Context) -> TrainingSample:
    """Draw the training rows on which features are fitted and weighed."""
    return draw_sample(
        context.tables["data"], context.split, context.schema, context.recipe, context.folder, context.engine
    )


def suite(context: Context) -> None:
    """Learn a suite that later data of the same kind should pass."""
    n_train, n_rows = np.array(context.split.rows["train"]), context.tables["data"].profile.n_rows
    expectations = learn_suite(context.schema.features, context.sample, n_train, n_rows)
    (context.outbox / "suite.json").write_json({"name": "learnt", "expectations": expectations, "meta": {}})
