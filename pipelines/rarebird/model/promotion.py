"""Compare a challenger with the champion, on test rows that neither has seen."""

import operator
from dataclasses import dataclass
from functools import partial

import numpy as np

from rarebird.arrays import Bools, Floats, Ints
from rarebird.config.recipe import Recipe
from rarebird.config.training import GOALS_FOR_ANY_CLASSES
from rarebird.data.classes import POSITIVE
from rarebird.data.schema import Schema
from rarebird.data.splitting.seen_rows import SeenTimes, Unseen, tell_unseen
from rarebird.data.table import Part, by_part
from rarebird.engine import Engine
from rarebird.errors import InputError, listing
from rarebird.evaluation.assessment import Assessment
from rarebird.evaluation.broken_feed import FEWEST_TO_TELL, find_collapse, stuck_columns
from rarebird.evaluation.clusters import of_periods, of_units
from rarebird.evaluation.decision import Decision, Threshold, total_cost
from rarebird.evaluation.intervals import margin
from rarebird.evaluation.metrics import ScoreCounts, f_beta
from rarebird.evaluation.predictions import MODEL
from rarebird.evaluation.verdict import judge
from rarebird.features.history.exchange import answer_parts
from rarebird.features.history.tables import EventReader, Windowed, with_history
from rarebird.io import Location, Record, load_once
from rarebird.model.folder import Model, Provenance
from rarebird.model.registry import BACKTEST, Event, ModelRegistry, lineage


class Duel(Record):
    """Both models' scores on the same rows."""

    metric: str
    challenger: float
    champion: float
    rows: int


class Promotion(Record):
    """`promotion.json`"""

    promoted: bool
    version: str
    reason: str
    scores: Duel | None
    models: str


Ruling = tuple[bool, str, Duel | None]  # Whether the challenger is better, why, and the scores if they were compared.


def _score_part(
    champion: Location, orders: dict[str, bool], unseen: Unseen, wanted: tuple[Part, Ints]
) -> tuple[Bools, Floats]:
    (part, rows), model = wanted, load_once(Model.load, champion)
    encoding = model.encoding.with_day_first(orders)
    codes = (encoding.encode(table)[0] for table in part.take(encoding.inputs, rows))
    return unseen(part)[rows], np.vstack(list(map(model.probabilities, codes)))


