"""Decide what the table is, and stop it if it is not fit to train on."""

from collections import defaultdict

from rarebird.arrays import N_CODES
from rarebird.config.training import GOALS_FOR_ANY_CLASSES
from rarebird.data.column_profile import ColumnProfile
from rarebird.data.columns import Column
from rarebird.data.schema import Schema, decide_schema, declared_types, refuse_unreadable
from rarebird.data.splitting.rule import with_split_rule
from rarebird.data.table import Table
from rarebird.errors import InputError, listing
from rarebird.evaluation.row_details import Details, find_details
from rarebird.extras import require_extra
from rarebird.features.users import check_users_features
from rarebird.io.parsing.column_types import Category, Datetime, Number, Seconds, Text
from rarebird.io.parsing.notices import Notice, Notices, in_words
from rarebird.pipeline.artifacts import Choices
from rarebird.pipeline.auto import choose
from rarebird.pipeline.context import Context
from rarebird.validation.expectations import Outcomes, enforce
from rarebird.validation.profile_checks import profile_checks
from rarebird.validation.suites import suite_checks


def _treatment(column: Column, data: Table, is_declared: bool) -> str | None:
    """What is done with a column, if that is worth a note; {} stands for the columns."""
    profile = data.profile.columns.get(column.name, ColumnProfile())
    if column.left_out:
        return None if column.is_padding else f"Left out {{}}: {column.left_out}."
    match column.type:
        case Datetime(day_first, _, written):
            order = f" with the {'day' if day_first else 'month'} first" if profile.n_dates_in_doubt else ""
            how = f" in the format {written.replace('{', '{{').replace('}', '}}')}" if written else order
            return f"Took {{}} as dates{how}, giving the time, month, day, weekday and hour."
        case Text():
            return "Took {} as free text, giving its length and its most telling words."
        case Seconds(name):
            return f"Took {{}} as {'times of day' if name == 'time' else 'durations'}, in seconds."
        case Category() if column.n_distinct >= N_CODES:
            return "Of the many categories of {}, only the commonest have a code of their own."
        case Category() if profile.n_words < profile.n_numbers and not is_declared:
            return "Took the numbers in {} as categories; rarebird inspect says why, and data.types overrules it."
    return None


def schema(context: Context) -> Schema:
    """Decide what the classes are, what each column is for, and how the rows are split."""
    data, treated = context.tables["data"], defaultdict(list)
    decided = decide_schema(context.tables, context.recipe)
    refuse_unreadable(data, decided.in_use, context.recipe.data.path, context.engine)
    decided = with_split_rule(data, decided, context.recipe.split, context.engine)
    for role, table in context.tables.items():
        if n_rows := table.n_unlabelled:
            context.notes.append(f"Left out {n_rows:,} row(s) of the {role} table that have no label.")
    declared = declared_types(data, context.recipe, decided.named)
    for column in decided.columns:
        treated[_treatment(column, data, column.name in declared)].append(column.name)
    context.notes += [treatment.format(listing(names)) for treatment, names in treated.items() if treatment]
    if infinite := {column.name: column.n_infinite for column in decided.features if column.n_infinite}:
        context.notes.append(f"Took {sum(infinite.values()):,} infinite value(s) in {listing(infinite)} as extremes.")
    numbers = [column.name for column in decided.features if isinstance(column.type, Number)]
    context.notes += in_words(Notices({(Notice.BOUND, name): data.profile.columns[name].n_bounds for name in numbers}))
    return decided


def _check_test_columns(test: Table, features: list[Column], path: str | None) -> None:
    if absent := [column.name for column in features if column.name not in test.names]:
        raise InputError(f"The test set {path} lacks {listing(absent)}. Add them, or list them in data.ignore.")


def gate(context: Context) -> Outcomes:
    """Stop data that is not fit to train on."""
    recipe, tables, schema = context.recipe, context.tables, context.schema
    checks, data_docs = list(profile_checks(tables, schema, recipe.gate)), context.outbox / "data_docs"
    if recipe.gate.suites and tables["data"].profile.n_rows:
        checks += suite_checks(recipe.gate.suites, tables["data"], schema.columns, data_docs)
    outcomes, context.notes = enforce(checks, context.folder / "validation.json", recipe)
    if "test" in tables:
        _check_test_columns(tables["test"], schema.features, recipe.data.test)
        refuse_unreadable(tables["test"], schema.features, recipe.data.test, context.engine)
    return outcomes


def preflight(context: Context) -> Details:
    """Refuse, before anything is trained, what evaluation and tracking would find wrong with the recipe."""
    recipe, n_classes = context.recipe, len(context.schema.classes)
    if n_classes > 2 and recipe.decide.goal not in GOALS_FOR_ANY_CLASSES:
        remedy = f"Name the class to find with --positive, or use one of: {', '.join(GOALS_FOR_ANY_CLASSES)}."
        raise InputError(f"The goal {recipe.decide.goal} is for two classes, and the label has {n_classes}. {remedy}")
    if recipe.mlflow.experiment:
        require_extra("mlflow", "mlflow")
    check_users_features(recipe.features, context.schema.columns)
    return find_details(recipe, context.schema, context.tables)


def resolve(context: Context) -> Choices:
    """Fill in what the recipe leaves to `auto`, and say why."""
    return choose(context.tables["data"], context.schema, context.recipe, context.engine)
