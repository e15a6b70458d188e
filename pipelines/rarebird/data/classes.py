"""From the label's values to class codes. Of two classes, 0 is negative and 1 positive."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from rarebird.arrays import Ints
from rarebird.data.profile import MAX_CLASSES, LabelValue
from rarebird.errors import InputError, listing
from rarebird.io.parsing.cells import Cells
from rarebird.io.parsing.spellings import NUMBER
from rarebird.io.parsing.truths import TRUTHS, are_truths

UNLABELLED, NEGATIVE, POSITIVE = -1, 0, 1
MOST_TRAINED_CLASSES = 100
_WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d{0,17}")


def _meanings(column: pa.Array | pa.ChunkedArray, fold_case: bool) -> tuple[list[str | None], Ints]:
    """A full stop after a word means nothing: some files end every line with one."""
    spellings, places = Cells.of(column).meanings()
    texts = [text and (text.rstrip(".") or text) for text in spellings.to_pylist()]
    return [text.casefold() if fold_case and text else text for text in texts], places


def _meaning(value: LabelValue, fold_case: bool) -> str | None:
    meanings, places = _meanings(pa.array([str(value)]), fold_case)
    return meanings[places[0]]


def _tally(spelled: Mapping[LabelValue, int], fold_case: bool) -> dict[str, tuple[LabelValue, int]]:
    spellings = defaultdict[str, Counter[LabelValue]](Counter)
    for value in sorted(spelled, key=repr):
        if (meaning := _meaning(value, fold_case)) is not None:
            spellings[meaning][value.strip() if isinstance(value, str) else value] += spelled[value]
    if len(spellings) > 2 and are_truths(spellings):
        by_truth = defaultdict[bool, Counter[LabelValue]](Counter)
        for meaning, counts in spellings.items():
            by_truth[TRUTHS[meaning.lower()]] += counts
        spellings.clear()
        spellings |= {str(_meaning(counts.most_common(1)[0][0], fold_case)): counts for counts in by_truth.values()}
    return {meaning: (counts.most_common(1)[0][0], counts.total()) for meaning, counts in sorted(spellings.items())}


def _folds_case(spelled: Mapping[LabelValue, int]) -> bool:
    """Yes and yes are one class, unless case is all that tells the classes apart."""
    return len(_tally(spelled, fold_case=True)) > 1


def _synonyms(meanings: Collection[str]) -> dict[str, str]:
    """If two classes are true and false, the one that each other spelling of those stands for."""
    if len(meanings) != 2 or not are_truths(meanings):
        return {}
    by_truth = {TRUTHS[meaning.lower()]: meaning for meaning in meanings}
    return {spelling: by_truth[truth] for spelling, truth in TRUTHS.items() if truth in by_truth}


def count_classes(spelled: Mapping[LabelValue, int]) -> dict[LabelValue, int]:
    """Rows per class, each class in its commonest spelling."""
    return dict(_tally(spelled, _folds_case(spelled)).values())


@dataclass(frozen=True)
class Classes:
    """The label's name, and which of its values each class stands for."""

    label: str
    names: Sequence[LabelValue]  # By class code.
    fold_case: bool
    against_rest: bool = False

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def _codes(self) -> dict[str | None, int]:
        meanings = [str(_meaning(name, self.fold_case)) for name in self.names]
        codes: dict[str | None, int] = {meaning: code for code, meaning in enumerate(meanings)}
        codes |= {spelling: codes[meaning] for spelling, meaning in _synonyms(meanings).items()}
        return codes | {None: UNLABELLED}

    def _code(self, meaning: str | None) -> int | None:
        return self._codes.get(meaning, NEGATIVE if self.against_rest else None)

    def code_of(self, value: LabelValue) -> int | None:
        """None for a value that belongs to no class."""
        return self._code(_meaning(value, self.fold_case))

    def codes(self, column: pa.ChunkedArray) -> Ints:
        meanings, places = _meanings(column, self.fold_case)
        codes = [self._code(meaning) for meaning in meanings]
        return np.array([UNLABELLED if code is None else code for code in codes])[places]

    def values(self) -> pa.Array:
        """The user's own values, by class code. Text that spells whole numbers becomes them."""
        if all(isinstance(name, str) and _WHOLE_NUMBER.fullmatch(name) for name in self.names):
            return pa.array(list(map(int, self.names)))
        return pa.array(self.names if len(set(map(type, self.names))) == 1 else list(map(str, self.names)))


def _natural_order(meaning: str) -> tuple[float, str]:
    return float(meaning) if re.match(NUMBER, meaning) else np.inf, meaning


def choose_classes(label: str, spelled: Mapping[LabelValue, int], positive: str | None) -> Classes:
    """A label with too few or too many values has them all as classes, which the gate then refuses."""
    fold_case = _folds_case(spelled)
    classes = _tally(spelled, fold_case)
    if len(classes) < 2 or len(spelled) > MAX_CLASSES or (positive is None and len(classes) > 2):
        return Classes(label, [classes[meaning][0] for meaning in sorted(classes, key=_natural_order)], fold_case)
    # Of equal classes the later is positive: 1 after 0, true after false, yes after no.
    rarest = min(reversed(classes), key=lambda meaning: classes[meaning][1])
    wanted = rarest if positive is None else _meaning(positive, fold_case)
    wanted = _synonyms(classes).get(wanted or "", wanted)
    if wanted not in classes:
        never = f'The positive class is given as "{positive}", but column "{label}" never holds that.'
        raise InputError(f"{never} Use one of: {listing(value for value, _ in classes.values())}.")
    chosen = classes.pop(wanted)[0]
    others = [value for value, _ in classes.values()]
    against_rest = len(others) > 1
    return Classes(label, [f"not {chosen}" if against_rest else others[0], chosen], fold_case, against_rest)
