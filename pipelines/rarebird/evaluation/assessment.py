"""Tune the decision for the goal on the validation rows, and measure it beside the baseline."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from operator import itemgetter

import numpy as np

from rarebird.arrays import Floats
from rarebird.config.training import DecideSettings
from rarebird.data.classes import POSITIVE
from rarebird.data.schema import SplitRule
from rarebird.data.splitting.splits import SplitPart
from rarebird.data.table import Tables
from rarebird.engine import Engine
from rarebird.evaluation.clusters import find_units, is_new_entity, of_held_out_periods, of_periods, read_times
from rarebird.evaluation.decision import Decision, Threshold, best_threshold, fit_decision, is_met, total_cost
from rarebird.evaluation.intervals import Clusters, Uncertainty
from rarebird.evaluation.metrics import (
    OperatingPoints,
    ScoreCounts,
    Scores,
    measure,
    operating_points,
    reliability,
)
from rarebird.evaluation.predictions import BASELINE, MODEL, Predictions
from rarebird.evaluation.row_details import Details, read_column, read_costs
from rarebird.evaluation.segments import Segment, by_segment
from rarebird.evaluation.verdict import Verdict, judge
from rarebird.io import Location, Omittable, Record

_USUAL_GOALS = (
    DecideSettings(),
    DecideSettings(goal="f_beta"),
    DecideSettings(goal="min_precision", precision=0.9),
    DecideSettings(goal="max_fpr", fpr=0.01),
    DecideSettings(goal="max_fpr", fpr=0.001),
)
_FLOORS = {"min_precision": "precision", "min_recall": "tpr", "max_fpr": "tnr"}


class GoalOutcome(Record):
    """What a goal would give."""

    goal: str
    threshold: float
    alerts: int
    precision: float
    tpr: float
    holds: Omittable[float] = None  # The chance that its cap or floor holds on fresh rows.


class Curves(Record):
    """What the report draws. Of two classes, only the positive one has a curve."""

    classes: dict[int, OperatingPoints]
    baseline: OperatingPoints | None = None
    reliability: tuple[Floats, Floats] | None = None


class Assessment:
    """A model's stored probabilities, judged by a goal."""

    def __init__(
        self,
        stored: Mapping[str, Location],
        goal: DecideSettings,
        details: Details,
        tables: Tables,
        rule: SplitRule,
        engine: Engine,
    ) -> None:
        """stored: the predictions for "validation", and for any "test"."""
        self.goal, self._details, self._rule, self._engine = goal, details, rule, engine
        self.predictions = {split: Predictions.load(folder) for split, folder in stored.items()}
        self.split = "test" if "test" in stored else "validation"  # The one that speaks for the model.
        self.tables = {"validation": tables["data"], "test": tables.get("test", tables["data"])}
        self.costs = {key: read_costs(details, self.tables[key], self.predictions[key], engine) for key in stored}
        self._scored: dict[tuple[str, str, int], ScoreCounts] = {}
        self._uncertainties: dict[tuple[str, float], Uncertainty] = {}
        self.decision = self._decide(MODEL)

    def _decide(self, name: str) -> Decision:
        # A count of alerts reads no label, so it can be met exactly on the rows that are reported.
        is_reported = self.goal.goal == "alerts" and name in self.predictions[self.split].by_name
        split = self.split if is_reported else "validation"
        rows = self.predictions[split]
        return fit_decision(rows.by_name[name], rows.counts, self.goal, self.costs[split])

    def scored(self, split: str, name: str = MODEL, label: int = POSITIVE) -> ScoreCounts:
        if (key := (split, name, label)) not in self._scored:
            rows = self.predictions[split]
            self._scored[key] = ScoreCounts.of(rows.by_name[name], rows.counts, label)
        return self._scored[key]

    def scores(self, split: str, name: str = MODEL, *, with_intervals: bool = False) -> Scores:
        decision, rows = self.decision if name == MODEL else self._decide(name), self.predictions[split]
        if not isinstance(decision, Threshold):
            return decision.measure(rows.by_name[name], rows.counts)
        scored, more = self.scored(split, name), dict[str, object]()
        if (costs := self.costs[split]) is not None:
            more["cost"] = total_cost(rows.by_name[name], costs, decision.threshold)
            more["cost_with_no_alerts"] = float(costs[:, POSITIVE].sum())
        if with_intervals:
            more["intervals"] = self._uncertainty(name, decision.threshold).intervals
        return measure(scored, *scored.at(decision.threshold)).model_copy(update=more)

    @cached_property
    def times(self) -> dict[str, Floats]:
        """By split, each row's event time. Empty if the reported rows have none."""
        rule, engine = self._rule, self._engine
        read = {key: read_times(rule, self.tables[key], each.rows, engine) for key, each in self.predictions.items()}
        return {key: times for key, times in read.items() if times is not None and read[self.split] is not None}

    @cached_property
    def _clusters(self) -> Clusters:
        rows = self.predictions[self.split].rows
        if self.times:
            return of_periods(self.times[self.split], rows["key"])
        return find_units(self._rule, self.tables[self.split], rows, self._engine)

    @cached_property
    def held_out_by_time(self) -> tuple[Predictions, Floats]:
        """The rows of all splits that have times, and those times."""
        splits = [self.predictions[split] for split in self.times]
        names = self.predictions[self.split].by_name
        by_name = {name: np.vstack([each.by_name[name] for each in splits]) for name in names}
        rows = np.concatenate([each.rows for each in splits])
        return Predictions(rows, by_name), np.concatenate(list(self.times.values()))

    @cached_property
    def _held_out_periods(self) -> Clusters:
        held_out, times = self.held_out_by_time
        return of_held_out_periods(times, held_out.rows["key"], self.times[self.split].size)

    def _over_held_out_periods(self, name: str, threshold: float) -> Uncertainty | None:
        if not self.times:
            return None
        held_out, periods = self.held_out_by_time[0], self._held_out_periods
        return Uncertainty.of(held_out.by_name[name], held_out.counts, POSITIVE, threshold, periods)

    def _uncertainty(self, name: str, threshold: float) -> Uncertainty:
        if (key := (name, threshold)) not in self._uncertainties:
            rows = self.predictions[self.split]
            alone = Uncertainty.of(rows.by_name[name], rows.counts, POSITIVE, threshold, self._clusters)
            self._uncertainties[key] = replace(alone, held_out=self._over_held_out_periods(name, threshold))
        return self._uncertainties[key]

    def verdict(self) -> Verdict:
        rows, shown = self.predictions[self.split], None
        if isinstance(self.decision, Threshold):
            shown = self._uncertainty(MODEL, self.decision.threshold).intervals["roc_auc"]
        return judge(rows.by_name[MODEL], rows.by_name.get(BASELINE), rows.counts, self._clusters, shown)

    def _chance_of_holding(self, goal: DecideSettings, threshold: float) -> float | None:
        """Of a cap or a floor, on fresh rows."""
        if goal.goal not in _FLOORS:
            return None
        floor = 1 - goal.level if goal.goal == "max_fpr" else goal.level
        return self._uncertainty(MODEL, threshold).chance_of_at_least(_FLOORS[goal.goal], floor)

    def baseline(self) -> Scores | None:
        has_one = BASELINE in self.predictions[self.split].by_name
        return self.scores(self.split, BASELINE, with_intervals=True) if has_one else None

    def other_goals(self) -> list[GoalOutcome]:
        """What the run's goal and the usual ones give, the most alerts first."""
        if not isinstance(self.decision, Threshold):
            return []
        held, shown = self.scored("validation"), self.scored(self.split)
        usual = [(goal, best_threshold(held, goal)) for goal in _USUAL_GOALS]
        thresholds = {
            goal: cut
            for goal, cut in usual
            if is_met(goal, measure(held, *held.at(cut))) and str(goal) != str(self.goal)
        }
        thresholds[self.goal] = self.decision.threshold
        return [
            GoalOutcome(
                goal=str(goal),
                threshold=cut,
                holds=self._chance_of_holding(goal, cut),
                **dict(measure(shown, *shown.at(cut))),
            )
            for goal, cut in sorted(thresholds.items(), key=itemgetter(1))
        ]

    def on_new_entities(self, name: str, training: list[SplitPart]) -> Scores | None:
        """On the test rows whose id no training row has. None if they lack a class, or are all the rows."""
        rows = self.predictions["test"]
        is_new = is_new_entity(name, self.tables["test"], rows.rows, training, self._engine)
        if is_new.all() or np.count_nonzero(rows.counts[is_new].any(axis=0)) < 2:
            return None
        return self.decision.measure(rows.by_name[MODEL][is_new], rows.counts[is_new])

    def segments(self) -> dict[str, list[Segment]]:
        rows, table = self.predictions[self.split], self.tables[self.split]
        predicted = self.decision.predict(rows.by_name[MODEL])
        columns = {column.name: read_column(column, table, rows, self._engine) for column in self._details.segments}
        return {name: by_segment(values, rows.counts, predicted) for name, values in columns.items()}

    def curves(self) -> Curves:
        rows = self.predictions[self.split]
        if not isinstance(self.decision, Threshold):
            present = np.flatnonzero(rows.counts.any(axis=0)).tolist()
            return Curves(classes={label: operating_points(self.scored(self.split, label=label)) for label in present})
        scored = self.scored(self.split)
        baseline = operating_points(self.scored(self.split, BASELINE)) if BASELINE in rows.by_name else None
        points = operating_points(scored, self.decision.threshold)
        return Curves(classes={POSITIVE: points}, baseline=baseline, reliability=reliability(scored))