@dataclass(frozen=True)
class Challenger:
    """A run's model, as it did on its test rows."""

    assessment: Assessment
    schema: Schema
    recipe: Recipe
    provenance: Provenance
    columns: list[str]  # Those that the model reads.
    scratch: Location
    engine: Engine

    @property
    def _metric(self) -> str:
        """A cap, a floor or a count is not one number to maximise, so there the whole ranking is judged."""
        goal = self.assessment.goal.goal
        is_one_number = goal in (*GOALS_FOR_ANY_CLASSES, "f_beta", "cost")
        return self.recipe.promote.metric or (goal if is_one_number else "average_precision")

    def _value(self, metric: str, decision: Decision, probabilities: Floats, rows: Bools) -> float:
        counts, costs = self.assessment.predictions["test"].counts[rows], self.assessment.costs["test"]
        if metric not in ("cost", "f_beta"):
            return getattr(decision.measure(probabilities[rows], counts), metric)
        assert isinstance(decision, Threshold)
        if costs is not None:
            return total_cost(probabilities[rows], costs[rows], decision.threshold)
        fp, tp = ScoreCounts.of(probabilities[rows], counts, POSITIVE).at(decision.threshold)
        return float(f_beta(tp, fp, counts[:, POSITIVE].sum() - tp, self.assessment.goal.level))

    def _parts_for(self, champion: Model, scratch: Location) -> list[Part]:
        """Those of the test rows' table, with the champion's own history features."""
        data, test = self.assessment.tables["validation"], self.assessment.tables["test"]
        if not (history := champion.encoding.history):
            return test.parts
        reader = EventReader(history, champion.encoding.with_day_first(self.schema.day_orders).types)
        windowed, known = Windowed(history, {}, scratch), champion.state.ranked(0)
        if data is not test:
            known += reader.store_table(data.parts, scratch / "known", self.engine).ranked(0)
        asked = reader.store_table(test.parts, scratch / "asked", self.engine).asking(windowed.files(test))
        answer_parts(history, known + asked, scratch / "shuffle", self.engine)
        return with_history(test, windowed).parts

    def _score_champion(self, champion: Location) -> tuple[Bools, Floats]:
        """Which of the test rows it has not seen, and its probabilities for all."""
        model, classes, table = load_once(Model.load, champion), self.schema.classes, self.assessment.tables["test"]
        codes = [model.classes.code_of(name) for name in classes.names]
        if model.classes.label != classes.label or codes != list(range(len(model.classes))):
            raise InputError(f'it tells {listing(model.classes.names)} of "{model.classes.label}" apart')
        if absent := [name for name in model.encoding.columns if name not in table.names]:
            raise InputError(f"the table lacks its feature(s) {listing(absent)}")
        other_missing = None if set(model.missing) == set(self.recipe.data.missing) else model.missing
        unseen = tell_unseen(Provenance.load(champion).seen, table, self.schema, self.engine, other_missing)
        task = partial(_score_part, champion, self.schema.day_orders, unseen)
        with self.scratch.temporary() as scratch:
            wanted, order = by_part(self.assessment.predictions["test"].rows, self._parts_for(model, scratch))
            is_unseen, probabilities = zip(*self.engine.map(task, wanted), strict=True)
        return np.concatenate(is_unseen)[order], np.vstack(probabilities)[order]

    def _sign_of_a_broken_feed(self, until: float) -> str | None:
        """In the rows after that time, beside the held-out rows before it."""
        tables, engine = self.assessment.tables, self.engine
        held_out, times = self.assessment.held_out_by_time
        is_new, since = times > until, "since the champion was trained"
        # The rows of a supplied test set lie in another table, and no refit learns from them.
        if tables["test"] is tables["validation"] and (
            stuck := stuck_columns(self.columns, tables["test"], held_out.rows, times, is_new, engine)
        ):
            return f"Nearly all rows {since} have one value of {listing(stuck)}, unlike those before."
        if collapse := find_collapse(held_out, times, is_new):
            new, poorest = collapse
            return f"Its average precision is {new:.3f} on the rows {since}, and at least {poorest:.3f} before."
        return None

    def _fault_in_newest_rows(self, until: float) -> str | None:
        """Only the refit has learnt from the rows since the champion's, and the duel cannot see what they did to it."""
        test, times = self.assessment.predictions["test"], self.assessment.times
        is_new = times["test"] > until
        sizes = np.bincount(test.rows["label"][is_new], minlength=2)
        if sizes.sum() - sizes.max() < FEWEST_TO_TELL:
            return None
        verdict = judge(test.by_name[MODEL][is_new], None, test.counts[is_new], of_units(test.rows["key"][is_new]))
        if not verdict.beats_chance:
            return "It is not shown to beat chance on the rows since the champion was trained."
        # Once the backtest has met a change too, the duel can judge it. A lasting one must not block for ever.
        if times["validation"].max() <= until and (sign := self._sign_of_a_broken_feed(until)):
            return f"{sign} If those rows are sound, use rarebird models promote."
        return None

    def _values(self, metric: str, decision: Decision, probabilities: Floats, rows: Bools) -> tuple[float, float]:
        """The challenger's, and that of the champion, whose decision and probabilities are given."""
        ours = self._value(metric, self.assessment.decision, self.assessment.predictions["test"].by_name[MODEL], rows)
        return ours, self._value(metric, decision, probabilities, rows)

    def _is_tied(self, decision: Decision, probabilities: Floats, rows: Bools) -> bool:
        """Whether the 95 % interval of the two models' difference, by the jackknife over periods, holds 0."""
        test, periods = self.assessment.predictions["test"], np.full(rows.size, -1)
        periods[rows] = of_periods(self.assessment.times["test"][rows], test.rows["key"][rows]).numbers
        subsets = [rows, *(rows & (periods != period) for period in np.unique(periods[rows]))]
        if any(np.unique(test.rows["label"][subset]).size < 2 for subset in subsets):
            return False
        gains = np.array([operator.sub(*self._values(self._metric, decision, probabilities, each)) for each in subsets])
        return bool(abs(gains[0]) <= margin(gains[1:]))

    def _duel(self, decision: Decision, probabilities: Floats, rows: Bools, is_fresher: bool) -> Ruling:
        metric, settings, n_rows = self._metric, self.recipe.promote, int(rows.sum())
        ours, theirs = self._values(metric, decision, probabilities, rows)
        gain = theirs - ours if metric == "cost" else ours - theirs
        reason = f"Its {metric} is {ours:.6g} against the champion's {theirs:.6g}, on {n_rows:,} rows new to both."
        duel = Duel(metric=metric, challenger=ours, champion=theirs, rows=n_rows)
        if gain > settings.margin or not is_fresher or settings.metric or settings.margin:
            return gain > settings.margin, reason, duel
        # A score at one threshold is noisy, and the duel cannot count what the refit has learnt from the newest rows.
        ours, theirs = self._values("average_precision", decision, probabilities, rows)
        if ours > theirs and self._is_tied(decision, probabilities, rows):
            ranking = f"its average precision is {ours:.6g} against {theirs:.6g}"
            return True, f"{reason} That is within chance, it has learnt from later rows, and {ranking}.", duel
        return False, reason, duel

    def _challenge(self, place: Location) -> Ruling:
        """A refit has seen every row, so each side is judged by the model that it was tested as."""
        champion = place / BACKTEST if (place / BACKTEST).exists() else place / "model"
        decision, test = load_once(Model.load, champion).decision, self.assessment.predictions["test"]
        try:
            is_shared, probabilities = self._score_champion(champion)
        except InputError as error:
            return False, f"The champion cannot be compared: {str(error).rstrip('.')}.", None
        sizes, least = np.bincount(test.rows["label"][is_shared], minlength=2), self.recipe.promote.min_rare_rows
        if (n_rare := sizes.sum() - sizes.max()) < least:
            reason = f"Only {n_rare} rare test row(s) are new to both models; promote.min_rare_rows is {least}."
            return False, reason, None
        seen, times = Provenance.load(place / "model").seen, self.assessment.times
        until = seen.until if isinstance(seen, SeenTimes) else np.inf
        is_fresher = bool(times and times["test"].max() > until)
        if is_fresher and (fault := self._fault_in_newest_rows(until)):
            return False, fault, None
        return self._duel(decision, probabilities, is_shared, is_fresher)

    def _is_same_training(self, champion: Location) -> bool:
        """As after `decide`. Each model is best at its own goal, so there is nothing to compare."""
        theirs, ours = (
            each.model_dump(include={"trained", "data_fingerprint"}) | each.recipe
            for each in (Provenance.load(champion), self.provenance)
        )
        return all(ours[key] == theirs.get(key) for key in ours.keys() - {"decide", "report"})

    def judge(self, version: str, registry: ModelRegistry, history: list[Event]) -> Promotion:
        is_better, scores = False, None
        if history and version == history[-1].version:
            reason = "It is the champion already."
        elif not self.assessment.verdict().beats_chance:
            reason = "It is not shown to beat chance."
        elif not history:
            is_better, reason = True, "It is the first model."
        elif version not in lineage(history) and any(event.version == version for event in history):
            reason = "This very model was rolled back."
        elif self._is_same_training((place := registry.place(history[-1].version)) / "model"):
            is_better, reason = True, f"It is the champion, with its goal changed to {self.assessment.goal}."
        else:
            is_better, reason, scores = self._challenge(place)
        return Promotion(promoted=is_better, version=version, reason=reason, scores=scores, models=registry.folder.path)
