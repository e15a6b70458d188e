"""Compare a challenger with the champion, on test rows that neither has seen."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from rarebird.arrays import Bools, Floats, Ints
from rarebird.config.recipe import Recipe
from rarebird.config.training import GOALS_FOR_ANY_CLASSES
from rarebird.data.classes import POSITIVE
from rarebird.data.schema import Schema
from rarebird.data.splitting.seen_rows import SeenTimes, Unseen, tell_unseen
from rarebird.data.table import Part, by_part, read_at
from rarebird.engine import Engine
from rarebird.errors import InputError, listing
from rarebird.evaluation.assessment import Assessment
from rarebird.evaluation.clusters import of_units
from rarebird.evaluation.decision import Decision, Threshold, total_cost
from rarebird.evaluation.metrics import ScoreCounts, f_beta
from rarebird.evaluation.predictions import MODEL
from rarebird.evaluation.verdict import judge
from rarebird.io import Location, Record, load_once
from rarebird.model.folder import Model, Provenance
from rarebird.model.registry import BACKTEST, Event, ModelRegistry, lineage

_FEWEST_TO_TELL = 20  # Rare rows. With fewer, a sound model would often fail.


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
    codes = (encoding.encode(table)[0] for table in part.take(encoding.columns, rows))
    return unseen(part)[rows], np.vstack(list(map(model.probabilities, codes)))


@dataclass(frozen=True)
class Challenger:
    """A run's model, as it did on its test rows."""

    assessment: Assessment
    schema: Schema
    recipe: Recipe
    provenance: Provenance
    engine: Engine

    @property
    def _metric(self) -> str:
        """A cap, a floor or a count is not one number to maximise, so there the whole ranking is judged."""
        goal = self.assessment.goal.goal
        is_one_number = goal in (*GOALS_FOR_ANY_CLASSES, "f_beta", "cost")
        return self.recipe.promote.metric or (goal if is_one_number else "average_precision")

    def _value(self, decision: Decision, probabilities: Floats, rows: Bools) -> float:
        counts, costs = self.assessment.predictions["test"].counts[rows], self.assessment.costs["test"]
        if self._metric not in ("cost", "f_beta"):
            return getattr(decision.measure(probabilities[rows], counts), self._metric)
        assert isinstance(decision, Threshold)
        if costs is not None:
            return total_cost(probabilities[rows], costs[rows], decision.threshold)
        fp, tp = ScoreCounts.of(probabilities[rows], counts, POSITIVE).at(decision.threshold)
        return float(f_beta(tp, fp, counts[:, POSITIVE].sum() - tp, self.assessment.goal.level))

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
        wanted, order = by_part(self.assessment.predictions["test"].rows, table.parts)
        task = partial(_score_part, champion, self.schema.day_orders, unseen)
        is_unseen, probabilities = zip(*self.engine.map(task, wanted), strict=True)
        return np.concatenate(is_unseen)[order], np.vstack(probabilities)[order]

    def _holds_on_newest_rows(self, champion: Location) -> bool:
        """A feed may have broken since, and a refit has then learnt from its rows."""
        seen, test, table = (
            Provenance.load(champion).seen,
            self.assessment.predictions["test"],
            self.assessment.tables["test"],
        )
        if not (isinstance(seen, SeenTimes) and (time := self.schema.rule.time)):
            return True
        is_new = read_at(time.in_rows, test.rows, table, self.engine) > seen.until
        sizes = np.bincount(test.rows["label"][is_new], minlength=2)
        if sizes.sum() - sizes.max() < _FEWEST_TO_TELL:
            return True
        return judge(
            test.by_name[MODEL][is_new], None, test.counts[is_new], of_units(test.rows["key"][is_new])
        ).beats_chance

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
        if not self._holds_on_newest_rows(place / "model"):
            return False, "It is not shown to beat chance on the rows since the champion was trained.", None
        ours = self._value(self.assessment.decision, test.by_name[MODEL], is_shared)
        theirs = self._value(decision, probabilities, is_shared)
        metric, n_rows = self._metric, int(sizes.sum())
        gain = theirs - ours if metric == "cost" else ours - theirs
        reason = f"Its {metric} is {ours:.6g} against the champion's {theirs:.6g}, on {n_rows:,} rows new to both."
        duel = Duel(metric=metric, challenger=ours, champion=theirs, rows=n_rows)
        return gain > self.recipe.promote.margin, reason, duel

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
