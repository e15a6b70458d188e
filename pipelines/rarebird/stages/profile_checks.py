"""The gate's checks that read the profile from ingest."""

from collections import Counter
from collections.abc import Mapping

from rarebird.errors import listing
from rarebird.methods.classes import MOST_TRAINED_CLASSES, POSITIVE, Classes, count_classes
from rarebird.methods.columns import Column
from rarebird.recipe import GateSettings
from rarebird.stages.expectations import Rule
from rarebird.stages.ingest import Table
from rarebird.stages.schema import IGNORED
from rarebird.storage.profile import MAX_CLASSES


def n_unlabelled(table: Table) -> int:
    return table.profile.n_rows - sum(count_classes(table.profile.label_counts).values())


def table_rules(tables: Mapping[str, Table], limits: GateSettings) -> list[Rule]:
    return [
        Rule(
            "rows",
            {"data": tables["data"].profile.n_rows},
            lambda _, n: f"The table has {n:,.0f} row(s); it needs {limits.min_rows:,} (gate.min_rows).",
            least=limits.min_rows,
        ),
        Rule(
            "malformed rows",
            {role: own.n_malformed / max(1, own.n_malformed + own.profile.n_rows) for role, own in tables.items()},
            lambda role, share: (
                f"{share:.1%} of the {role} table's rows are malformed; the limit is "
                f"{limits.max_malformed:.1%} (gate.max_malformed). The first is {tables[role].first_malformed}."
            ),
            most=limits.max_malformed,
            check="malformed",
        ),
    ]


def _label_complaint(label: str, n_found: float) -> str:
    if n_found < 2:
        return f'The label "{label}" has {n_found} class(es); two are needed. Check the label and the data.'
    if n_found > MAX_CLASSES:
        return f'The label "{label}" has over {MAX_CLASSES:,} values. Name the column that holds the class.'
    return (
        f'The label "{label}" has {n_found} classes; the limit is {MOST_TRAINED_CLASSES}. '
        "Name one with --positive to find it against the rest."
    )


def label_rule(data: Table, classes: Classes | None) -> Rule:
    spelled = data.profile.label_counts
    n_found = len(spelled) if len(spelled) > MAX_CLASSES else len(count_classes(spelled))
    most = MAX_CLASSES if classes else MOST_TRAINED_CLASSES
    return Rule("label", {data.label: n_found}, _label_complaint, least=2, most=most)


def class_rows(table: Table, classes: Classes) -> Counter[int | None]:
    rows = Counter[int | None]()
    for value, count in table.profile.label_counts.items():
        rows[classes.code_of(value)] += count
    return rows


def class_rules(tables: Mapping[str, Table], classes: Classes, limits: GateSettings) -> list[Rule]:
    rows = {role: class_rows(table, classes) for role, table in tables.items()}

    def enough(role: str, n_judged: int, least: int, remedy: str) -> Rule:
        own = rows.get(role, Counter())
        largest = sorted(range(len(classes)), key=lambda code: -own[code])[:n_judged]
        return Rule(
            f"rows of each class in the {role} table",
            {str(classes.names[code]): own[code] for code in largest if role in rows},
            lambda value, n: f'Class "{value}" has {n:,.0f} row(s) in the {role} table; it needs {least:,}. {remedy}',
            least=least,
        )

    is_binary = len(classes) == 2
    rarest = POSITIVE if is_binary else min(range(len(classes)), key=rows["data"].__getitem__)
    remedy = "Add rows of that class," if is_binary else "Check its spelling, name the class to find with --positive,"
    return [
        # Among many classes some may be tiny, but a tiny third one is likelier a slip of the pen.
        enough("data", 3, limits.min_class_rows, f"{remedy} or lower gate.min_class_rows."),
        enough("test", 2, 1, "Give a test set with more than one class."),
        Rule(
            "few positives",
            {"positives" if is_binary else f'row(s) of "{classes.names[rarest]}"': rows["data"][rarest]},
            lambda what, n: (
                f"With only {n:,.0f} {what}, the decision and the scores are rough; split.folds shows how rough."
            ),
            least=limits.few_positives,
            check="few_positives",
        ),
        Rule(
            "unlabelled rows",
            {role: n_unlabelled(table) / max(1, table.profile.n_rows) for role, table in tables.items()},
            lambda role, share: (
                f"{share:.1%} of the {role} table's rows have no label; the limit is "
                f"{limits.max_unlabelled:.1%}. Fill them in, or raise gate.max_unlabelled to leave them out."
            ),
            most=limits.max_unlabelled,
            check="unlabelled",
        ),
        Rule(
            "test labels",
            {"test": rows["test"][None]} if "test" in rows else {},
            lambda _, n: (
                f"{n:,.0f} test row(s) have a label other than {listing(classes.names)}. "
                "Spell the label alike in both tables."
            ),
            most=0,
        ),
    ]


def _is_out_of_range(column: Column, low: float | None, high: float | None) -> bool:
    if column.low is None or column.high is None or column.n_infinite:
        return column.left_out != "empty"
    return (low is not None and column.low < low) or (high is not None and column.high > high)


def column_rules(columns: list[Column], n_rows: int, limits: GateSettings) -> list[Rule]:
    by_name = {column.name: column for column in columns}
    most_missing = (n_rows - 1) / n_rows if limits.max_missing is None else limits.max_missing
    limit = "" if limits.max_missing is None else f"; the limit is {most_missing:.1%}"
    return [
        Rule(
            "missing values",
            {
                each.name: each.n_missing / n_rows
                for each in columns
                if each.left_out != IGNORED and not each.is_padding
            },
            lambda name, share: (
                f'Column "{name}" is {share:.1%} missing{limit}. Fill it in, list it in '
                "data.ignore, or raise gate.max_missing."
            ),
            most=most_missing,
            check="missing",
        ),
        Rule(
            "types",
            {name: name not in by_name or by_name[name].kind != kind for name, kind in limits.types.items()},
            lambda name, _: (
                f'Column "{name}" is {by_name[name].kind if name in by_name else "absent"}, '
                f"but gate.types expects it to be {limits.types[name]}."
            ),
            most=0,
            check="types",
        ),
        Rule(
            "ranges",
            {
                name: name not in by_name or _is_out_of_range(by_name[name], *ends)
                for name, ends in limits.ranges.items()
            },
            lambda name, _: (
                f'Column "{name}" is not all numbers within {list(limits.ranges[name])}, as gate.ranges expects.'
            ),
            most=0,
            check="ranges",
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


def weight_rule(tables: Mapping[str, Table], names: list[str]) -> Rule:
    def is_usable(table: Table, name: str) -> bool:
        own = table.profile.columns.get(name)
        return own is not None and own.n_numbers == table.profile.n_rows and own.low > 0 and not own.n_infinite

    return Rule(
        "sampling weights",
        {role: is_usable(table, name) for role, table in tables.items() for name in names},
        lambda role, _: f'Every row of the {role} table needs a positive number in "{names[0]}", its sampling weight.',
        least=1,
    )
