"""What each command prints when it is done."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from rich.table import Table

from rarebird.cli.terminal import console, printable
from rarebird.errors import listing
from rarebird.report import wording
from rarebird.stages.plan import Step
from rarebird.stages.run_folder import OUTCOME_FILE, Run

if TYPE_CHECKING:
    from rarebird.model.champions import Event
    from rarebird.model.folder import Model
    from rarebird.model.scoring import Scored
    from rarebird.monitoring.ledger import Batch


def _say(*lines: str) -> None:
    console().print(printable("\n".join(lines)))


def _print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for i, name in enumerate(header):
        table.add_column(name, justify="right" if i else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    console().print(table)


def _print_classes(names: Sequence[object], scores: Sequence[dict[str, Any] | None]) -> None:
    _say("")
    _print_table(
        ["Class", "Rows", "Recall", "Precision"],
        (
            [name, f"{own['positives']:,}", f"{own['tpr']:.3f}", f"{own['precision']:.3f}"] if own else [name, 0]
            for name, own in zip(names, scores, strict=True)
        ),
    )


def _print_goals(goals: Sequence[dict[str, Any]], chosen: str) -> None:
    _say("")
    _print_table(
        ["Goal, for `rarebird decide`", "Alerts", "Precision", "Recall"],
        (
            [
                own["goal"] + " (chosen)" * (own["goal"] == chosen),
                f"{own['alerts']:,}",
                f"{own['precision']:.3f}",
                f"{own['tpr']:.3f}",
            ]
            for own in goals
        ),
    )


def print_comparison(comparison: dict[str, Any], folder: object) -> None:
    _say("")
    _print_table(*wording.comparison_rows(comparison))
    _say("", wording.comparison_method(comparison), f"Results: {folder}/comparison.html and comparison.json")


def print_bench(bench: dict[str, Any], folder: object) -> None:
    _say("")
    _print_table(*wording.trial_rows(bench))
    ends = [
        f"{name.replace('_', '-')} {bench[name]['efficiency'][-1]:.2f}" for name in ("speed_up", "size_up", "scale_up")
    ]
    _say("", f"Efficiency, where 1 is perfect: {', '.join(ends)}.", f"Results: {folder}/bench.html and bench.json")


def print_run(run: Run) -> None:
    features = (run.folder / "features.json").read_json()
    kept = f"Kept {len(features['kept']):,} of {len(features['weights'] or features['kept']):,} features."
    if features["leaks"]:
        _say("", wording.leak_warning(features["leaks"]))
    if not run.recipe.train.learners:
        _say("", f"{kept} The recipe has no learner, so no model was trained.", f"Run: {run.folder}")
        return
    metrics = (run.folder / "metrics.json").read_json()
    side, names = wording.side_of(metrics), wording.metric_names(len(metrics["classes"]))
    _say("", *metrics["choices"], f"{wording.task(metrics)} with {wording.model_name(metrics)}. {kept}")
    _say("", wording.verdict(metrics), wording.evidence(metrics), "")
    shown = {side.capitalize(): {key: wording.with_interval(metrics[side], key)[0] for key in names}}
    if "intervals" in metrics[side]:
        shown["95 % interval"] = {key: wording.with_interval(metrics[side], key)[1] for key in names}
    if metrics["baseline"]:
        shown["Baseline"] = {key: wording.with_interval(metrics["baseline"], key)[0] for key in names}
    if metrics["folds"]:
        shown[f"{len(metrics['folds'])} folds, mean ± SD"] = wording.fold_summary(metrics["folds"], names)
    _print_table(["", *shown], ([name, *(own[key] for own in shown.values())] for key, name in names.items()))
    if metrics["other_goals"]:
        _print_goals(metrics["other_goals"], metrics["goal"])
    if "classes" in metrics[side]:
        _print_classes(metrics["classes"], metrics[side]["classes"])
    _say(
        "",
        *(f"Note: {note}" for note in metrics["notes"]),
        wording.decision_rule(metrics),
        f"Model:  {run.folder / 'model'}",
        f"Report: {run.folder / 'report.html'}",
    )
    if run.mark(Step("promote")):
        outcome = (run.folder / OUTCOME_FILE).read_json()
        _say(f"Models: {outcome['models']}", wording.promotion(outcome))
    elif run.recipe.promote.method != "none":
        _say(f"The champion is unchanged. To challenge it: rarebird stage promote {run.folder}")


def print_history(history: Sequence["Event"]) -> None:
    _say(*(f"{event.time}  {event.action:8}  {event.version}  {event.user}: {event.reason}" for event in history))
    _say(f"The champion is {history[-1].version}.")


def print_batches(batches: Sequence["Batch"]) -> None:
    _say(*[wording.batch_summary(vars(batch)) for batch in batches] or ["There is no new file and no new label."])


def print_scoring(model: "Model", scored: "Scored", out: str) -> None:
    counts = [f"{n:,} as {name}" for name, n in zip(model.classes.names, scored.n_predicted, strict=True)]
    outcome = f"Flagged {counts[1]}" if len(counts) == 2 else f"Predicted {', '.join(counts)}"
    _say(
        f"Scored {sum(scored.n_predicted):,} rows into {out}. {outcome}. {wording.decision_rule(vars(model.decision))}"
    )
    if scored.guesses:
        _say(f"Note: Read the data with {', '.join(scored.guesses)}.")
    for cells, what, how in (
        (scored.n_unknown, "unknown categories", "missing"),
        (scored.n_infinite, "infinite values", "extremes"),
    ):
        if cells:
            _say(f"Note: Took {what} as {how}: {sum(cells.values()):,} cell(s) in {listing(cells)}.")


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


def print_structure(graph: dict[str, Any], graph_file: object, picture: object) -> None:
    edges, n_directed = graph["edges"], sum(edge["directed"] for edge in graph["edges"])
    _say(
        f"Found {len(edges):,} edge(s), {n_directed:,} of them directed, among {len(graph['nodes']):,} columns.",
        *(f"Note: {note}" for note in graph["notes"]),
        *([f"Note: Left out {listing(graph['left_out'])}; the graph file says why."] if graph["left_out"] else []),
        f"Graph:   {graph_file}",
        f"Picture: {picture}",
    )
