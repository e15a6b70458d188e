"""Stop data that is not fit to train on, judging by its profile alone."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from rarebird.engine import Engine
from rarebird.errors import GateError, InputError, listing
from rarebird.methods.classes import N_CLASSES, NEGATIVE, POSITIVE, Classes, choose_classes, count_classes
from rarebird.methods.columns import Column
from rarebird.recipe import GateSettings
from rarebird.stages.expectations import Rule, judge
from rarebird.stages.ingest import Table, load_tables
from rarebird.stages.run_folder import Run
from rarebird.stages.schema import IGNORED, Schema, decide_columns
from rarebird.storage.profile import MAX_CLASSES

_MOST_COMPLAINTS = 8


def _class_rows(table: Table, classes: Classes) -> Counter[int | None]:
    rows = Counter[int | None]()
    for value, count in table.profile.label_counts.items():
        rows[classes.code_of(value)] += count
    return rows


def _n_unlabelled(table: Table) -> int:
    return table.profile.n_rows - sum(count_classes(table.profile.label_counts).values())


def _label_complaint(label: str, n_found: int) -> str:
    if n_found < N_CLASSES:
        return f'The label "{label}" has {n_found} class(es); two are needed. Check the label and the data.'
    if n_found > MAX_CLASSES:
        return f'The label "{label}" has over {MAX_CLASSES:,} values. Name the column that holds the class.'
    return f'The label "{label}" has {n_found} classes. Name one with --positive to find it against the rest.'


def _label_rules(tables: Mapping[str, Table], classes: Classes | None, limits: GateSettings) -> list[Rule]:
    data = tables["data"]
    n_found = len(count_classes(data.profile.label_counts))
    if len(data.profile.label_counts) > MAX_CLASSES:
        n_found = MAX_CLASSES + 1
    usable = Rule(
        "label_classes",
        {data.label: n_found},
        lambda label, n: _label_complaint(label, int(n)),
        least=N_CLASSES,
        most=MAX_CLASSES if classes else N_CLASSES,
    )
    if classes is None or n_found > MAX_CLASSES:
        return [usable]

    def class_rule(role: str, least: int, remedy: str) -> Rule:
        rows = _class_rows(tables[role], classes)
        return Rule(
            f"{role}_class_rows",
            {str(classes.negative): rows[NEGATIVE], str(classes.positive): rows[POSITIVE]},
            lambda value, n: f'Class "{value}" has {n:,.0f} row(s) in the {role} table; it needs {least:,}. {remedy}',
            least=least,
        )

    rules = [
        usable,
        class_rule("data", limits.min_class_rows, "Add rows of that class, or lower gate.min_class_rows."),
        Rule(
            "unlabelled_share",
            {role: _n_unlabelled(table) / max(1, table.profile.n_rows) for role, table in tables.items()},
            lambda role, share: (
                f"{share:.1%} of the {role} table's rows have no label; the limit is "
                f"{limits.max_unlabelled:.1%}. Fill them in, or raise gate.max_unlabelled to leave them out."
            ),
            most=limits.max_unlabelled,
        ),
    ]
    if "test" in tables:
        strange = Rule(
            "test_rows_of_no_class",
            {"test": _class_rows(tables["test"], classes)[None]},
            lambda _, n: (
                f'{n:,.0f} test row(s) have a label that is neither "{classes.negative}" nor '
                f'"{classes.positive}". Spell the label alike in both tables.'
            ),
            most=0,
        )
        rules += [class_rule("test", 1, "Give a test set with both classes."), strange]
    return rules


def _column_rules(columns: list[Column], n_rows: int, limits: GateSettings) -> list[Rule]:
    most_missing = (n_rows - 1) / n_rows if limits.max_missing is None else limits.max_missing
    limit = "" if limits.max_missing is None else f"; the limit is {most_missing:.1%}"
    return [
        Rule(
            "missing_share",
            {
                column.name: column.n_missing / n_rows
                for column in columns
                if column.left_out != IGNORED and not column.is_padding
            },
            lambda name, share: (
                f'Column "{name}" is {share:.1%} missing{limit}. Fill it in, list it in '
                "data.ignore, or raise gate.max_missing."
            ),
            most=most_missing,
        ),
        Rule(
            "features",
            {"data": sum(not column.left_out for column in columns)},
            lambda *_: (
                "No column is left to learn from: each is empty, constant, an identifier or ignored. "
                "Check the separator, or list columns in data.always_keep."
            ),
            least=1,
        ),
    ]


def _check_test_columns(test: Table, features: list[Column], path: str | None) -> None:
    if absent := [column.name for column in features if column.name not in test.names]:
        raise InputError(f"The test set {path} lacks {listing(absent)}. Add them, or list them in data.ignore.")
    for column in features:
        if not column.is_nominal and (word := test.profile.columns[column.name].first_word):
            raise InputError(
                f'Column "{column.name}" holds numbers, but in the test set {path} also "{word}". '
                "Mend those cells, or list the text in data.missing."
            )


def _notes(tables: Mapping[str, Table], columns: list[Column]) -> list[str]:
    notes = [
        f"Left out {n:,} row(s) of the {role} table that have no label."
        for role, table in tables.items()
        if (n := _n_unlabelled(table))
    ]
    left_out = defaultdict(list)
    for column in columns:
        if column.left_out and not column.is_padding:
            left_out[column.left_out].append(column.name)
    notes += [f"Left out {listing(names)}: {reason}." for reason, names in left_out.items()]
    profiles = {column.name: tables["data"].profile.columns[column.name] for column in columns if not column.left_out}
    if mixed := [name for name, own in profiles.items() if 0 < own.n_words < own.n_numbers]:
        notes.append(f"Took {listing(mixed)} as categories, for text among the numbers (see data.missing).")
    if infinite := {name: own.n_infinite for name, own in profiles.items() if own.n_infinite}:
        notes.append(f"Took {sum(infinite.values()):,} infinite value(s) in {listing(infinite)} as extremes.")
    return notes


def gate(run: Run, engine: Engine) -> list[str]:
    tables, limits = load_tables(run), run.recipe.gate
    data = tables["data"]
    columns, always_keep = decide_columns(data, run.recipe.data)
    is_countable = len(data.profile.label_counts) <= MAX_CLASSES
    classes = choose_classes(data.label, data.profile.label_counts, run.recipe.data.positive) if is_countable else None
    rules = [
        Rule(
            "rows",
            {"data": data.profile.n_rows},
            lambda _, n: f"The table has {n:,.0f} row(s); it needs {limits.min_rows:,} (gate.min_rows).",
            least=limits.min_rows,
        )
    ]
    if data.profile.n_rows:
        rules += _label_rules(tables, classes, limits) + _column_rules(columns, data.profile.n_rows, limits)
    complaints, verdict = judge(rules)
    (run.place("gate") / "validation.json").write_json(verdict)
    if any(complaints):
        lines = [line for own in complaints for line in own[:_MOST_COMPLAINTS]]
        n_more = sum(map(len, complaints)) - len(lines)
        lines += [f"And {n_more:,} more."] if n_more else []
        raise GateError("\n- ".join([f"The gate stopped {run.recipe.data.path}:", *lines]))

    assert classes is not None
    schema = Schema(classes, columns, always_keep)
    if "test" in tables:
        _check_test_columns(tables["test"], schema.features, run.recipe.data.test)
    schema.save(run)
    return _notes(tables, columns)
