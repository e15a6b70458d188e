"""Split the rows, and learn from a sample of the training rows what the features are."""

import numpy as np

from rarebird.data.splitting.splits import SplitTable, Splitter
from rarebird.data.training_sample import TrainingSample, draw_sample
from rarebird.features.sample import Sample
from rarebird.features.transformer import fit_transformers, with_derived
from rarebird.pipeline.artifacts import Features, Repeats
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
    return draw_sample(context.tables["data"], context.split, context.schema.features, context.folder, context.engine)


def suite(context: Context) -> None:
    """Learn a suite that later data of the same kind should pass."""
    n_train, n_rows = np.array(context.split.rows["train"]), context.tables["data"].profile.n_rows
    expectations = learn_suite(context.schema.features, context.sample, n_train, n_rows)
    (context.outbox / "suite.json").write_json({"name": "learnt", "expectations": expectations, "meta": {}})


def features(context: Context) -> Features:
    """Fit the transformers to the sample, and then bins or categories to every feature."""
    columns, rows = context.schema.features, context.sample.rows()
    table, labels = context.sample.read([column.name for column in columns]), rows["label"].copy()
    plain = [column.name for column in columns if column.is_plain]
    derived = fit_transformers(columns, table, labels, plain)
    names = plain + [name for group in derived for name in group.names]
    types = {column.name: column.type for column in columns}
    sample = Sample.of(with_derived(table, derived, names), labels, rows["rank"], derived, types)
    (file := context.folder / "codes.npy").write_array(sample.codes)
    return Features(encoding=sample.encoding, codes_file=file)
