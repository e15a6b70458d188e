"""Fit the transformers that the search asks for, to the sample or to all training rows."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from rarebird.arrays import Codes, Ints
from rarebird.config.expressions import quoted
from rarebird.data.classes import Classes
from rarebird.data.splitting.buckets import Split
from rarebird.data.splitting.splits import SplitPart
from rarebird.features.families.expression import Expression
from rarebird.features.families.key_tables import AgainstMean, target_rates
from rarebird.features.families.text_score import TextScore
from rarebird.features.folds import RowFolds
from rarebird.features.history.plan import Lookback
from rarebird.features.tabulation import LabelledRows, Tabulate, Tally, Totals, tabulate_rows
from rarebird.features.transformer import DerivedFeatures
from rarebird.features.values import Values
from rarebird.io.parsing.column_types import ColumnType

_MOST_OUTCOMES = 8
_MOST_WORTH = 100  # Of a rare row, in common ones.
_TAIL = 0.001


class Family(StrEnum):
    """The kinds of built feature, in the order in which they are searched."""

    TEXT = "text scores"
    HISTORY = "history"
    NEARBY = "nearby rows"
    RATES = "target rates and counts"
    DATES = "days between dates"
    ARITHMETIC = "ratios and differences"
    MEANS = "numbers against their category's mean"


class Candidate(NamedTuple):
    """A transformer that could be fitted. Of means, the number comes before the key's columns."""

    family: Family
    columns: tuple[str, ...]
    is_ratio: bool = False  # Of arithmetic and means: over, and not less.
    lookback: Lookback | None = None  # Of history and nearby rows, which need no fitting.


_OVERALL = Candidate(Family.RATES, ())  # With no key, all rows are added up together.


@dataclass(frozen=True)
class Outcomes:
    """The classes that get rates and scores of their own, numbered from 1. All others are outcome 0."""

    names: list[str]
    of_class: Codes
    n_rows: Ints  # By outcome.

    @classmethod
    def of(cls, classes: Classes, class_rows: Sequence[int]) -> Self:
        """Of two classes the positive one; of more, those that follow the commonest in size."""
        by_size = np.argsort(-np.array(class_rows), kind="stable")
        chosen = np.array([1]) if len(classes) == 2 else np.sort(by_size[1 : _MOST_OUTCOMES + 1])
        of_class = np.zeros(len(classes), np.uint8)
        of_class[chosen] = np.arange(1, chosen.size + 1)
        values = classes.values().to_pylist()
        names = [f"{classes.label} = {values[label]}" for label in chosen]
        return cls(names, of_class, np.bincount(of_class, class_rows).astype(np.int64))


def read_training_rows(
    types: Mapping[str, ColumnType], folds: RowFolds, outcomes: Outcomes, names: list[str], part: SplitPart
) -> Iterator[LabelledRows]:
    rows, (views, own_folds) = part.rows(), folds.in_part(part).T
    for held, table in part.part.read(names):
        if (is_wanted := rows["split"][held] == Split.TRAIN).any():
            wanted = held.start + np.flatnonzero(is_wanted)
            values = Values.of(table if is_wanted.all() else table.filter(is_wanted), types, views[wanted])
            yield LabelledRows(values, outcomes.of_class[rows["label"][wanted]], own_folds[wanted])


@dataclass(frozen=True)
class Builder:
    """Tables are added up by `tabulate`, by default on the sample. All else is fitted to the sample."""

    sample: LabelledRows
    folds: RowFolds
    outcomes: Outcomes

    def build(
        self, candidates: Sequence[Candidate], taken: Collection[str] = (), tabulate: Tabulate | None = None
    ) -> list[DerivedFeatures]:
        """One for each candidate. taken: the names of other features, which none of its own may have."""
        tallies = {each: self._tally(each) for each in candidates if each.family in (Family.RATES, Family.MEANS)}
        totals: dict[Candidate, tuple[Tally, Totals]] = {}
        if tallies:
            tabulate = tabulate or partial(tabulate_rows, self.sample, self.folds.visible)
            tallies = {_OVERALL: self._tally(_OVERALL)} | tallies
            added_up = tabulate(list(tallies.values()))
            totals = {each: (tallies[each], total) for each, total in zip(tallies, added_up, strict=True)}
        built = []
        for candidate in candidates:
            method, fitted = self._fit(candidate, totals)
            names = [name for name in fitted.feature_names if name not in taken]
            built.append(DerivedFeatures(method=method, columns=list(candidate.columns), names=names, fitted=fitted))
            taken = {*taken, *names}
        return built

    def _tally(self, candidate: Candidate) -> Tally:
        if candidate.family == Family.RATES:
            sizes = np.maximum(1, self.outcomes.n_rows)
            return Tally(candidate.columns, tuple(np.minimum(_MOST_WORTH, sizes.max() // sizes).tolist()))
        numbers = self.sample.values.numbers(number := candidate.columns[0])
        known = numbers[np.isfinite(numbers)]
        low, high = np.quantile(known, [_TAIL, 1 - _TAIL]).tolist() if known.size else (0.0, 0.0)
        return Tally(candidate.columns[1:], (1, 0), number, low, high)

    def _fit(self, candidate: Candidate, totals: Mapping[Candidate, tuple[Tally, Totals]]) -> tuple[str, Any]:
        columns = candidate.columns
        match candidate.family:
            case Family.TEXT:
                return "text_score", TextScore.of(columns[0], self.sample, self.folds.visible, self.outcomes.names)
            case Family.RATES:
                (_, by_key), (_, of_all) = totals[candidate], totals[_OVERALL]
                return "key_table", target_rates(columns, by_key, of_all.by_view.sum(axis=0), self.outcomes.names)
            case Family.MEANS:
                return "against_mean", AgainstMean.of(*totals[candidate], candidate.is_ratio)
            case Family.DATES:
                name, operator = f"days from {columns[1]} to {columns[0]}", " - "
            case _:
                name, operator = (
                    (" over ".join(columns), " / ") if candidate.is_ratio else (" less ".join(columns), " - ")
                )
        return "expression", Expression(name, operator.join(map(quoted, columns)))
