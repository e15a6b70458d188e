"""Decide from the training sample what the features are, and build those that need all training rows."""

from collections import defaultdict
from functools import partial

from rarebird.arrays import MISSING, Floats
from rarebird.config.methods import NONE
from rarebird.data.table import read_at
from rarebird.engine import ThreadEngine
from rarebird.errors import listing
from rarebird.features.building import Builder, Family, Outcomes, read_training_rows
from rarebird.features.carry_over import find_fleeting
from rarebird.features.categories import Categories, CategoryPolicy
from rarebird.features.folds import RowFolds
from rarebird.features.history.plan import History
from rarebird.features.search.current_model import N_SPLITS
from rarebird.features.search.history_pool import HistoryPool
from rarebird.features.search.rounds import Found
from rarebird.features.search.start import start_search
from rarebird.features.tabulation import LabelledRows, TableTabulator, Tabulate
from rarebird.features.transformer import fit_transformers
from rarebird.features.users import fit_users_features
from rarebird.features.values import Values
from rarebird.pipeline.artifacts import Features
from rarebird.pipeline.context import Context
from rarebird.pipeline.outlining import event_reader, outline_of

HARMFUL = "held-out rows score better without it"
TOO_MANY_VALUES = "no value has enough rows for a code of its own, so only built features can use it"
_NO_GAP = (
    "No history feature reads labels, since it is not known how soon they arrive. Set split.gap to the days that "
    "a label takes, and each entity's recent rate of the label is tried too."
)


def _always_kept(context: Context, features: Features) -> set[str]:
    always, encoding = set(context.schema.named["data.always_keep"]), features.encoding
    return {name for name, source in zip(encoding.names, encoding.sources, strict=True) if always & set(source)}


def _leaving_out(context: Context, features: Features, reasons: dict[str, str]) -> Features:
    """reasons: by feature. None is left out if all would be."""
    encoding, always = features.encoding, _always_kept(context, features)
    named = zip(encoding.names, encoding.public_names, strict=True)
    left_out = {public: reasons[name] for name, public in named if name in reasons and name not in always}
    if len(left_out | features.left_out) == len(encoding.names):
        return features
    for why in dict.fromkeys(left_out.values()):
        context.notes.append(f"Left out {listing(name for name in left_out if left_out[name] == why)}: {why}.")
    return features.model_copy(update={"left_out": features.left_out | left_out})


def _all_other(features: Features) -> list[str]:
    """The names of the categories in which every row has the code of "other"."""
    codes, encoding = features.codes_file.read_array(), features.encoding
    empty = [i for i, each in enumerate(encoding.features) if isinstance(each, Categories) and not each.categories]
    return [encoding.names[i] for i in empty if (codes[:, i] != MISSING).all()]


def features(context: Context) -> Features:
    """Fit the transformers to the sample, and then bins or categories to every feature. By time, find which last."""
    columns, rows, rule = context.schema.features, context.sample.rows(), context.schema.rule
    table, labels = context.sample.read([column.name for column in columns]), rows["label"].copy()
    names = [column.name for column in columns if column.is_plain]
    derived, is_searched = fit_transformers(columns, table, labels, names), context.recipe.features.method != NONE
    if is_searched:
        derived = [group.without_doubtful() for group in derived]
    names += [name for group in derived for name in group.names]
    own = fit_users_features(context.recipe.features, context.schema.columns, table, labels, names)
    names += [name for group in own for name in group.names]
    types = {column.name: column.type for column in columns}
    class_rows = tuple(context.split.rows["train"]) if is_searched or rule.time else None
    policy = CategoryPolicy(class_rows, has_other=is_searched)
    fitted = Features.fit(context.sample, derived + own, names, types, policy, context.folder)
    fitted = _leaving_out(context, fitted, dict.fromkeys(_all_other(fitted), TOO_MANY_VALUES))
    if not rule.time:
        return fitted
    times = read_at(rule.time.in_rows, rows, context.tables["data"], context.engine)
    return _leaving_out(context, fitted, find_fleeting(fitted.sample(context.sample, names), times, rule.time.names))


def _builder(context: Context, outcomes: Outcomes) -> tuple[Builder, Tabulate]:
    """Also returns what adds up tables over all training rows."""
    table, rows, types = context.tables["data"], context.sample.rows(), context.plain.encoding.types
    parts, class_rows = context.split.parts(table), context.split.rows["train"]
    folds = RowFolds.fit(context.schema, context.recipe.split.gap, rows, table, context.engine)
    views, own_folds = folds.of_sample(rows, parts, context.engine).T.copy()
    values = Values.of(context.sample.read(list(types)), views=views)
    read = partial(read_training_rows, types, folds, outcomes)
    tabulate = TableTabulator(parts, read, sum(class_rows), folds.visible, context.folder / "shuffle", context.engine)
    return Builder(LabelledRows(values, outcomes.of_class[rows["label"]], own_folds), folds, outcomes), tabulate


def _history_pool(context: Context, outcomes: Outcomes) -> HistoryPool | None:
    if not context.schema.rule.time or context.recipe.features.entities == (NONE,):
        return None
    outline, table = outline_of(context), context.tables["data"]
    if not outline.gap and any(column.role == "entity" for column in context.schema.columns):
        context.notes.append(_NO_GAP)

    def compute(history: History) -> dict[str, Floats]:
        reader = event_reader(context, outline, history)
        return reader.features_at(context.sample.rows(), table.parts, context.folder / "events", context.engine)

    return HistoryPool(outline, outcomes, table.profile.n_rows, compute)


def search(context: Context) -> Found:
    """Find the features worth building, and the columns that do harm."""
    recipe, plain = context.recipe, context.plain
    if recipe.features.method == NONE:
        return Found()
    builder, tabulate = _builder(context, Outcomes.of(context.schema.classes, context.split.rows["train"]))
    is_large = sum(context.split.rows["train"]) > 2 * builder.sample.values.n_rows
    sample = plain.sample(context.sample, plain.lasting)
    history = _history_pool(context, builder.outcomes)
    # The sample is here, and a round of the search is far shorter than a job on a cluster.
    with ThreadEngine(min(N_SPLITS, context.engine.n_slots)) as threads:
        whole_table = tabulate if is_large else None
        started = start_search(builder, sample, context.schema.features, whole_table, history, recipe, threads)
        return started.run(_always_kept(context, plain)) if started else Found()


def build(context: Context) -> Features:
    """Fit what the search chose to all training rows, and add its features to the plain ones."""
    found, fitted, rows = context.found, context.plain, context.sample.rows()
    families, labels = defaultdict[Family, list[str]](list), rows["label"].copy()
    if windowed := context.windowed:
        of_sample = windowed.at(rows, context.tables["data"], context.engine).select(windowed.history.names)
        fitted = fitted.adding_history(windowed, of_sample, labels, context.folder)
        for candidate in found.candidates:
            families[candidate.family] += (
                [candidate.lookback.name(windowed.history.layout)] if candidate.lookback else []
            )
    if (candidates := [each for each in found.candidates if not each.lookback]) and found.outcomes:
        builder, tabulate = _builder(context, found.outcomes)
        built = builder.build(candidates, {*fitted.encoding.names, *fitted.encoding.types}, tabulate)
        for candidate, group in zip(candidates, built, strict=True):
            families[candidate.family] += group.names
        # A table that `rarebird features` wrote may have them all as columns already.
        if built := [group for group in built if group.names]:
            fitted = fitted.adding(built, builder, labels, context.folder)
    fitted = fitted.model_copy(update={"families": dict(families)})
    return _leaving_out(context, fitted, dict.fromkeys(found.harmful, HARMFUL))
