"""Column names: finding the one that a user means."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from rarebird.errors import InputError, listing, suggestion

MAX_COLUMNS = 50_000
UNNAMED = "unnamed "  # And its position: the name of a column whose header cell is blank.


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).strip().casefold()


def check_width(n_columns: int, file: object) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(f"{file} has {n_columns:,} columns or more; the limit is {MAX_COLUMNS:,}. Drop some first.")


def positions_of(names: Sequence[str], file: object) -> dict[str, int]:
    check_width(len(names), file)
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"{file} has more than one column named {listing(repeated)}. Rename them.")
    return {name: i for i, name in enumerate(names)}


def respell(names: Sequence[str], known: Iterable[str]) -> list[str]:
    """Give names their known spelling where they differ only in case and nothing else could match."""
    known = set(known)
    unmatched = known.difference(names)
    n_known = Counter(map(folded, unmatched))
    n_given = Counter(folded(name) for name in names if name not in known)
    spellings = {folded(name): name for name in unmatched}
    sure = {fold: name for fold, name in spellings.items() if n_known[fold] == n_given[fold] == 1}
    return [name if name in known else sure.get(folded(name), name) for name in names]


def find_column(wanted: str, names: Sequence[str], role: str, file: object) -> str:
    """`role` says where the user gave the name."""
    if wanted in names:
        return wanted
    matches = [name for name in names if folded(name) == folded(wanted)]
    if len(matches) != 1:
        raise InputError(f'{role} is "{wanted}", but {file} has no such column. {suggestion(wanted, names)}')
    return matches[0]
