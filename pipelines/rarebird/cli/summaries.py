"""What each command prints when it is done."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from rich.table import Table

from rarebird.cli.terminal import console, printable
from rarebird.errors import listing
from rarebird.report.wording import METRIC_NAMES, fold_summary, leak_warning, verdict
from rarebird.stages.run_folder import Run

if TYPE_CHECKING:
    from rarebird.model.folder import Model
    from rarebird.model.scoring import Scored


def _say(*lines: str) -> None:
    console().print(printable("\n".join(lines)))


def _print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for i, name in enumerate(header):
        table.add_column(name, justify="right" if i else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    console().print(table)


def print_run(run: Run) -> None:
    features = (run.folder / "features.json").read_json()
    kept = f"Kept {len(features['kept']):,} of {len(features['weights'] or features['kept']):,} features."
    if features["leaks"]:
        _say("", leak_warning(features["leaks"]))
    if not run.recipe.train.learners:
        _say("", f"{kept} The recipe has no learner, so no model was trained.", f"Run: {run.folder}")
        return
    metrics = (run.folder / "metrics.json").read_json()
    side = "test" if "test" in metrics else "validation"
    _say("", f"Finding {metrics['label']} = {metrics['classes'][1]} with {metrics['learner']}. {kept}")
    _say(verdict(metrics[side], side), "")
    columns = {f"{name}\nvalidation": scores for name, scores in metrics["learners"].items()}
    if side == "test":
        columns[f"{metrics['learner']}\ntest"] = metrics["test"]
    shown = {title: {key: f"{scores[key]:.3f}" for key in METRIC_NAMES} for title, scores in columns.items()}
    if metrics["folds"]:
        shown[f"{len(metrics['folds'])} folds\nmean ± SD"] = fold_summary(metrics["folds"])
    _print_table(["", *shown], ([name, *(own[key] for own in shown.values())] for key, name in METRIC_NAMES.items()))
    _say(
        "",
        *(f"Note: {note}" for note in metrics["notes"]),
        f"Threshold: probability of {metrics['threshold']:.6g} or more",
        f"Model:     {run.folder / 'model'}",
        f"Report:    {run.folder / 'report.html'}",
    )


def print_scoring(model: "Model", scored: "Scored", out: str) -> None:
    _say(
        f"Scored {scored.n_rows:,} rows into {out}. Flagged {scored.n_flagged:,} as {model.classes.positive}, "
        f"at a probability of {model.threshold:.6g} or more."
    )
    if scored.guesses:
        _say(f"Note: Read the data with {', '.join(scored.guesses)}.")
    for counts, what, how in (
        (scored.n_unknown, "unknown categories", "missing"),
        (scored.n_infinite, "infinite values", "extremes"),
    ):
        if counts:
            _say(f"Note: Took {what} as {how}: {sum(counts.values()):,} cell(s) in {listing(counts)}.")


def print_inspection(inspection: dict[str, Any]) -> None:
    _say(
        "{rows:,} rows; {features:,} features ({numeric:,} numeric, {nominal:,} nominal); "
        "{missing_cells:,} missing cells".format_map(inspection),
        *(f"Note: {note}" for note in inspection["notes"]),
        "",
    )
    _print_table(
        ["Column", "Kind", "Missing", "Distinct (about)", "Range", "Left out"],
        (
            [
                column["name"],
                column["kind"],
                f"{column['missing']:,}",
                f"{column['distinct']:,}",
                "" if column["min"] is None else f"{column['min']:g} to {column['max']:g}",
                column["left_out"] or "",
            ]
            for column in inspection["columns"]
        ),
    )
    if inspection["classes"]:
        _say("")
        _print_table(
            ["Class", "Rows", "Share"],
            ([value, f"{n:,}", f"{n / inspection['rows']:.2%}"] for value, n in inspection["classes"].items()),
        )
