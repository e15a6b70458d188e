"""Tune the decision for the goal on the validation rows, and measure it beside the baseline."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from rarebird.arrays import Floats
from rarebird.engine import Engine
from rarebird.methods.classes import POSITIVE
from rarebird.methods.decision import Decision, Threshold, fit_decision
from rarebird.methods.goals import best_threshold, is_met, total_cost
from rarebird.methods.intervals import intervals
from rarebird.methods.metrics import ScoreCounts, Scores, measure
from rarebird.methods.segments import by_segment
from rarebird.methods.settings import DecideSettings
from rarebird.stages.ingest import Table, load_tables
from rarebird.stages.predictions import MODEL, Predictions, load_sides
from rarebird.stages.row_details import Details, find_details, read_column, read_stakes
from rarebird.stages.run_folder import Run
from rarebird.stages.schema import Schema
from rarebird.storage.location import Location

_USUAL_GOALS = (
    DecideSettings(),
    DecideSettings(goal="f_beta"),
    DecideSettings(goal="min_precision", precision=0.9),
    DecideSettings(goal="max_fpr", fpr=0.01),
    DecideSettings(goal="max_fpr", fpr=0.001),
)


@dataclass(frozen=True)
class Assessment:
    goal: DecideSettings
    sides: dict[str, Predictions]
    tables: dict[str, Table]  # By side.
    stakes: dict[str, Floats | None]
    details: Details
    _scored: dict[tuple[str, str, int], ScoreCounts] = field(default_factory=dict)

    @classmethod
    def of(cls, run: Run, predictions: Location, engine: Engine) -> Self:
        sides, by_role = load_sides(predictions), load_tables(run)
        tables = {
            "validation": by_role["data"],
            "test": by_role.get("test" if run.fold is None else "", by_role["data"]),
        }
        details = find_details(run.recipe, Schema.load(run), by_role)
        stakes = {side: read_stakes(details, tables[side], own, engine) for side, own in sides.items()}
        return cls(run.recipe.decide, sides, tables, stakes, details)

    @property
    def side(self) -> str:
        """The one that speaks for the model."""
        return "test" if "test" in self.sides else "validation"

    @cached_property
    def decision(self) -> Decision:
        return self.decide(MODEL)

    def decide(self, name: str) -> Decision:
        # A count of alerts reads no label, so it can be met exactly on the rows that are reported.
        side = self.side if self.goal.goal == "alerts" and name in self.sides[self.side].by_name else "validation"
        return fit_decision(self.sides[side].by_name[name], self.sides[side].counts, self.goal, self.stakes[side])

    def scores(self, side: str, name: str = MODEL, *, with_intervals: bool = False) -> Scores:
        decision, own = self.decision if name == MODEL else self.decide(name), self.sides[side]
        if not isinstance(decision, Threshold):
            return decision.measure(own.by_name[name], own.counts)
        scored = self.scored(side, name)
        scores = measure(scored, *scored.at(decision.threshold))
        if (stakes := self.stakes[side]) is not None:
            scores["cost"] = total_cost(own.by_name[name], stakes, decision.threshold)
            scores["cost_with_no_alerts"] = float(stakes[:, POSITIVE].sum())
        if with_intervals:
            row_weights = np.square(own.counts).sum(axis=0) / own.counts.sum(axis=0)  # Kish's effective size.
            scores["intervals"] = intervals(scored, decision.threshold, row_weights)
        return scores

    def scored(self, side: str, name: str = MODEL, label: int = POSITIVE) -> ScoreCounts:
        if (key := (side, name, label)) not in self._scored:
            self._scored[key] = ScoreCounts.of(self.sides[side].by_name[name], self.sides[side].counts, label)
        return self._scored[key]

    def other_goals(self) -> list[Scores]:
        """What the run's goal and the usual ones give, the most alerts first."""
        if not isinstance(self.decision, Threshold):
            return []
        held, shown = self.scored("validation"), self.scored(self.side)
        usual = [(goal, best_threshold(held, goal)) for goal in _USUAL_GOALS]
        thresholds = {str(goal): own for goal, own in usual if is_met(goal, measure(held, *held.at(own)))}
        thresholds[str(self.goal)] = self.decision.threshold
        measured = {goal: measure(shown, *shown.at(threshold)) for goal, threshold in thresholds.items()}
        return [
            {"goal": goal, "threshold": thresholds[goal]}
            | {key: measured[goal][key] for key in ("alerts", "precision", "tpr")}
            for goal in sorted(thresholds, key=thresholds.__getitem__)
        ]

    def segments(self, engine: Engine) -> dict[str, list[dict[str, Any]]]:
        own = self.sides[self.side]
        predicted = self.decision.predict(own.by_name[MODEL])
        return {
            column.name: by_segment(read_column(column, self.tables[self.side], own, engine), own.counts, predicted)
            for column in self.details.segments
        }
