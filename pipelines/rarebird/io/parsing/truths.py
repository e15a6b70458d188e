"""The usual spellings of true and false."""

from collections.abc import Iterable

_PAIRS = [
    *(("true", "false"), ("t", "f"), ("yes", "no"), ("y", "n"), ("on", "off"), ("1", "0"), ("1.0", "0.0")),
    *(("wahr", "falsch"), ("vrai", "faux"), ("ja", "nein"), ("oui", "non")),
]
TRUTHS = {spelling: spelling == true for true, false in _PAIRS for spelling in (true, false)}


def are_truths(spellings: Iterable[str]) -> bool:
    """Whether they can be read as true and false, without merging what may be different codes."""
    folded = {spelling.lower() for spelling in spellings}
    if not folded or not folded <= TRUTHS.keys():
        return False
    if len({TRUTHS[spelling] for spelling in folded}) == 1:
        return len(folded) == 1
    letters = folded & set("tfyn")
    return letters <= set("tf") or letters <= set("yn") or len(letters) == 4
