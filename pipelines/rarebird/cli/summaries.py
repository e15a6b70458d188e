"""What each command prints when it is done."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich.table import Table

from rarebird.cli.terminal import console, printable
from rarebird.config.methods import NONE
from rarebird.data.inspection import Inspection
from rarebird.errors import listing
from rarebird.evaluation.comparison import Comparison
from rarebird.evaluation.metrics import BinaryScores, Scores
from rarebird.evaluation.results import Metrics, Selection
from rarebird.features.encoding import Encoding
from rarebird.io.parsing.notices import in_words
from rarebird.model.feature_table import Written
from rarebird.model.folder import Model
from rarebird.model.promotion import Promotion
from rarebird.model.registry import Event
from rarebird.model.scoring import Scored
from rarebird.monitoring.ledger import Batch
from rarebird.pipeline.graph import STAGES, Step
from rarebird.pipeline.run_folder import OUTCOME_FILE, Run
from rarebird.report import wording
from rarebird.structure.learning import Structure

if TYPE_CHECKING:
    from rarebird.bench.scaling import Scaling

_WIDEST_TABLE = 400


def _echo(*lines: str) -> None:
    console().print(printable("\n".join(lines)))


def _print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for i, name in enumerate(header):
        table.add_column(name, justify="right" if i else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(printable, row))
    shown = console()
    if not shown.is_terminal:
        shown.width = _WIDEST_TABLE  # Or a name would be broken over lines, where no search finds it.
    shown.print()
    shown.print(table)


def print_comparison(comparison: Comparison, folder: object) -> None:
    _print_table(*wording.comparison_rows(comparison))
    _echo("", wording.comparison_method(comparison), f"Results: {folder}/comparison.html and comparison.json")


def print_bench(bench: Scaling, folder: object) -> None:
    _print_table(*bench.trial_rows())
    by_name = {"speed-up": bench.speed_up, "size-up": bench.size_up, "scale-up": bench.scale_up}
    ends = ", ".join(f"{name} {series.efficiency[-1]:.2f}" for name, series in by_name.items())
    _echo("", f"Efficiency, where 1 is perfect: {ends}.", f"Results: {folder}/bench.html and bench.json")


def _score_columns(scores: Scores, heading: str, names: dict[str, str]) -> dict[str, list[str]]:
    columns = {"": list(names.values()), heading: [f"{getattr(scores, key):.3f}" for key in names]}
    if isinstance(scores, BinaryScores):
        columns["95 % interval"] = [wording.interval(scores, key) for key in names]
    return columns


def _print_scores(metrics: Metrics) -> None:
    scores, names = metrics.scores, wording.metric_names(len(metrics.classes))
    columns = _score_columns(scores, metrics.split.capitalize(), names)
    if metrics.baseline:
        columns["Baseline"] = [f"{getattr(metrics.baseline, key):.3f}" for key in names]
    if metrics.folds:
        columns[f"{len(metrics.folds)} folds, mean ± SD"] = [wording.over_folds(metrics.folds, key) for key in names]
    _print_table(list(columns), zip(*columns.values(), strict=True))
    rows = []
    if isinstance(scores, BinaryScores):
        for each in metrics.other_goals:
            goal = f"{each.goal} (chosen)" if each.goal == metrics.goal else each.goal
            rows.append(
                [goal, f"{each.alerts:,}", f"{each.precision:.3f}", f"{each.tpr:.3f}", wording.chance(each.holds)]
            )
        _print_table(["Goal, for `rarebird decide`", "Alerts", "Precision", "Recall", "Likely to hold"], rows)
    else:
        for name, alone in zip(map(str, metrics.classes), scores.classes, strict=True):
            figures = [f"{alone.positives:,}", f"{alone.tpr:.3f}", f"{alone.precision:.3f}"] if alone else ["0"]
            rows.append([name, *figures])
        _print_table(["Class", "Rows", "Recall", "Precision"], rows)


def print_run(run: Run, remarks: Sequence[str] = ()) -> None:
    _echo(*(f"Note: {remark}" for remark in remarks))
    features = (run.folder / "features.json").read_json(Selection)
    kept = f"Kept {len(features.kept):,} of {len(features.weights or features.kept):,} features."
    if features.leaks:
        _echo("", wording.leak_warning(features.leaks))
    if not run.recipe.train.learners:
        _echo("", f"{kept} The recipe has no learner, so no model was trained.", f"Run: {run.folder}")
        return
    metrics = (run.folder / "metrics.json").read_json(Metrics)
    _echo("", *wording.splitting(metrics))
    _echo(
        "",
        *metrics.choices,
        f"{wording.task(metrics)} with {wording.model_name(metrics)}. {kept}",
        *wording.built(features),
    )
    _echo(
        "", wording.standing(metrics), wording.verdict(metrics), wording.evidence(metrics), *wording.cautions(metrics)
    )
    _print_scores(metrics)
    _echo("", *(f"Note: {note}" for note in metrics.notes), wording.decision_rule(metrics.threshold))
    _echo(f"Model:  {run.folder / 'model'}", f"Report: {run.folder / 'report.html'}")
    if run.recipe.promote.method == NONE:
        return
    if run.marker(Step(STAGES["promote"])):
        outcome = (run.folder / OUTCOME_FILE).read_json(Promotion)
        _echo(f"Models: {outcome.models}", wording.promotion(outcome))
    else:
        _echo(f"The champion is unchanged. To challenge it: rarebird stage promote {run.folder}")


def print_features(
    written: Written, encoding: Encoding, out: str, notes: Sequence[str], selection: Selection | None = None
) -> None:
    _echo(f"Wrote {len(encoding.features):,} features of {written.n_rows:,} rows into {out}.")
    remarks = dict.fromkeys([*notes, *written.holes, *in_words(written.notices)])
    if lines := [*(wording.built(selection) if selection else ()), *(f"Note: {note}" for note in remarks)]:
        _echo(*lines)


def print_evaluation(scores: Scores | None, notes: Sequence[str]) -> None:
    """With no scores, the output is JSON, so the notes go to the standard error."""
    if scores is None:
        sys.stderr.writelines(f"Note: {printable(note)}\n" for note in notes)
        return
    names = wording.metric_names(2 if isinstance(scores, BinaryScores) else len(scores.classes))
    columns = _score_columns(scores, f"{scores.rows:,} rows", names)
    _print_table(list(columns), zip(*columns.values(), strict=True))
    _echo(*(f"Note: {note}" for note in notes))


def print_history(history: Sequence[Event]) -> None:
    _echo(*(f"{event.time}  {event.action:8}  {event.version}  {event.user}: {event.reason}" for event in history))
    _echo(f"The champion is {history[-1].version}.")


def print_batches(batches: Sequence[Batch]) -> None:
    _echo(*list(map(wording.batch_summary, batches)) or ["There is no new file and no new label."])


def print_scoring(model: Model, scored: Scored, out: str) -> None:
    counts = [f"{n:,} as {name}" for name, n in zip(model.classes.names, scored.n_predicted, strict=True)]
    outcome = f"Flagged {counts[1]}" if len(counts) == 2 else f"Predicted {', '.join(counts)}"
    _echo(f"Scored {sum(scored.n_predicted):,} rows into {out}. {outcome}. {wording.decision_rule(model.threshold)}")
    if scored.guesses:
        _echo(f"Note: Read the data with {', '.join(scored.guesses)}.")
    _echo(*(f"Note: {note}" for note in scored.notes))


def print_inspection(found: Inspection) -> None:
    features = f"{found.features:,} features ({found.numeric:,} numeric, {found.nominal:,} nominal)"
    _echo(f"{found.rows:,} rows; {features}; {found.missing_cells:,} missing cells")
    _echo(*(f"Note: {note}" for note in found.notes))
    rows, reasons = [], defaultdict(list)
    for column in found.columns:
        ends = "" if column.min is None else f"{column.min:g} to {column.max:g}"
        counts = [f"{column.missing:,}", f"{column.distinct:,}"]
        typed = f"{column.type} ({column.format})" if column.format else column.type
        rows.append([column.name, typed, column.role or "", *counts, ends, column.left_out or ""])
        reasons[column.type, column.reason].append(column.name)
    _print_table(["Column", "Type", "Role", "Missing", "Distinct", "Range", "Left out"], rows)
    _echo(*(f"Read {listing(names)} as {type_name}: {reason}." for (type_name, reason), names in reasons.items()))
    if found.classes:
        shares = ([value, f"{n:,}", f"{n / found.rows:.2%}"] for value, n in found.classes.items())
        _print_table(["Class", "Rows", "Share"], shares)
    if rule := found.splitting:
        _echo(f"A run would split the rows {wording.split_rule(rule.by, rule.columns, rule.reason)}.")
    elif not found.label:
        _echo("With --label, this also shows the event time or the groups by which a run would split the rows.")


def print_structure(graph: Structure, graph_file: object, picture: object) -> None:
    n_directed = sum(edge.directed for edge in graph.edges)
    _echo(f"Found {len(graph.edges):,} edge(s), {n_directed:,} of them directed, among {len(graph.nodes):,} columns.")
    for note in graph.notes:
        _echo(f"Note: {note}")
    if graph.left_out:
        _echo(f"Note: Left out {listing(graph.left_out)}; the graph file says why.")
    _echo(f"Graph:   {graph_file}", f"Picture: {picture}")
