"""Decide what each column is for, and stop data that is not fit to train on."""

from collections import defaultdict
from collections.abc import Mapping

from rarebird.arrays import N_CODES
from rarebird.engine import Engine
from rarebird.errors import InputError, listing
from rarebird.methods.classes import choose_classes
from rarebird.methods.columns import Column
from rarebird.stages import profile_checks
from rarebird.stages.expectations import enforce
from rarebird.stages.ingest import Table, load_tables
from rarebird.stages.run_folder import Run
from rarebird.stages.schema import Schema, decide_columns
from rarebird.stages.suites import suite_rules
from rarebird.storage.profile import MAX_CLASSES


def _check_test_columns(test: Table, features: list[Column], path: str | None) -> None:
    if absent := [column.name for column in features if column.name not in test.names]:
        raise InputError(f"The test set {path} lacks {listing(absent)}. Add them, or list them in data.ignore.")
    for column in features:
        if column.kind == "numeric" and (word := test.profile.columns[column.name].first_word):
            raise InputError(
                f'Column "{column.name}" holds numbers, but in the test set {path} also "{word}". '
                "Mend those cells, or list the text in data.missing."
            )


def _treatment(column: Column, data: Table) -> str | None:
    """What is done with a column, if that is worth a note; {} stands for the columns."""
    profile = data.profile.columns[column.name]
    if column.left_out:
        return None if column.is_padding else f"Left out {{}}: {column.left_out}."
    if column.kind == "date":
        order = f" with the {'day' if column.day_first else 'month'} first" * bool(profile.n_dates_in_doubt)
        return f"Took {{}} as dates{order}, giving the time, month, day, weekday and hour."
    if column.kind == "text":
        return "Took {} as free text, giving its length and its most telling words."
    if column.kind == "nominal" and column.n_distinct >= N_CODES:
        return f"Kept the {N_CODES - 1} commonest categories of {{}}; the rest count as missing."
    if 0 < profile.n_words < profile.n_numbers and column.name not in data.declared:
        return "Took {} as categories, for text among the numbers (see data.missing)."
    return None


def _notes(tables: Mapping[str, Table], columns: list[Column]) -> list[str]:
    notes = [
        f"Left out {n:,} row(s) of the {role} table that have no label."
        for role, table in tables.items()
        if (n := profile_checks.n_unlabelled(table))
    ]
    treated = defaultdict(list)
    for column in columns:
        treated[_treatment(column, tables["data"])].append(column.name)
    notes += [treatment.format(listing(names)) for treatment, names in treated.items() if treatment]
    if infinite := {column.name: column.n_infinite for column in columns if column.n_infinite and not column.left_out}:
        notes.append(f"Took {sum(infinite.values()):,} infinite value(s) in {listing(infinite)} as extremes.")
    return notes


def gate(run: Run, engine: Engine) -> list[str]:
    tables, limits = load_tables(run), run.recipe.gate
    data, classes = tables["data"], None
    columns, named = decide_columns(data, run.recipe)
    if len(data.profile.label_counts) <= MAX_CLASSES:
        classes = choose_classes(data.label, data.profile.label_counts, run.recipe.data.positive)

    rules = profile_checks.table_rules(tables, limits)
    if data.profile.n_rows:
        rules += [
            profile_checks.label_rule(data, classes),
            *(profile_checks.class_rules(tables, classes, limits) if classes else ()),
            *profile_checks.column_rules(columns, data.profile.n_rows, limits),
            profile_checks.weight_rule(tables, named["data.weight"]),
            *suite_rules(run, data, columns),
        ]
    warnings = enforce(rules, run, "gate")

    assert classes is not None
    schema = Schema(classes, columns, named)
    if "test" in tables:
        _check_test_columns(tables["test"], schema.features, run.recipe.data.test)
    schema.save(run)
    return warnings + _notes(tables, columns)
